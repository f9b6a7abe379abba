"""`qmind evaluate`: score a model on bags, or compare two."""

import argparse
import json
from pathlib import Path
from typing import Any

from qmind_ros.bags.outputs import check_output
from qmind_ros.bags.source import BagSource
from qmind_ros.cli.bag_arguments import add_bag_arguments, bag_sources
from qmind_ros.cli.progress import printable, progress_bar, show_notes
from qmind_ros.errors import QmindError
from qmind_ros.files import write_together
from qmind_ros.model.model import Model
from qmind_ros.model.storage import load_model

_Output = tuple[list[str], dict[str, Any], str]  # notes, and the results as JSON and as text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser)
    parser.add_argument(
        "--model",
        type=Path,
        required=True,
        action="append",
        help="a file from `qmind train`; give it twice to compare two",
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    page = parser.add_mutually_exclusive_group()
    page.add_argument(
        "--report", type=Path, metavar="PAGE", help="default: .evaluation.html beside the model"
    )
    page.add_argument("--no-report", action="store_true", help="write no page")


def run(arguments: argparse.Namespace) -> None:
    if len(arguments.model) > 2:
        raise QmindError("Give --model once, or twice to compare two models.")
    sources, models = bag_sources(arguments), [load_model(path) for path in arguments.model]
    notes, findings, text = (_score if len(models) == 1 else _compare)(arguments, sources, models)
    show_notes(notes)
    print(json.dumps(findings, indent=2) if arguments.json else printable(text))


def _score(arguments: argparse.Namespace, sources: list[BagSource], models: list[Model]) -> _Output:
    (model,), (path,) = models, arguments.model
    page = _page_path(arguments, in_use=[path, *(each.path for each in sources)])
    with progress_bar() as progress:
        # Imported here, so that --help and a wrong path do not wait for numba.
        from qmind_ros.report.evaluation import NoLabels, evaluate
        from qmind_ros.report.field import read_field_record, summarise_field
        from qmind_ros.report.page import render_page
        from qmind_ros.report.summary import as_json, summarise

        try:
            assessment = evaluate(sources, model, progress)
        except NoLabels as error:
            assessment, notes, findings, lines = None, [str(error)], {}, []
        if assessment:
            notes = [*assessment.warnings, *assessment.notes]
            findings, lines = as_json(assessment), [summarise(assessment)]
        if not (assessment and assessment.has_own_labels):
            progress("Reading what the robot did", 1.0)
            record = read_field_record(sources, model)
            findings["field"] = {
                **record.total,
                "trend": record.trend,
                "replayed": record.is_replayed,
            }
            lines.append(summarise_field(record))
        if assessment and page:
            progress("Writing the report", 1.0)
            write_together({page: render_page(assessment, path.name)})
            lines.append(f"Wrote {page}.")
    return notes, findings, "\n".join(lines)


def _compare(
    arguments: argparse.Namespace, sources: list[BagSource], models: list[Model]
) -> _Output:
    from qmind_ros.report.pairing import compare_models, summarise_pairing

    if arguments.report:
        raise QmindError("A report is of one model. Leave out --report, or one --model.")
    pairing, names = compare_models(sources, models), [str(path) for path in arguments.model]
    scores = {name: getattr(pairing, name)._asdict() for name in ("cost", "accuracy", "log_loss")}
    findings = {"models": names, "episodes": pairing.episodes, **scores}
    return pairing.notes, findings, summarise_pairing(pairing, names)


def _page_path(arguments: argparse.Namespace, in_use: list[Path]) -> Path | None:
    if arguments.no_report:
        return None
    path = arguments.report or arguments.model[0].with_suffix(".evaluation.html")
    try:
        check_output(path, in_use)
    except QmindError as error:
        if arguments.report:
            raise
        # An installed model often lies in a read-only folder, and the scores are still wanted.
        show_notes([f"{error} There is no report unless you give --report PAGE."])
        return None
    return path

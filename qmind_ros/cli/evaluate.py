"""`qmind evaluate`: score a model on labelled bags."""

import argparse
import json
from pathlib import Path

from qmind_ros.bags.outputs import check_output
from qmind_ros.cli.bag_arguments import add_bag_arguments, bag_sources
from qmind_ros.cli.progress import printable, progress_bar, show_notes
from qmind_ros.errors import QmindError
from qmind_ros.files import write_together
from qmind_ros.model.storage import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser)
    parser.add_argument("--model", type=Path, required=True, help="a file from `qmind train`")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    page = parser.add_mutually_exclusive_group()
    page.add_argument(
        "--report", type=Path, metavar="PAGE", help="default: .evaluation.html beside the model"
    )
    page.add_argument("--no-report", action="store_true", help="write no page")


def run(arguments: argparse.Namespace) -> None:
    sources, model = bag_sources(arguments), load_model(arguments.model)
    page = _page_path(arguments, in_use=[arguments.model, *(each.path for each in sources)])
    with progress_bar() as progress:
        # Imported here, so that --help and a wrong path do not wait for numba.
        from qmind_ros.report.evaluation import evaluate
        from qmind_ros.report.page import render_page
        from qmind_ros.report.summary import as_json, summarise

        assessment = evaluate(sources, model, progress)
        if page:
            progress("Writing the report", 1.0)
            write_together({page: render_page(assessment, arguments.model.name)})
    show_notes([*assessment.warnings, *assessment.notes])
    if arguments.json:
        print(json.dumps(as_json(assessment), indent=2))
    else:
        print(printable(summarise(assessment) + (f"\nWrote {page}." if page else "")))


def _page_path(arguments: argparse.Namespace, in_use: list[Path]) -> Path | None:
    if arguments.no_report:
        return None
    path = arguments.report or arguments.model.with_suffix(".evaluation.html")
    try:
        check_output(path, in_use)
    except QmindError as error:
        if arguments.report:
            raise
        # An installed model often lies in a read-only folder, and the scores are still wanted.
        show_notes([f"{error} There is no report unless you give --report PAGE."])
        return None
    return path

"""The whole job of `qmind train` and trainer_node: learn, save the model, write the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qmind_ros.bags.outputs import check_output
from qmind_ros.bags.source import BagSource
from qmind_ros.files import write_together
from qmind_ros.model.model import Model
from qmind_ros.model.storage import model_bytes
from qmind_ros.model.task import Task
from qmind_ros.report.assessment import assess
from qmind_ros.report.page import render_page
from qmind_ros.report.scores import Scores
from qmind_ros.report.summary import choice, summarise
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train, train_again
from qmind_ros.training.workers import Progress


@dataclass(frozen=True)
class TrainingResult:
    model_path: Path
    report_path: Path | None  # with no bags there is nothing to report on
    chosen: str  # the variant
    scores: Scores | None  # on held-out data
    summary: str
    notes: list[str]  # the bags' warnings, then the trainer's advice


def run_training(
    sources: Sequence[BagSource],
    task: Task,
    model_path: Path,
    options: TrainOptions,
    progress: Progress | None = None,
    report_path: Path | None = None,
    old: Model | None = None,
) -> TrainingResult:
    """An exception from `progress` cancels the job, and nothing is then written."""
    bags = [source.path for source in sources]
    check_output(model_path, in_use=bags)
    report_path = report_path or model_path.with_suffix(".html")
    check_output(report_path, in_use=[*bags, model_path])

    if old is None:
        training = train(sources, task, options, progress)
    else:
        training = train_again(sources, task, old, options, progress)
    if progress:
        progress("Writing the model and its report", 1.0)
    model = training.model
    if not sources:
        write_together({model_path: model_bytes(model)})
        summary = f"{choice(model)} Check it on your own bags with `qmind evaluate`."
        return TrainingResult(
            model_path, None, model.training["chosen"], None, summary, training.notes
        )
    assessment = assess(
        model, training.recordings, training.held_out, training.notes, is_training=True
    )
    page = render_page(assessment, model_path.name)
    write_together({report_path: page, model_path: model_bytes(model)})
    return TrainingResult(
        model_path,
        report_path,
        model.training["chosen"],
        assessment.scores,
        summarise(assessment),
        [*assessment.warnings, *assessment.notes],
    )

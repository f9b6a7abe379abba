"""`qmind export`: a bag's frames as a model would see them, or its labels as a label file."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from qmind_ros.bags.label_file import label_path
from qmind_ros.bags.labels import labelled_runs
from qmind_ros.bags.outputs import check_output
from qmind_ros.bags.recording import Recording, read_recording
from qmind_ros.bags.survey import survey_layout
from qmind_ros.cli.bag_arguments import add_bag_arguments, bag_source
from qmind_ros.cli.progress import show_notes
from qmind_ros.errors import QmindError
from qmind_ros.files import atomic_write
from qmind_ros.model.task import read_task
from qmind_ros.replay.table import CsvWriter, as_seconds, as_text
from qmind_ros.sensing.frames import SECOND

_Rows = Iterator[list[str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser, count=1)
    parser.add_argument("--task", type=Path, required=True, help="the task file")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each frame")
    parser.add_argument(
        "--labels",
        type=Path,
        nargs="?",
        const=True,
        metavar="FILE",
        help="write the recorded labels as a label file (default: BAG.labels.csv)",
    )


def run(arguments: argparse.Namespace) -> None:
    source, task = bag_source(arguments), read_task(arguments.task)
    labels = label_path(source.path) if arguments.labels is True else arguments.labels
    if not (arguments.csv or labels):
        raise QmindError("Say what to write: --csv FILE, --labels, or both.")
    if labels and labels.exists():
        raise QmindError(
            f"{labels} exists, and labels are never replaced. Give --labels a new name."
        )
    if arguments.csv:
        check_output(arguments.csv, in_use=[source.path, arguments.task, labels])
    layout = survey_layout([source], task)
    recording = read_recording(source, task, layout)
    if labels and not any(episode.labels.max() >= 0 for episode in recording.episodes):
        raise QmindError(f"{source.path} has no labels to write.")
    show_notes(recording.warnings)
    if arguments.csv:
        _write(arguments.csv, _frame_rows(recording, layout.feature_names))
    if labels:
        _write(labels, _label_rows(recording, round(SECOND / layout.rate)))


def _write(path: Path, rows: _Rows) -> None:
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = CsvWriter(file)
        for row in rows:
            table.write(row)
    print(f"Wrote {path}.")


def _frame_rows(recording: Recording, features: tuple[str, ...]) -> _Rows:
    yield ["stamp", "person", "episode", "label", *map(as_text, features)]
    names = [*map(as_text, recording.names), ""]
    for episode in recording.episodes:
        whose = as_text(episode.person), str(episode.number)
        columns = episode.stamps_ns.tolist(), episode.labels.tolist(), episode.values
        for stamp_ns, label, values in zip(*columns, strict=True):
            cells = ("" if value != value else f"{value:.12g}" for value in values.tolist())
            yield [as_seconds(stamp_ns), *whose, names[label], *cells]


def _label_rows(recording: Recording, period_ns: int) -> _Rows:
    """In seconds from the bag's start, which a spreadsheet does not round as it does stamps."""
    yield ["start", "end", "intent", "person", "time"]
    for episode in recording.episodes:
        for first, last in labelled_runs(episode.labels):
            span_ns = episode.stamps_ns[[first, last]] - recording.start_ns
            start, end = (span_ns + np.array([-0.4, 0.4]) * period_ns) / SECOND
            start = start if span_ns[0] < 0 else max(start, 0)
            names = map(as_text, (recording.names[episode.labels[first]], episode.person))
            yield [f"{start:.4f}", f"{end:.4f}", *names, "elapsed"]

"""`qmind inspect`: what a bag holds and, given a task, what would stop training."""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

from qmind_ros.bags.labels import UNLABELLED
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.recording import read_recording, why_unlabelled
from qmind_ros.bags.source import BagSource
from qmind_ros.bags.summary import labelled_seconds, summarise_topics
from qmind_ros.bags.survey import survey_layout
from qmind_ros.cli.bag_arguments import add_bag_arguments, bag_source
from qmind_ros.errors import QmindError
from qmind_ros.model.task import MOST_INTENTS, Task, read_task
from qmind_ros.sensing.frames import SECOND

_Findings = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser, count=1)
    parser.add_argument("--task", type=Path, help="also check the bag against this task file")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    source = bag_source(arguments)
    task = read_task(arguments.task) if arguments.task else None
    report = _describe(source, with_labels=task is None)
    if task:
        _check(source, task, report)
    report["warnings"] = list(dict.fromkeys(report["warnings"]))
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _show(report)
    return 1 if task and report["problems"] else 0


def _describe(source: BagSource, with_labels: bool) -> _Findings:
    with Bag(source) as bag:
        contents = summarise_topics(bag)
        labelled, problems = {}, []
        try:
            labelled = labelled_seconds(bag, contents.clock_offset_ns) if with_labels else {}
        except QmindError as error:
            problems.append(str(error))
    return {
        "bag": str(bag.path),
        "start": bag.start_ns / SECOND,
        "duration": (bag.end_ns - bag.start_ns) / SECOND,
        "topics": {name: dataclasses.asdict(topic) for name, topic in contents.topics.items()},
        "empty_topics": [name for name, topic in bag.topics.items() if not topic.count],
        "labelled_seconds": labelled,
        "warnings": bag.warnings,
        "problems": problems,
    }


def _check(source: BagSource, task: Task, report: _Findings) -> None:
    """Read the bag as training would, and add what that shows to the report."""
    try:
        layout = survey_layout([source], task)
        recording = read_recording(source, task, layout)
    except QmindError as error:
        report["problems"].append(str(error))
        return
    labels = np.concatenate([episode.labels for episode in recording.episodes])
    invalid = np.concatenate([np.isnan(episode.values) for episode in recording.episodes])
    owner = np.array(layout.input_of_feature)
    report["task"] = {
        "rate": layout.rate,
        "max_delay": layout.max_delay,
        "episodes": len(recording.episodes),
        "frames": len(labels),
        "people": sorted({episode.person for episode in recording.episodes} - {""}),
        "inputs": {
            own.name: {
                "origin": health.origin,
                "features": list(own.features),
                "rate": round(health.usual_rate, 3),
                "missing": round(float(invalid[:, owner == index].mean()), 4),
                "invalid": health.invalid,
                "dropped": health.drops,
            }
            for index, (own, health) in enumerate(zip(layout.inputs, recording.health, strict=True))
        },
    }
    frames = np.bincount(labels[labels != UNLABELLED], minlength=len(recording.names))
    seconds = np.round(frames / layout.rate, 3).tolist()
    report["labelled_seconds"] = dict(zip(recording.names, seconds, strict=True))
    report["warnings"] += recording.warnings
    absent = [intent for intent, count in zip(recording.names, frames, strict=True) if not count]
    if not frames.any():
        report["problems"].append(problem := why_unlabelled(source.path, task))
        report["warnings"].remove(problem)
    elif absent and not task.sensing.targets:
        report["warnings"].append(
            f"No frame here is labelled {', '.join(absent)}. Training needs other bags for that."
        )


def _show(report: _Findings) -> None:
    # Names come from the bag, so nothing that is printed may be taken as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    say = console.print
    say(_plain(f"{report['bag']}: {report['duration']:.1f} s from {report['start']:.3f}"))
    topics = report["topics"]
    columns = "topic", "type", "messages", "Hz", "gaps", "invalid"
    say(_table(columns, [(name, *_topic_cells(topic)) for name, topic in topics.items()]))
    notes = [topic["unreadable"] for topic in topics.values() if topic["unreadable"]]
    if report["empty_topics"]:
        notes.append(f"no messages on {', '.join(report['empty_topics'])}")
    if task := report.get("task"):
        people = f" of {len(task['people'])} people" if len(task["people"]) > 1 else ""
        say(
            f"{task['frames']:,} frames at {task['rate']:g} Hz "
            f"in {task['episodes']:,} episodes{people}"
        )
        rows = [
            (
                name,
                each["origin"],
                len(each["features"]),
                f"{each['rate']:.1f}",
                f"{each['missing']:.1%}",
            )
            for name, each in task["inputs"].items()
        ]
        notes += [
            f"input '{name}': {each['invalid']:,} samples have values that are missing, as they "
            "are NaN or marked as lost: all zeros, a zero quaternion or a covariance of -1"
            for name, each in task["inputs"].items()
            if each["invalid"]
        ]
        say(_table(("input", "from", "features", "Hz", "missing"), rows))
    if labelled := report["labelled_seconds"]:
        say(
            _table(
                ("intent", "labelled"),
                [(k, f"{v:,.1f} s") for k, v in labelled.items()][:MOST_INTENTS],
            )
        )
        notes += [f"the labels name {len(labelled):,} in all"] * (len(labelled) > MOST_INTENTS)
    elif not report["problems"]:
        notes.append("the bag has no labels")
    for title, style, lines in (
        ("Note", "", notes),
        ("Warning", "yellow", report["warnings"]),
        ("Stops training", "red", report["problems"]),
    ):
        for line in lines:
            say(_plain(f"{title}: {line}"), style=style, soft_wrap=True)
    if task and not report["problems"]:
        inputs = task["inputs"].values()
        if any(each["dropped"] or each["missing"] > 0.5 for each in inputs):
            say("Training would run, but samples are dropped, or mostly missing.", style="yellow")
        else:
            say("Nothing in this bag stops training.", style="green")


def _topic_cells(topic: _Findings) -> tuple[str, ...]:
    invalid = f"{topic['invalid']:,} in {', '.join(topic['invalid_fields'][:3])}"
    return (
        topic["type"].replace("/msg/", "/"),
        f"{topic['messages']:,}",
        f"{topic['rate']:.1f}" if topic["rate"] else "",
        f"{topic['gaps']:,}, up to {topic['longest_gap']:.2f} s" if topic["gaps"] else "",
        invalid if topic["invalid"] else "",
    )


def _table(columns: tuple[str, ...], rows: list[Any]) -> Table:
    table = Table(box=None, padding=(0, 2, 0, 0), header_style="bold")
    for name in columns:
        numeric = name in ("messages", "Hz", "features", "missing", "labelled")
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_plain(str(cell)) for cell in row))
    table.add_row()
    return table


def _plain(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)

"""`qmind replay`: the beliefs and decisions that a model gives on a bag, with no ROS running."""

import argparse
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from qmind_ros.bags.outputs import check_output
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.memory import Memory
from qmind_ros.cli.bag_arguments import add_bag_arguments, bag_source
from qmind_ros.cli.progress import printable, progress_bar, show_notes
from qmind_ros.model.memory_file import load_memory
from qmind_ros.model.storage import load_model
from qmind_ros.replay.bag import bag_sink
from qmind_ros.replay.run import Tally, replay
from qmind_ros.replay.table import csv_sink


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser, count=1)
    parser.add_argument("--model", type=Path, required=True, help="a file from `qmind train`")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each frame")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="BAG",
        help="write the nodes' messages as a new bag: a folder, or one file if it ends in .mcap",
    )
    learning = parser.add_mutually_exclusive_group()
    learning.add_argument(
        "--memory", type=Path, metavar="FILE", help="start from a belief node's memory file"
    )
    learning.add_argument(
        "--no-learning", action="store_true", help="learn nothing from outcomes and answers"
    )


def run(arguments: argparse.Namespace) -> None:
    source, model = bag_source(arguments), load_model(arguments.model)
    if arguments.csv:
        in_use = [source.path, arguments.model, arguments.out, arguments.memory]
        check_output(arguments.csv, in_use)
    memory = load_memory(arguments.memory, model) if arguments.memory else Memory()
    outputs = [(arguments.csv, csv_sink), (arguments.out, bag_sink)]
    with progress_bar() as progress, Bag(source) as bag, ExitStack() as stack:
        sinks = [stack.enter_context(sink(path, model)) for path, sink in outputs if path]
        show = partial(progress, f"Replaying {bag.path}")
        tally = replay(bag, model, sinks, show, memory=None if arguments.no_learning else memory)
    show_notes(tally.warnings)
    print(printable(_summary(tally)))
    written = " and ".join(str(path) for path, _ in outputs if path)
    print(f"Wrote {written}." if written else "To keep the results, add --csv FILE or --out BAG.")


def _summary(tally: Tally) -> str:
    people = "" if "" in tally.people else f"   People: {len(tally.people):,}"
    unfamiliar = f"   Unfamiliar frames: {tally.unfamiliar:,}" if tally.unfamiliar else ""
    lessons = f"   Lessons: {tally.lessons:,}" if tally.lessons else ""
    commitments = ", ".join(f"{name} {n:,}" for name, n in tally.commitments.most_common())
    return (
        f"Frames: {tally.frames:,}   Episodes: {tally.episodes:,}{people}{unfamiliar}\n"
        f"Commitments: {commitments or 'none'}   Retracted: {tally.retractions:,}\n"
        f"Questions: {tally.questions:,} (no one answers in a replay){lessons}"
    )

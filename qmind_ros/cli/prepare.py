"""`qmind prepare`: compile all that a node would, at install time."""

import argparse
from pathlib import Path

from qmind_ros.model.storage import load_model
from qmind_ros.model.tracker import Tracker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL", help="from `qmind train`")


def run(arguments: argparse.Namespace) -> None:
    for path in arguments.models:
        Tracker(load_model(path))
        print(f"The kernels for {path} are compiled.")

"""Read a person's intent from a robot's sensors: record, label, train, launch."""

import argparse
import atexit
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from qmind_ros import __version__
from qmind_ros.errors import QmindError
from qmind_ros.nodes.start import why_ros_cannot_run

# Each is a module beside this one, with `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "demo": "train on a simulated person, and watch the real nodes read them",
    "import": "turn a CSV log into a bag",
    "label": "publish labels from key presses while a bag is recorded",
    "inspect": "show what a bag holds, and what would stop training",
    "view": "look at bags in the browser, and label them",
    "init": "write a task file to start from, from what a bag holds",
    "train": "learn a model from labelled bags",
    "evaluate": "score a model on labelled bags",
    "replay": "write the beliefs and decisions that a model gives on a bag",
    "export": "write a bag's frames as a table, or its labels as a label file",
    "prepare": "compile the kernels for a model, so that a node's first start need not",
    "watch": "show live beliefs and decisions in the terminal",
    "answer": "answer the robot's questions from the terminal",
    "questions": "fit and explain a table of answers that depend on question order",
}
_MODULES = {"import": "import_table"}  # where the name is a keyword
LIVE_COMMANDS = ("demo", "label", "watch", "answer")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="qmind", description=__doc__)
    parser.add_argument("--version", action="version", version=f"qmind {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, so none waits for another's libraries.
        if words[:1] == [name]:
            if name in LIVE_COMMANDS and (problem := why_ros_cannot_run()):
                print(f"qmind: {problem}", file=sys.stderr)
                return 1
            module = importlib.import_module(f"qmind_ros.cli.{_MODULES.get(name, name)}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    # Unwinding on SIGTERM removes half-written files and stops child processes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    atexit.register(gc.freeze)  # collecting numba's and matplotlib's objects takes half a second
    try:
        return arguments.run(arguments) or 0
    except QmindError as error:
        print(f"qmind: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + 13  # SIGPIPE, which Windows has no name for

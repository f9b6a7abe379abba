"""`qmind label`: publish labels from key presses while a bag is recorded."""

import argparse
from pathlib import Path

from qmind_ros.cli.ros_arguments import add_ros_arguments
from qmind_ros.errors import QmindError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("intents", nargs="*", metavar="INTENT", help="the intents, in key order")
    parser.add_argument("--task", type=Path, help="take the intents from this task file")
    parser.add_argument("--person", default="", help="label this id alone, and not everyone")
    add_ros_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from qmind_ros.nodes.tools.labeller import label
    from qmind_ros.nodes.tools.terminal import tool_node

    intents = _intents(arguments)
    with tool_node("label", arguments.namespace, arguments.use_sim_time) as node:
        label(node, intents, arguments.person)


def _intents(arguments: argparse.Namespace) -> list[str]:
    if bool(arguments.intents) == bool(arguments.task):
        raise QmindError(
            "Give the intents in one way: `qmind label give take`, or `qmind label --task FILE`."
        )
    if arguments.task:
        from qmind_ros.belief.targets.parameters import NONE
        from qmind_ros.model.task import read_task

        task = read_task(arguments.task)
        if (targets := task.sensing.targets) and not targets.places:
            raise QmindError(
                "The task does not list its targets. Name their ids: `qmind label 3 5 none`."
            )
        return [*dict(targets.places), NONE] if targets else list(task.intents)
    names = (name.strip() for word in arguments.intents for name in word.split(","))
    return list(dict.fromkeys(filter(None, names)))

"""`qmind answer`: answer the robot's questions from the terminal."""

import argparse

from qmind_ros.cli.ros_arguments import add_ros_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ros_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from qmind_ros.nodes.tools.answerer import answer_questions
    from qmind_ros.nodes.tools.terminal import tool_node

    with tool_node("answer", arguments.namespace, arguments.use_sim_time) as node:
        answer_questions(node)

"""`qmind watch`: live beliefs and decisions in the terminal."""

import argparse

from qmind_ros.cli.ros_arguments import add_ros_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ros_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from qmind_ros.nodes.tools.terminal import tool_node
    from qmind_ros.nodes.tools.watcher import watch

    with tool_node("watch", arguments.namespace, arguments.use_sim_time) as node:
        watch(node)

"""How commands take bags."""

import argparse

from qmind_ros.bags.finding import parse_sources
from qmind_ros.bags.source import BagSource
from qmind_ros.errors import QmindError


def add_bag_arguments(parser: argparse.ArgumentParser, count: str | int = "+") -> None:
    parser.add_argument(
        "bags",
        nargs=count,
        metavar="BAG[=INTENT]",
        help="a bag's folder, or a .mcap, .db3 or ROS 1 .bag file; =INTENT labels all of it",
    )
    parser.add_argument(
        "--msg",
        action="append",
        default=[],
        metavar="PATH",
        help="a .msg file, or a folder of them, for a type that the bag does not define",
    )


def bag_sources(arguments: argparse.Namespace) -> list[BagSource]:
    return parse_sources(arguments.bags, arguments.msg)


def bag_source(arguments: argparse.Namespace) -> BagSource:
    """The bag of a command that takes only one."""
    first, *others = bag_sources(arguments)
    if others:
        raise QmindError(
            f"{arguments.bags[0]} holds {len(others) + 1} bags. Give one, such as {first.path}."
        )
    return first

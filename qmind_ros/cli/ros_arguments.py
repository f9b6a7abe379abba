"""How the commands that talk to live nodes find them."""

import argparse


def add_ros_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--namespace",
        default="/qmind",
        help="where the nodes run (default: /qmind, as in the launch files)",
    )
    parser.add_argument("--use-sim-time", action="store_true", help="take the time from /clock")

"""What the terminal tools share: their node, and a keyboard that never blocks it."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.parameter import Parameter

from qmind_ros.errors import QmindError
from qmind_ros.nodes.runtime import ros_context

KEYBOARD_SECONDS = 0.02  # between looks at the keyboard
DISCOVERY_SECONDS = 3.0  # how long other nodes get to show themselves before we complain


@contextmanager
def tool_node(name: str, namespace: str, use_sim_time: bool = False) -> Iterator[Node]:
    with ros_context(["--ros-args", "--disable-external-lib-logs"]):
        try:
            node = Node(
                f"{name}_{os.getpid()}",
                namespace=f"/{namespace.strip('/')}",
                parameter_overrides=[Parameter("use_sim_time", value=use_sim_time)],
            )
        except InvalidNamespaceException:
            raise QmindError(
                f"'{namespace}' is not a ROS namespace. Write it like /robot_1/qmind."
            ) from None
        try:
            yield node
        finally:
            node.destroy_node()


def missing_publisher(node: Node, topic: str, type_name: str) -> str:
    """What to do if nothing publishes our relative `topic`, and otherwise an empty string."""
    wanted = node.resolve_topic_name(topic)
    if node.count_publishers(wanted):
        return ""
    for name, types in node.get_topic_names_and_types():
        if type_name in types and name.endswith(f"/{topic}") and node.count_publishers(name):
            namespace = name.removesuffix(f"/{topic}") or "/"
            return f"Nothing publishes {wanted}, but {name} exists. Use --namespace {namespace}"
    return f"Nothing publishes {wanted}. Start the nodes, and check ROS_DOMAIN_ID."


def typed_byte() -> bytes | None:
    """The next byte of standard input: None if there is none yet, and b"" at its end."""
    ready, _, _ = select.select([sys.stdin], [], [], 0)
    return os.read(sys.stdin.fileno(), 1) if ready else None


def discard_typing() -> None:
    """Forget what was typed and not yet read. Input from a pipe is kept."""
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


@contextmanager
def single_keys() -> Iterator[None]:
    """Keys arrive as they are pressed, and are not shown."""
    if not sys.stdin.isatty():
        yield
        return
    settings = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)

"""Running a node: the ROS context, the executor, signals and the QoS of our topics."""

import importlib
import os
import signal
import sys
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.experimental import EventsExecutor
from rclpy.logging import get_logging_directory
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.timer import Timer

from qmind_ros.errors import QmindError
from qmind_ros.messages.results import MessageMaker

# Beliefs, decisions, questions and answers. Best-effort subscribers are served too.
RELIABLE = QoSProfile(depth=1000)
# Commitments and static transforms, which a subscriber that starts late must still learn of.
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# A state, of which only the newest message counts.
LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# For those who only look: it hears every publisher, and holds none of them up.
BEST_EFFORT = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)

_OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.DEPTH, QoSPolicyKind.DURABILITY, QoSPolicyKind.RELIABILITY)
)
_STOP_CHECK_SECONDS = 0.1


def message_class(type_name: str) -> type:
    """The class of a type such as `sensor_msgs/msg/Imu`."""
    package, _, name = type_name.rpartition("/")
    try:
        return getattr(importlib.import_module(package.replace("/", ".")), name)
    except (ImportError, AttributeError):
        raise QmindError(
            f"The message type {type_name} is not installed. "
            f"Install {type_name.partition('/')[0]}, and source its workspace."
        ) from None


MESSAGES = MessageMaker(message_class, partial(array, "d"))


def advertise(
    node: Node, kind: type, topic: str, qos: QoSProfile = RELIABLE, overridable: bool = True
) -> Publisher:
    """A publisher whose QoS the `qos_overrides` parameters can change."""
    # The events executor crashes if an entity with event handlers is destroyed (rclpy #1644).
    no_events = PublisherEventCallbacks(use_default_callbacks=False)
    create = partial(node.create_publisher, kind, topic, event_callbacks=no_events)
    return with_overrides(create, topic, qos) if overridable else create(qos)


def with_overrides(create: Callable[..., Any], topic: str, qos: QoSProfile) -> Any:
    # rclpy writes overrides into the profile that it is given.
    own = QoSProfile(depth=qos.depth, reliability=qos.reliability, durability=qos.durability)
    try:
        return create(own, qos_overriding_options=_OVERRIDABLE)
    except (RuntimeError, ParameterException, NameValidationException) as error:
        raise QmindError(
            f"Cannot use the topic {topic}. Check its name and its qos_overrides: {error}"
        ) from None


def wall_timer(node: Node, seconds: float, callback: Callable[[], None]) -> Timer:
    """A timer that also runs while simulated time stands still."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


@contextmanager
def ros_context(arguments: Sequence[str] | None = None) -> Iterator[None]:
    """rclpy, started from `arguments` or else the command line, with signals left to Python."""
    words = list(sys.argv if arguments is None else arguments)
    if not _can_write_logs():
        words += ["--ros-args", "--disable-external-lib-logs"]
    try:
        rclpy.init(args=words, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise QmindError(f"ROS cannot start. Check the arguments: {error}") from None
    try:
        yield
    finally:
        rclpy.try_shutdown()


def active_middleware() -> str:
    return os.environ.get("RMW_IMPLEMENTATION") or rclpy.get_rmw_implementation_identifier()


def _can_write_logs() -> bool:
    """rclpy refuses to start without its log folder, which a user with no home lacks."""
    try:
        folder = get_logging_directory()
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return False
    return os.access(folder, os.W_OK)


def spin(node: Node, until: Callable[[], bool] = lambda: False) -> None:
    """Serve the node's callbacks until SIGINT, SIGTERM or `until()`, asked ten times a second.

    If the node has a method `wind_down`, what that says last is given time to go out.
    """
    signals: list[int] = []
    # The handlers stay afterwards, so that a second signal cannot break into the tidying up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    executor = EventsExecutor()  # it takes under half the CPU of the default
    executor.add_node(node)
    try:
        while not signals and not until():
            executor.spin_until_future_complete(Future(), timeout_sec=_STOP_CHECK_SECONDS)
        if wind_down := getattr(node, "wind_down", None):
            wind_down()
            executor.spin_until_future_complete(Future(), timeout_sec=_STOP_CHECK_SECONDS)
    finally:
        executor.remove_node(node)
        executor.shutdown()


def run_node(make_node: Callable[[], Node], arguments: Sequence[str] | None = None) -> int:
    """The `main` of a node. It ends early once the node sets an attribute `exit_code`."""
    try:
        with ros_context(arguments):
            node = make_node()
            try:
                spin(node, until=lambda: getattr(node, "exit_code", None) is not None)
            finally:
                node.destroy_node()
            return getattr(node, "exit_code", None) or 0
    except QmindError as error:
        print(f"qmind: {error}", file=sys.stderr)
        return 1
    finally:
        # Python restores the default handlers as it exits, but leaves an ignored signal ignored.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)

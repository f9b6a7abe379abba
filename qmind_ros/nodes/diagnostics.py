"""A node's reports on /diagnostics, once a second. Each problem is logged too, when it begins."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from qmind_ros.nodes.runtime import MESSAGES, advertise, wall_timer

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD_SECONDS = 1.0


@dataclass
class Report:
    """One status. `message` holds no running numbers, which belong in `values`."""

    name: str
    level: bytes
    message: str
    values: dict[str, object] = field(default_factory=dict)


class Diagnostics:
    def __init__(self, node: Node, gather: Callable[[], Iterable[Report]]) -> None:
        self._node = node
        self._gather = gather
        self._problems: dict[str, str] = {}
        self._publisher = advertise(node, DiagnosticArray, "/diagnostics")
        wall_timer(node, PERIOD_SECONDS, self._publish)

    def _publish(self) -> None:
        reports = list(self._gather())
        self._log_changes(reports)
        header = MESSAGES.header(self._node.get_clock().now().nanoseconds)
        statuses = [self._status(report) for report in reports]
        self._publisher.publish(DiagnosticArray(header=header, status=statuses))

    def _status(self, report: Report) -> DiagnosticStatus:
        node_name = self._node.get_fully_qualified_name()
        return DiagnosticStatus(
            level=report.level,
            name=f"{node_name.lstrip('/')}: {report.name}",
            message=report.message,
            hardware_id=node_name,
            values=[KeyValue(key=key, value=_text(value)) for key, value in report.values.items()],
        )

    def _log_changes(self, reports: list[Report]) -> None:
        logger = self._node.get_logger()
        for report in reports:
            if report.level != OK and self._problems.get(report.name) != report.message:
                logger.warning(f"{report.name}: {report.message}")
            elif report.level == OK and report.name in self._problems:
                logger.info(f"{report.name}: {report.message}")
        self._problems = {report.name: report.message for report in reports if report.level != OK}


class Stopwatch:
    """The time that each frame took since the last report."""

    def __init__(self) -> None:
        self.total_frames = self._frames = 0
        self._seconds = self._longest = 0.0

    def add(self, seconds: float, frames: int = 1) -> None:
        self._frames += frames
        self._seconds += seconds
        if seconds > self._longest:
            self._longest = seconds

    def report(self) -> Report:
        self.total_frames += self._frames
        values: dict[str, object] = {
            "frames": self.total_frames,
            "mean update time (ms)": 1e3 * self._seconds / max(self._frames, 1),
            "longest update time (ms)": 1e3 * self._longest,
        }
        overloaded = self._seconds > 0.8 * PERIOD_SECONDS
        self._frames, self._seconds, self._longest = 0, 0.0, 0.0
        if overloaded:
            return Report("updates", WARN, "Near the limit of one core. Lower the rates.", values)
        return Report("updates", OK, "Keeping up.", values)


def _text(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)

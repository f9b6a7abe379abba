"""When a sample was measured."""

from typing import Any

from qmind_ros.sensing.frames import SECOND


def stamp_of(message: Any, received_ns: int) -> tuple[int, str]:
    """A message's stamp and TF frame. With no header, or a zero stamp, it is the receive time."""
    try:
        header = message.header
        stamp = header.stamp
        return stamp.sec * SECOND + stamp.nanosec or received_ns, header.frame_id
    except AttributeError:
        return received_ns, ""


class Stamper:
    """One input's stamps. A joystick's driver repeats a held message, stamp and all."""

    def __init__(self, uses_header: bool) -> None:
        self._uses_header = uses_header
        self._first: dict[str, tuple[int, int]] = {}  # each person's stamp, and when it first came

    def read(self, message: Any, person: str, received_ns: int) -> tuple[int, str]:
        stamp_ns, frame_id = stamp_of(message, received_ns)
        if not self._uses_header:
            return received_ns, frame_id
        if getattr(message, "__msgtype__", "") == "sensor_msgs/msg/Joy":
            if self._first.get(person, (None,))[0] != stamp_ns:
                self._first[person] = stamp_ns, received_ns
            stamp_ns += received_ns - self._first[person][1]
        return stamp_ns, frame_id

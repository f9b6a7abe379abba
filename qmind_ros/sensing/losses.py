"""Finding, in recorded messages, the ways in which a tracker may say that it has lost something."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from qmind_ros.sensing.layout import InputLayout, Loss
from qmind_ros.sensing.readers import UnusableMessage, make_reader, path_getter

_IMU = "sensor_msgs/msg/Imu"
_POSITION = re.compile(r"(.*?)(position|translation)")
_TURN_OF = {"position": "orientation", "translation": "rotation"}
# For these, all zeros is rest.
_RATES = re.compile(r"vel|twist|linear|angular|acc|speed|effort|force|torque|wrench|axes|buttons")
_LEAST_SAMPLES = 10


def find_losses(layout: InputLayout, messages: Sequence[Any]) -> Iterator[Loss]:
    if layout.joints or layout.angles:
        return
    read, rows = make_reader(layout), []
    for message in messages:
        with suppress(UnusableMessage):
            rows.append(read(message)[1])
    values, start = np.array(rows, float).reshape(-1, len(layout.features)), 0
    for field, parts in itertools.groupby(layout.parts, lambda p: re.sub(r"\.[xyz]$", "", p.path)):
        end = start + sum(part.width for part in parts)
        if layout.message_type == _IMU and "covariance" not in field:
            yield Loss("covariance", f"{field.partition('.')[0]}_covariance", start, end)
        elif end - start >= 3 and not _RATES.search(field) and _avoids_zero(values[:, start:end]):
            yield Loss("zeros", "", start, end)
        if place := _POSITION.fullmatch(field):
            turn = place[1] + _TURN_OF[place[2]]
            if _is_filled_in(turn, messages):
                yield Loss("quaternion", turn, start, end)
        start = end


def _avoids_zero(values: np.ndarray) -> bool:
    """Whether all zeros could only be a marker: the other samples are dense, and far from that."""
    sizes = np.abs(values[np.isfinite(values).all(axis=1) & values.any(axis=1)])
    if len(sizes) < _LEAST_SAMPLES or np.mean(sizes > 0) < 0.9:
        return False
    return bool((sizes.min(axis=0) > 0.2 * sizes.max(axis=0)).any())


def _is_filled_in(quaternion: str, messages: Sequence[Any]) -> bool:
    """Trackers of positions alone leave it at zero throughout."""
    get = path_getter(quaternion)
    for message in messages:
        with suppress(UnusableMessage, AttributeError):
            if (q := get(message)).x or q.y or q.z or q.w:
                return True
    return False

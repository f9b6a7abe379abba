"""Reading a message that lists targets."""

import re
from collections import Counter
from typing import Any, NamedTuple

from qmind_ros.sensing.poses import Pose
from qmind_ros.sensing.readers import UnusableMessage, path_getter
from qmind_ros.sensing.spec import LIST_PATH
from qmind_ros.sensing.targets.shapes import pose_in

_DELETE, _DELETE_ALL, _TEXT = 2, 3, 9  # of visualization_msgs/Marker


class Sighting(NamedTuple):
    id: str  # empty if the message gives none
    pose: Pose
    frame: str


class ListReader:
    """`position` is the task's path, or empty for the types that need none."""

    def __init__(self, position: str) -> None:
        self._position = position
        self._markers: dict[tuple[str, int], Sighting] = {}
        if path := re.fullmatch(LIST_PATH, position):
            self._elements, self._pose = path_getter(path["list"]), path_getter(path["pose"] or "")
            self._id = path_getter(path["id"]) if path["id"] else lambda _: ""

    def read(self, message: Any) -> list[Sighting]:
        frame = _frame_of(message)
        if self._position:
            try:
                return [
                    Sighting(str(self._id(e)), pose_in(self._pose(e)), _frame_of(e) or frame)
                    for e in self._elements(message)
                ]
            except (AttributeError, TypeError):
                raise UnusableMessage(f"it has no {self._position}") from None
        try:
            if hasattr(message, "markers"):
                return self._read_markers(message.markers)
            if hasattr(message, "detections"):
                return [_detection(each, frame) for each in message.detections]
            return [Sighting("", pose_in(pose), frame) for pose in message.poses]
        except (AttributeError, TypeError):
            raise UnusableMessage(
                "it is no PoseArray, MarkerArray or Detection3DArray. Say where its targets are, "
                'like `position: "objects[name={target}].centre"`'
            ) from None

    def _read_markers(self, markers: list[Any]) -> list[Sighting]:
        """Those that are added are the whole list. A message that only deletes leaves the rest."""
        added = [marker for marker in markers if marker.action < _DELETE]
        has_shapes = any(marker.type != _TEXT for marker in added)
        before = self._markers
        now = {} if added or not markers else dict(before)
        for marker in markers:
            key = marker.ns, marker.id
            if marker.action == _DELETE_ALL:
                now.clear()
            elif marker.action == _DELETE:
                now.pop(key, None)
            elif marker.type != _TEXT or not has_shapes:  # text beside shapes is their caption
                now[key] = Sighting("", pose_in(marker), _frame_of(marker))
        sharers = Counter(number for _, number in {*before, *now})
        for (ns, number), sighting in now.items():
            name = f"{ns}/{number}" if sharers[number] > 1 and ns else str(number)
            known = before.get((ns, number))
            now[ns, number] = Sighting(known.id if known else name, *sighting[1:])
        self._markers = now
        return list(now.values())


def _detection(detection: Any, frame: str) -> Sighting:
    pose = pose_in(detection.bbox.center)
    if not any(pose[:3]) and detection.results:  # pose estimators leave the box empty
        pose = pose_in(detection.results[0])
    return Sighting(detection.id, pose, _frame_of(detection) or frame)


def _frame_of(message: Any) -> str:
    return message.header.frame_id if hasattr(message, "header") else ""

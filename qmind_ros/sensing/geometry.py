"""Geometry that needs no code: topics as TF frames, distances, gaze angles, and skeletons."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from qmind_ros.sensing.names import PERSON, absolute, is_optical, person_in
from qmind_ros.sensing.poses import ORIGIN
from qmind_ros.sensing.readers import UNREADABLE, Values, path_getter
from qmind_ros.sensing.spec import InputSpec
from qmind_ros.sensing.splitting import as_split, make_splitter
from qmind_ros.sensing.stamps import Stamper
from qmind_ros.sensing.targets.shapes import NO_TURN, pose_in
from qmind_ros.sensing.tf import Transform


class Feeds:
    """Gives each topic that geometry needs a TF frame, so that one tree joins them all."""

    def __init__(self, inputs: Sequence[InputSpec], namespace: str) -> None:
        specs = dict.fromkeys(feed for spec in inputs for feed in spec.feeds)
        self._feeds = [_Feed(spec, absolute(spec.topic, namespace)) for spec in specs]
        self.patterns = [feed.pattern for feed in self._feeds]

    def read(self, topic: str, message: Any, received_ns: int) -> list[Transform]:
        return [each for feed in self._feeds for each in feed.read(topic, message, received_ns)]


class _Feed:
    def __init__(self, spec: InputSpec, pattern: str) -> None:
        self.pattern, self._frame = pattern, spec.own_frame
        self._split, self._stamper = make_splitter(spec, ()), Stamper(spec.use_header_stamp)
        self._has_turned = False
        (path,) = as_split(spec, takes_one=True).fields or ("",)
        self._get = path_getter(path.removesuffix(".position").removesuffix(".orientation"))

    def read(self, topic: str, message: Any, received_ns: int) -> Iterator[Transform]:
        if (owner := person_in(topic, self.pattern)) is None:
            return
        try:
            for person, own, stamped in self._split(message, owner):
                pose = pose_in(self._get(own))
                has_turn = pose[3:] != NO_TURN and not math.isnan(pose[3])
                self._has_turned |= has_turn
                if not has_turn and (self._has_turned or not any(pose[:3])):
                    continue  # the tracker has lost it
                pose = pose if has_turn else (*pose[:3], *ORIGIN[3:])
                stamp_ns, parent = self._stamper.read(stamped, person, received_ns)
                yield Transform(parent, self._frame.replace(PERSON, person), stamp_ns, pose)
        except UNREADABLE:
            return


def own_skeleton(values: Values, points: tuple[int, int, int], frame_id: str) -> Values:
    """Points relative to the root, turned about the vertical so that the left is along +y."""
    root, left, right = points
    skeleton = np.reshape(values, (-1, 3))
    if is_optical(frame_id):
        skeleton = skeleton[:, [2, 0, 1]] * [1, -1, -1]
    x, y, _ = (skeleton[left] - skeleton[right]).tolist()
    width = math.hypot(x, y) or math.nan
    turn = np.array([[y / width, x / width, 0], [-x / width, y / width, 0], [0, 0, 1]])
    return ((skeleton - skeleton[root]) @ turn).ravel().tolist()

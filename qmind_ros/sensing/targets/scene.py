"""The targets that are present at any frame's time, in the one TF frame that the cues join too."""

from collections import deque
from dataclasses import dataclass
from math import hypot
from typing import Any

import numpy as np

from qmind_ros.belief.estimate import Targets
from qmind_ros.belief.targets.parameters import MOST_TARGETS
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.names import TARGET
from qmind_ros.sensing.poses import ORIGIN, Pose, compose
from qmind_ros.sensing.readers import UnusableMessage
from qmind_ros.sensing.source import LARGEST_VALUE
from qmind_ros.sensing.spec import TargetsSpec
from qmind_ros.sensing.targets.lists import ListReader, Sighting
from qmind_ros.sensing.targets.naming import Namer
from qmind_ros.sensing.tf import TfSampler

MOST_LISTS = 256  # kept for frames that are still waiting for an input
_TOO_MANY = f"a list has more than {MOST_TARGETS}, and none of them is used. Publish fewer"


@dataclass(slots=True)
class _List:
    since_ns: int  # on the cues' clock
    stamp_ns: int
    sightings: list[Sighting]
    fault: str = ""
    placed: Targets | None = None


class Scene:
    def __init__(self, spec: TargetsSpec, tf: TfSampler) -> None:
        self.frame = spec.frame or (spec.tf[0] if spec.tf else "")
        self.is_settled = bool(self.frame)  # until then, its frame is that of the first cue
        self._spec, self._tf = spec, tf
        self._reader, self._namer = ListReader(spec.position), Namer()
        places = [Sighting(name, (*place, *ORIGIN[3:]), "") for name, place in spec.places]
        self._lists = deque([_List(0, 0, places)], maxlen=MOST_LISTS)
        if spec.topic:
            self._lists[0].fault = f"no list has come on {spec.topic}"

    def take(
        self, message: Any, stamp_ns: int, since_ns: int, clock_ns: int, is_watched: bool
    ) -> str:
        """Hold a list from `since_ns` on. Gives the TF frame that it is in.

        While no one is in an episode, and so it is not watched, the table may be laid anew.
        """
        try:
            sightings, fault = _usable(self._reader.read(message))
        except UnusableMessage as error:
            sightings, fault = [], f"a message of {self._spec.topic} is not used, as {error}"
        places = np.array([each.pose[:3] for each in sightings]).reshape(-1, 3)
        if not is_watched and self._namer.is_rearranged(places):
            self._namer = Namer()
        names = self._namer.name([each.id for each in sightings], places, clock_ns)
        named = [Sighting(name, *each[1:]) for name, each in zip(names, sightings, strict=True)]
        while self._lists and self._lists[-1].since_ns >= since_ns:
            self._lists.pop()
        self._lists.append(_List(since_ns, stamp_ns, named, fault))
        return next((each.frame.lstrip("/") for each in named if each.frame), "")

    def at(self, time_ns: int) -> Targets:
        if self._spec.tf:
            held = self._from_tf(time_ns)
        else:
            earlier = (each for each in reversed(self._lists) if each.since_ns <= time_ns)
            held = next(earlier, self._lists[-1])
        targets = held.placed if held.placed and held.placed.frame == self.frame else None
        return targets or self._place(held, time_ns)

    def pose_of(self, frame: str, stamp_ns: int) -> Pose | None:
        """That of a TF frame in the scene's; None if TF does not join them."""
        frame = frame.lstrip("/")
        if frame in ("", self.frame) or not self.frame:
            return ORIGIN
        return self._tf.look_up(self.frame, frame, stamp_ns)

    def _from_tf(self, time_ns: int) -> _List:
        assert self._spec.tf
        since_ns = time_ns - round(self._spec.timeout * SECOND)
        frames = self._tf.frames_like(self._spec.tf[1], TARGET, since_ns)
        sightings, fault = _usable([Sighting(id_, ORIGIN, frame) for id_, frame in frames])
        return _List(time_ns, time_ns, sightings, fault)

    def _place(self, held: _List, time_ns: int) -> Targets:
        """In the order of their ids, so that the order of a message changes nothing."""
        joins: dict[str, Pose | None] = {}
        ids, poses, fault = [], [], held.fault
        for id_, pose, frame in sorted(held.sightings, key=lambda each: (len(each.id), each.id)):
            if frame not in joins:
                joins[frame] = self.pose_of(frame, held.stamp_ns) or self.pose_of(frame, time_ns)
            if (join := joins[frame]) is None:
                fault = unjoined(frame, self.frame)
            else:
                ids.append(id_)
                poses.append(pose if join is ORIGIN else compose(join, pose))
        targets = Targets(tuple(ids), np.array(poses).reshape(-1, 7), self.frame, fault)
        held.placed = targets if all(joins.values()) else None
        return targets


def unjoined(frame: str, scene_frame: str) -> str:
    return f"TF does not join '{frame}' to '{scene_frame}'. Publish the transforms between them"


def _usable(sightings: list[Sighting]) -> tuple[list[Sighting], str]:
    """Those that have a position, upright if they have no orientation, and what was wrong."""
    found = [
        each if hypot(*each.pose[3:]) > 0 else each._replace(pose=(*each.pose[:3], *ORIGIN[3:]))
        for each in sightings
        if hypot(*each.pose[:3]) < LARGEST_VALUE
    ]
    if len(found) > MOST_TARGETS:
        return [], _TOO_MANY
    return found, "those with a NaN pose are left out" * (len(found) < len(sightings))

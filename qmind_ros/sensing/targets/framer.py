"""A Framer whose frames have targets, with all in one TF frame, and end when a person arrives."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qmind_ros.belief.estimate import Targets
from qmind_ros.sensing.framer import Framer, Sample
from qmind_ros.sensing.frames import EpisodeEnd, Frame, FrameEvent
from qmind_ros.sensing.layout import ANY_TYPE, TF_TOPICS, Layout
from qmind_ros.sensing.names import absolute
from qmind_ros.sensing.poses import ORIGIN
from qmind_ros.sensing.spec import SensingSpec
from qmind_ros.sensing.stamps import stamp_of
from qmind_ros.sensing.targets.cues import cue_from_tf, moved_cue
from qmind_ros.sensing.targets.scene import Scene, unjoined
from qmind_ros.sensing.tf import TfSampler

LEAVING = 1.5  # times `arrive`: a cue must have been this far from a target to arrive at it


@dataclass(slots=True)
class _Approach:
    """What is left of an episode of the Framer's, after any arrivals."""

    episode: int
    has_frames: bool = False
    afar: dict[int, set[str]] = field(default_factory=dict)  # targets, by the column of a cue


def make_framer(spec: SensingSpec, layout: Layout, namespace: str = "") -> Framer:
    return (TargetFramer if spec.targets else Framer)(spec, layout, namespace)


class TargetFramer(Framer):
    def __init__(self, spec: SensingSpec, layout: Layout, namespace: str = "") -> None:
        super().__init__(spec, layout, namespace)
        assert spec.targets
        self._tf = TfSampler(spec.inputs)
        self.scene = Scene(spec.targets, self._tf)
        self.list_topic = spec.targets.topic and absolute(spec.targets.topic, namespace)
        self.faults: Counter[str] = Counter()  # frames that lacked targets, by cause
        self.has_had_targets = False
        self._arrive, self._moving_columns = spec.arrive, spec.moving_columns
        self._approaches: dict[int, _Approach] = {}
        self._unjoined: dict[str, str] = {}  # by input
        self._has_moved: set[str] = set()  # inputs that have been away from the origin
        self._cue_ns = 0
        self._moving_frame = ""

    @property
    def topic_patterns(self) -> dict[str, str]:
        """TF too has any type, so that it need not be installed where nothing publishes it."""
        topics = [*super().topic_patterns, *TF_TOPICS, *filter(None, [self.list_topic])]
        return dict.fromkeys(topics, ANY_TYPE)

    @property
    def targets(self) -> Targets:
        """Those that the next frame would have."""
        return self.scene.at(self._cue_ns + 1)

    def push(self, topic: str, message: Any, received_ns: int) -> list[FrameEvent]:
        events = super().push(topic, message, received_ns)
        if topic != self.list_topic:
            return events
        stamped = message if hasattr(message, "header") else _last_marker(message)
        stamp_ns, _ = stamp_of(stamped, received_ns)
        # A list holds from the next sample of a cue at the latest, whatever its own clock says.
        since_ns, clock_ns = min(stamp_ns, self._cue_ns + 1), self._clock.read(received_ns)
        frame = self.scene.take(message, stamp_ns, since_ns, clock_ns, bool(self._approaches))
        if frame and not self.scene.is_settled:
            events += self.finish() if self.scene.frame not in ("", frame) else []
            self.scene.frame, self.scene.is_settled = frame, True
        return events

    def _offer(self, sample: Sample, clock_ns: int, events: list[FrameEvent]) -> None:
        source, person, stamp_ns, columns, values, frame = sample
        spec, scene = source.spec, self.scene
        frame = (spec.frame_id or frame).lstrip("/")
        if spec.cue == "moves":
            self._moving_frame = frame
            if any(values[:3]):
                self._has_moved.add(source.name)
            elif source.name in self._has_moved:  # a tracker that has lost its hand sends zeros
                values = (math.nan,) * len(values)
        elif spec.cue == "steers":
            frame = frame or self._moving_frame
        scene.frame, self._cue_ns = scene.frame or frame, stamp_ns
        values = cue_from_tf(spec, values) if spec.tf else values
        if (join := scene.pose_of(frame, stamp_ns)) is None:
            self._unjoined[source.name], values = frame, source.blank
            source.drops[unjoined(frame, scene.frame)] += 1
        else:
            self._unjoined.pop(source.name, None)
            values = values if join is ORIGIN else moved_cue(values, join)
        super()._offer((source, person, stamp_ns, columns, values, scene.frame), clock_ns, events)

    def _deliver(self, events: list[FrameEvent]) -> list[FrameEvent]:
        delivered: list[FrameEvent] = []
        for event in events:
            if isinstance(event, Frame):
                delivered += self._with_targets(event)
            elif (approach := self._approaches.pop(event.episode)).has_frames:
                delivered.append(event._replace(episode=approach.episode))
        return delivered

    def _with_targets(self, frame: Frame) -> list[FrameEvent]:
        number, targets = frame.episode, self.scene.at(frame.stamp_ns)
        self.has_had_targets |= bool(targets.ids)
        if targets.fault:
            self.faults[targets.fault] += 1
        if (approach := self._approaches.get(number)) is None:
            approach = self._approaches[number] = _Approach(number)
        elif not approach.has_frames:
            approach.episode = next(self._numbers)
        approach.has_frames = True
        foreign = tuple(each for each in self._unjoined.items() if each[0] in frame.missing_inputs)
        frame = frame._replace(episode=approach.episode, foreign_frames=foreign, targets=targets)
        if not (arrived := self._arrive and self._arrival(frame, targets, approach)):
            return [frame]
        self._approaches[number] = _Approach(number)
        return [frame, EpisodeEnd(frame.stamp_ns, frame.person, frame.episode, arrived)]

    def _arrival(self, frame: Frame, targets: Targets, approach: _Approach) -> str:
        """A target that appears beside a hand, or that the hand has not left, is not arrived at."""
        for column in self._moving_columns if targets.ids else ():
            ways = targets.poses[:, :3] - frame.values[column : column + 3]
            distances = np.sqrt(np.einsum("ij,ij->i", ways, ways)) / self._arrive
            afar, nearest = approach.afar.get(column, set()), int(distances.argmin())
            if distances[nearest] <= 1 and targets.ids[nearest] in afar:
                return targets.ids[nearest]
            pairs = zip(targets.ids, distances.tolist(), strict=True)
            approach.afar[column] = {id_ for id_, far in pairs if far > LEAVING or id_ in afar}
        return ""


def _last_marker(message: Any) -> Any:
    """A MarkerArray has no header of its own."""
    return (getattr(message, "markers", None) or [None])[-1]

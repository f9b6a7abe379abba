"""The pose of one TF frame in another, for every person, from /tf and /tf_static."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qmind_ros.errors import suggest
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.names import PERSON, id_in, is_optical, looks_along_z, person_in
from qmind_ros.sensing.poses import (
    ORIGIN,
    Pose,
    angle_between,
    compose,
    interpolate,
    invert,
    line_of_sight,
    pose_of,
    rotation_features,
)
from qmind_ros.sensing.spec import FED, InputSpec
from qmind_ros.sensing.stamps import stamp_of
from qmind_ros.sensing.timeline import LEAST_JUMP_NS, MESSAGES_TO_CONFIRM

MOST_TF_FRAMES = 10_000
HISTORY_NS = 10 * SECOND
STALE_NS = 2 * SECOND  # a link joins nothing this long after its last stamp
# head_1_link fits head_{person}, and is no one's.
_ROBOTS_PART = re.compile(r"(^|_)(link|frame|joint|base|mount|camera|sensor|pan|tilt)\d*(_|$)")
_TRIM_NS = 2 * HISTORY_NS

TfSample = tuple[InputSpec, str, int, Sequence[float], str]  # input, person, stamp, values, frame


class Transform(NamedTuple):
    parent: str
    child: str
    stamp_ns: int
    pose: Pose


@dataclass(eq=False, slots=True)
class _Link:
    """A frame's recent poses in its parent. A static link has one pose and no stamps."""

    parent: str
    stamps: list[int]
    poses: list[Pose]
    received_ns: int
    past: list[tuple[int, Pose]] = field(default_factory=list)  # the latest, if far behind

    def add(self, stamp_ns: int, pose: Pose) -> None:
        stamps = self.stamps
        if stamp_ns > stamps[-1]:
            self.past.clear()
            stamps.append(stamp_ns)
            self.poses.append(pose)
            if stamp_ns - stamps[0] > _TRIM_NS:
                old = bisect_left(stamps, stamp_ns - HISTORY_NS) - 1
                del stamps[:old], self.poses[:old]
            return
        if stamp_ns < stamps[-1] - LEAST_JUMP_NS:
            self.past.append((stamp_ns, pose))
        if len(self.past) == MESSAGES_TO_CONFIRM:  # time has jumped back
            self.stamps, self.poses = map(list, zip(*sorted(self.past), strict=True))
            self.past = []
        elif (place := bisect_left(stamps, stamp_ns)) and stamps[place] != stamp_ns:
            stamps.insert(place, stamp_ns)
            self.poses.insert(place, pose)

    def pose_at(self, stamp_ns: int) -> Pose:
        """The nearest pose, for a time that its stamps do not cover."""
        stamps = self.stamps
        if not stamps or stamp_ns >= stamps[-1]:
            return self.poses[-1]
        after = bisect_left(stamps, stamp_ns)
        if not after or stamps[after] == stamp_ns:
            return self.poses[after]
        share = (stamp_ns - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
        return interpolate(self.poses[after - 1], self.poses[after], share)


@dataclass(eq=False, slots=True)
class _Chain:
    """The links from one input's two frames, for one person, up to their common ancestor."""

    spec: InputSpec
    person: str
    ends: tuple[str, str]
    frames: list[str] = field(default_factory=list)  # those whose links it depends on
    reference_side: list[_Link] = field(default_factory=list)
    target_side: list[_Link] = field(default_factory=list)
    moving: list[_Link] = field(default_factory=list)  # the first sets the times of samples
    sampled_ns: int = -1
    distance: float = 0.0  # at that time

    def sample(self, samples: list[TfSample]) -> None:
        """Add a sample for each new stamp of the first moving link that all the others cover."""
        if not self.moving:
            return
        stamps = self.moving[0].stamps
        if len(self.moving) == 1 and len(stamps) > 1 and stamps[-2] == self.sampled_ns:
            samples.append(self._take(stamps[-1]))
            return
        if stamps[-1] < self.sampled_ns - LEAST_JUMP_NS:
            self.sampled_ns = -1
        first, last = self.sampled_ns + 1, stamps[-1]
        for link in self.moving[1:]:
            first, last = max(first, link.stamps[0]), min(last, link.stamps[-1])
        samples += map(self._take, stamps[bisect_left(stamps, first) : bisect_right(stamps, last)])

    def _take(self, stamp_ns: int) -> TfSample:
        step_ns, self.sampled_ns = stamp_ns - self.sampled_ns, stamp_ns
        tx, ty, tz, x, y, z, w = _between(self.reference_side, self.target_side, stamp_ns)
        fields = self.spec.fields
        values: tuple[float, ...] = (tx, ty, tz) if "position" in fields else ()
        if "orientation" in fields:
            values += rotation_features(x, y, z, w)
        elif "distance" in fields:
            before, self.distance = self.distance, math.hypot(tx, ty, tz)
            rate = (self.distance - before) * SECOND / step_ns if 0 < step_ns < STALE_NS else 0.0
            values = self.distance, rate
        elif "looks_at" in fields:
            sight = line_of_sight(rotation_features(*ORIGIN[3:]), self._looks_along_z())
            values = (angle_between(sight, (tx, ty, tz)),)
        return self.spec, self.person, stamp_ns, values, self.ends[0]

    def _looks_along_z(self) -> bool:
        if self.ends[0].startswith(FED) and self.reference_side:
            return is_optical(self.reference_side[0].parent)
        return looks_along_z(self.ends[0])


def _transforms(message: Any, received_ns: int) -> Iterable[tuple]:
    for each in message.transforms:
        stamp_ns, parent = stamp_of(each, received_ns)
        yield parent, each.child_frame_id.lstrip("/"), stamp_ns, pose_of(each.transform)


def _between(reference_side: list[_Link], target_side: list[_Link], stamp_ns: int) -> Pose:
    pose = _climb(target_side, stamp_ns)
    return compose(invert(_climb(reference_side, stamp_ns)), pose) if reference_side else pose


def _climb(links: Sequence[_Link], stamp_ns: int) -> Pose:
    pose = None
    for link in links:
        step = link.pose_at(stamp_ns)
        pose = compose(step, pose) if pose else step
    return pose or ORIGIN


class TfSampler:
    """Keeps the TF tree, and turns each of its messages into samples of the TF inputs."""

    def __init__(self, inputs: Sequence[InputSpec]) -> None:
        self._inputs = [(spec, spec.tf) for spec in inputs if spec.tf]
        self._links: dict[str, _Link] = {}
        self._chains: dict[tuple[str, str], _Chain] = {}
        self._chains_at: dict[str, dict[_Chain, None]] = {}
        self._tidied_ns = 0

    def push(self, message: Any, static: bool, received_ns: int) -> list[TfSample]:
        return self.add(_transforms(message, received_ns), static, received_ns)

    def add(self, transforms: Iterable[tuple], static: bool, received_ns: int) -> list[TfSample]:
        """Each of `transforms` has the fields of a Transform."""
        if abs(received_ns - self._tidied_ns) > HISTORY_NS:
            self._forget_silent_links(received_ns)
        touched: dict[_Chain, None] = {}
        for parent, child, stamp_ns, pose in transforms:
            parent, link = parent.lstrip("/"), self._links.get(child)
            if not math.isfinite(sum(pose)):  # as tf2 does
                continue
            if link and link.parent == parent and link.stamps and not static:
                link.add(stamp_ns, pose)
                link.received_ns = received_ns
            elif child != parent:
                self._attach(
                    child, _Link(parent, [] if static else [stamp_ns], [pose], received_ns)
                )
            if chains := self._chains_at.get(child):
                touched |= chains

        samples: list[TfSample] = []
        for chain in touched:
            chain.sample(samples)
        return samples

    def look_up(self, reference: str, frame: str, stamp_ns: int) -> Pose | None:
        """The pose of `frame` in `reference`; None if no recent and valid links join them."""
        *sides, is_joined = self._way_between(reference, frame)
        if not is_joined:
            return None
        reference_side, target_side = ([self._links[each] for each in side] for side in sides)
        if any(
            e.stamps and e.stamps[-1] < stamp_ns - STALE_NS for e in reference_side + target_side
        ):
            return None
        pose = _between(reference_side, target_side, stamp_ns)
        return pose if math.isfinite(sum(pose)) else None

    def frames_like(self, pattern: str, placeholder: str, since_ns: int) -> list[tuple[str, str]]:
        """The id and name of each frame that fits, and is static or was published since then."""
        return [
            (id_, frame)
            for frame, link in self._links.items()
            if (id_ := id_in(frame, pattern, placeholder))
            and (not link.stamps or link.stamps[-1] >= since_ns)
        ]

    def why_silent(self, spec: InputSpec) -> str:
        """The cause and the remedy, for a TF input that gives no samples."""
        known = sorted({*self._links, *(link.parent for link in self._links.values())})
        for pattern in spec.tf or ():
            if all(person_in(frame, pattern) is None for frame in known):
                if pattern.startswith(FED):
                    return f"no pose or point has come for the {pattern}. Check its topic and path."
                return f"TF has no frame '{pattern}'. {suggest(pattern, known)}"
        chains = [chain for chain in self._chains.values() if chain.spec is spec]
        if any(chain.moving for chain in chains):
            return "the links between its frames have no time in common. Check their stamps."
        if any(chain.target_side or chain.reference_side for chain in chains):
            return "its frames are fixed to each other. Choose a frame that moves."
        return "its frames are not connected. Is /tf_static there too?"

    def _attach(self, child: str, link: _Link) -> None:
        if child not in self._links and len(self._links) >= MOST_TF_FRAMES:
            self._detach(min(self._links, key=self._worth))
        self._links[child] = link
        for chain in list(self._chains_at.get(child, ())):
            self._route(chain)
        for spec, (reference, target) in self._inputs:
            for frame in (child, link.parent):
                for pattern in (target, reference):
                    person = person_in(frame, pattern)
                    person = None if _ROBOTS_PART.search(person or "") else person
                    known = person is None or (spec.name, person) in self._chains
                    if person is not None and not known and bool(person) == spec.is_personal:
                        ends = reference.replace(PERSON, person), target.replace(PERSON, person)
                        self._chains[spec.name, person] = _Chain(spec, person, ends)
                        self._route(self._chains[spec.name, person])

    def _worth(self, frame: str) -> tuple[bool, int]:
        """Links that no moving chain uses go first, and of those the longest silent."""
        used = any(chain.moving for chain in self._chains_at.get(frame, ()))
        return used, self._links[frame].received_ns

    def _forget_silent_links(self, now_ns: int) -> None:
        clock_ran = 0 < self._tidied_ns < now_ns
        for frame, link in list(self._links.items()):
            if not clock_ran:
                link.received_ns = now_ns
            elif link.stamps and link.received_ns < self._tidied_ns:
                self._detach(frame)
        self._tidied_ns = now_ns

    def _detach(self, frame: str) -> None:
        del self._links[frame]
        for chain in list(self._chains_at.get(frame, ())):
            self._route(chain)
            if chain.person and not any(chain.person in e and e in self._links for e in chain.ends):
                self._watch(chain, [])
                del self._chains[chain.spec.name, chain.person]

    def _route(self, chain: _Chain) -> None:
        reference, target, is_joined = self._way_between(*chain.ends)
        chain.reference_side = [self._links[frame] for frame in reference * is_joined]
        chain.target_side = [self._links[frame] for frame in target * is_joined]
        sides = chain.target_side + chain.reference_side
        if chain.spec.tf and PERSON in chain.spec.tf[0] and PERSON not in chain.spec.tf[1]:
            sides = chain.reference_side + chain.target_side
        chain.moving = [link for link in sides if link.stamps]
        self._watch(chain, list(dict.fromkeys(reference + target)))

    def _way_between(self, *ends: str) -> tuple[list[str], list[str], bool]:
        """The frames from each end up to their common ancestor, or else to the top, and which."""
        first, second = map(self._ancestry, ends)
        if (common := next((frame for frame in second if frame in first), None)) is None:
            return first, second, False
        return first[: first.index(common)], second[: second.index(common)], True

    def _ancestry(self, frame: str) -> list[str]:
        line = {frame: None}
        while (link := self._links.get(frame)) and link.parent not in line:
            frame = link.parent
            line[frame] = None
        return list(line)

    def _watch(self, chain: _Chain, frames: list[str]) -> None:
        for frame in chain.frames:
            del self._chains_at[frame][chain]
            if not self._chains_at[frame]:
                del self._chains_at[frame]
        chain.frames = frames
        for frame in frames:
            self._chains_at.setdefault(frame, {})[chain] = None

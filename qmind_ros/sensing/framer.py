"""Messages in, frames out. The nodes, replay and training all go through this."""

import dataclasses
import itertools
from math import hypot
from typing import Any

from qmind_ros.errors import QmindError
from qmind_ros.sensing.buffer import SampleBuffer
from qmind_ros.sensing.frames import SECOND, FrameEvent
from qmind_ros.sensing.geometry import Feeds, own_skeleton
from qmind_ros.sensing.layout import ANY_TYPE, TF_TOPICS, Layout
from qmind_ros.sensing.names import absolute, person_in
from qmind_ros.sensing.person import PersonFramer, Timing
from qmind_ros.sensing.readers import UNREADABLE, Columns
from qmind_ros.sensing.ros4hri import MATCH_TYPE, Matches
from qmind_ros.sensing.source import LARGEST_VALUE, InputHealth, Source
from qmind_ros.sensing.spec import SensingSpec
from qmind_ros.sensing.stamps import stamp_of
from qmind_ros.sensing.tf import TfSample, TfSampler
from qmind_ros.sensing.timeline import LEAST_JUMP_NS, SteadyClock, Timeline

MOST_PEOPLE = 1000
_LEAST_BACKLOG_NS = 5 * SECOND
_SWEEP_NS = SECOND  # between looks for people who left, when no ticks come

_OUT_OF_ORDER = "its stamp is repeated or out of order"
_OTHER_CLOCK = "its stamp is far behind the other inputs': are they on one clock?"
_OTHER_FRAME = (
    "its frame_id is not '{}', as in training. If the two names mean one frame, list them under "
    "`same_frames` in the task, and train again"
)
_CROWD = f"more than {MOST_PEOPLE} people are present"

# The input, the person, the stamp, the columns, their values, and the TF frame that they are in.
Sample = tuple[Source, str, int, Columns, Any, str]


class Framer:
    """Turns messages into each person's frames and episodes. It never reads a clock.

    A relative topic of the task lies in `namespace`.
    """

    def __init__(self, spec: SensingSpec, layout: Layout, namespace: str = "") -> None:
        if layout.input_names != tuple(each.name for each in spec.inputs):
            raise QmindError("The model's inputs are not those of its task. Train it again.")
        self._sources = {each.name: Source(i, spec, layout) for i, each in enumerate(spec.inputs)}
        self._patterns = [
            (absolute(source.spec.topic, namespace), source)
            for source in self._sources.values()
            if source.spec.topic
        ]
        self._routes: dict[str, list[tuple[Source, str]]] = {}
        self._tf = TfSampler(spec.inputs) if any(each.tf for each in spec.inputs) else None
        self._feeds, self._matches = Feeds(spec.inputs, namespace), Matches(spec.inputs)
        delay_ns = round(layout.max_delay * SECOND)
        hold = min(each.timeout or 0 for each in spec.inputs if spec.leads(each))
        self._timing = Timing(
            hold_ns=round(hold * SECOND) if hold > spec.episode_gap else 0,
            period_ns=SECOND / layout.rate,
            gap_ns=round(spec.episode_gap * SECOND),
            delay_ns=delay_ns,
            backlog_ns=max(_LEAST_BACKLOG_NS, 2 * delay_ns),
        )
        self._clock = SteadyClock()
        self._timeline: Timeline[Source, Sample] = Timeline(
            max(LEAST_JUMP_NS, delay_ns), lambda source: source.drops.update([_OUT_OF_ORDER])
        )
        self._numbers = itertools.count(1)
        self._people: dict[str, PersonFramer] = {}
        self._shared = self._shared_buffers()
        self._sweep_ns = 0
        self._last_end: tuple[int, str] | None = None

    @property
    def people(self) -> list[str]:
        """Those who are in an episode now."""
        return [person for person, own in self._people.items() if own.is_in_episode]

    @property
    def topic_patterns(self) -> dict[str, str]:
        """The message type of each topic that is read. A name may hold {person}."""
        patterns = dict.fromkeys(self._feeds.patterns, ANY_TYPE)
        patterns |= {pattern: source.layout.message_type for pattern, source in self._patterns}
        patterns |= dict.fromkeys(self._matches.patterns, MATCH_TYPE)
        tf_types = [
            source.layout.message_type for source in self._sources.values() if source.spec.tf
        ]
        return patterns | dict.fromkeys(TF_TOPICS if tf_types else (), max(tf_types, default=""))

    def wanted_type(self, topic: str) -> str | None:
        """The message type to read on `topic`, or None if nothing is read from it."""
        fits = (t for p, t in self.topic_patterns.items() if person_in(topic, p) is not None)
        return max(fits, default=None)

    def push(self, topic: str, message: Any, received_ns: int) -> list[FrameEvent]:
        """Take a message, from rclpy or rosbags, and give the frames that it completes."""
        clock_ns = self._clock.read(received_ns)
        events: list[FrameEvent] = []
        if clock_ns > self._sweep_ns:
            self._sweep(clock_ns, events)
        if self._tf and topic in TF_TOPICS:
            samples = self._tf.push(message, topic != "/tf", received_ns)
            self._offer_tf(samples, received_ns, clock_ns, events)
            return self._deliver(events)
        if self._tf and self._feeds.patterns:
            transforms = self._feeds.read(topic, message, received_ns)
            samples = self._tf.add(transforms, False, received_ns)
            self._offer_tf(samples, received_ns, clock_ns, events)
        if self._matches.patterns:
            self._matches.push(topic, message)
        for source, owner in self._routes.get(topic) or self._route(topic):
            try:
                shares = source.split(message, owner)
            except UNREADABLE as error:
                shares = ()
                source.drop(error, clock_ns)
            for person, own, stamped in shares:
                try:
                    columns, values = source.read(own)
                except UNREADABLE as error:
                    source.drop(error, clock_ns)
                    continue
                if values:
                    stamp_ns, frame_id = source.stamper.read(stamped, person, received_ns)
                    if source.spec.skeleton:
                        values = own_skeleton(values, source.spec.skeleton, frame_id)
                    sample = source, person, stamp_ns, columns, values, frame_id
                    self._offer(sample, clock_ns, events)
        return self._deliver(events)

    def push_episode_end(self, message: Any, received_ns: int) -> list[FrameEvent]:
        """Take an EpisodeEnd message. Samples stamped before it still join the old episode."""
        clock_ns = self._clock.read(received_ns)
        stamp_ns, _ = stamp_of(message, received_ns)
        events: list[FrameEvent] = []
        if (stamp_ns, message.person) != self._last_end:
            for own in self._framers_of(message.person):
                own.end_at(stamp_ns, clock_ns, events)
        return self._deliver(events)

    def end_episode(self, stamp_ns: int, person: str = "") -> list[FrameEvent]:
        """End one person's episode, or everyone's, at once.

        An EpisodeEnd message with this stamp is then taken as the record of it, not as another.
        """
        self._last_end = stamp_ns, person
        events: list[FrameEvent] = []
        for own in self._framers_of(person):
            own.end(events)
        return self._deliver(events)

    def tick(self, now_ns: int) -> list[FrameEvent]:
        """Let time pass: stop waiting for late inputs, and end the episodes that fell silent."""
        events: list[FrameEvent] = []
        self._sweep(self._clock.read(now_ns), events)
        return self._deliver(events)

    def finish(self) -> list[FrameEvent]:
        """End every episode, as at the end of a bag."""
        events: list[FrameEvent] = []
        self._end_all(events)
        return self._deliver(events)

    def health(self, now_ns: int) -> list[InputHealth]:
        clock_ns = self._clock.read(now_ns)
        report = []
        for source in self._sources.values():
            health = source.health(clock_ns)
            if self._tf and source.spec.tf and health.silent:
                health = dataclasses.replace(health, hint=self._tf.why_silent(source.spec))
            report.append(health)
        return report

    def _deliver(self, events: list[FrameEvent]) -> list[FrameEvent]:
        """All events pass through here once, on their way out."""
        return events

    def _end_all(self, events: list[FrameEvent]) -> None:
        for own in self._people.values():
            own.end(events)
        self._people.clear()
        self._shared = self._shared_buffers()

    def _route(self, topic: str) -> list[tuple[Source, str]]:
        matches = ((s, person_in(topic, pattern)) for pattern, s in self._patterns)
        routes = [(source, person) for source, person in matches if person is not None]
        # People's topics are not remembered, or the table would grow with every visitor.
        if routes and not any(person for _, person in routes):
            self._routes[topic] = routes
        return routes

    def _offer_tf(
        self, samples: list[TfSample], received_ns: int, clock_ns: int, events: list[FrameEvent]
    ) -> None:
        for spec, person, stamp_ns, row, frame_id in samples:
            stamp_ns = stamp_ns if spec.use_header_stamp else received_ns
            self._offer(
                (self._sources[spec.name], person, stamp_ns, None, row, frame_id), clock_ns, events
            )

    def _offer(self, sample: Sample, clock_ns: int, events: list[FrameEvent]) -> None:
        source, person, stamp_ns, columns, values, frame_id = sample
        if self._matches.patterns and (owner := self._matches.owner(source.name, person)) != person:
            frame_id = frame_id if source.spec.tf else frame_id.replace(person, owner)
            sample, person = (source, owner, stamp_ns, columns, values, frame_id), owner
        source.messages += 1
        source.arrivals.append(clock_ns)
        try:
            valid = hypot(*values) < LARGEST_VALUE
        except TypeError:
            valid = False
        if not source.knows_frame(frame_id, person):
            source.drops[_OTHER_FRAME.format(source.layout.frame_ids[0])] += 1
            sample = source, person, stamp_ns, columns, None, frame_id
        elif not valid:
            sample = source, person, stamp_ns, columns, source.mask_invalid(values), frame_id
        if self._timeline.admits(source, stamp_ns, clock_ns):
            self._store(sample, clock_ns, events)
        else:
            self._doubt(sample, clock_ns, events)

    def _doubt(self, sample: Sample, clock_ns: int, events: list[FrameEvent]) -> None:
        """Deal with a sample whose stamp is far out of line."""
        source, person, stamp_ns = sample[:3]
        own = self._people.get(person) if person else None
        if own and own.is_ahead(stamp_ns) and self._timeline.is_behind(source, stamp_ns):
            self._store(sample, clock_ns, events)  # one person's messages lag those of others
        elif self._timeline.hold(source, stamp_ns, sample) or not self.people:
            self._jump(clock_ns, events)

    def _jump(self, clock_ns: int, events: list[FrameEvent]) -> None:
        back, held = self._timeline.jump(clock_ns)
        if back:
            self._end_all(events)
        for sample in held:
            if self._timeline.admits(sample[0], sample[2], clock_ns):
                self._store(sample, clock_ns, events)
            else:
                sample[0].drops[_OUT_OF_ORDER] += 1

    def _store(self, sample: Sample, clock_ns: int, events: list[FrameEvent]) -> None:
        source, person, stamp_ns, columns, row, frame_id = sample
        if not source.leads:
            if not self._shared[source.index].add(stamp_ns, columns, row, frame_id):
                source.drops[_OUT_OF_ORDER] += 1
            for each in self._people.values():
                each.release(clock_ns, events)
            return
        own = self._people.get(person) or self._meet(person)
        if own is None:
            source.drops[_CROWD] += 1
            return
        own.expire(clock_ns, events, stamp_ns)
        buffer, late = own.buffers[source.index], own.is_late(stamp_ns + source.slack_ns)
        if own.is_on_another_clock(stamp_ns):
            source.drops[_OTHER_CLOCK] += 1
        elif buffer.add(stamp_ns, columns, row, frame_id):
            source.late += late
            own.advance(stamp_ns, source.slack_ns, clock_ns, events)
        else:
            source.drops[_OUT_OF_ORDER] += 1

    def _buffer(self, source: Source) -> SampleBuffer:
        return SampleBuffer(source, self._timing.backlog_ns + self._timing.delay_ns)

    def _shared_buffers(self) -> dict[int, SampleBuffer]:
        """Those of inputs that belong to no one, such as the robot's own joints among people."""
        sources = self._sources.values()
        return {s.index: self._buffer(s) for s in sources if not s.spec.is_personal}

    def _meet(self, person: str) -> PersonFramer | None:
        if len(self._people) == MOST_PEOPLE:
            return None
        buffers = [self._shared.get(s.index) or self._buffer(s) for s in self._sources.values()]
        own = self._people[person] = PersonFramer(person, buffers, self._timing, self._numbers)
        return own

    def _framers_of(self, person: str) -> list[PersonFramer]:
        return [own for name, own in self._people.items() if person in ("", name) or not name]

    def _sweep(self, clock_ns: int, events: list[FrameEvent]) -> None:
        self._sweep_ns = clock_ns + _SWEEP_NS
        for person, own in list(self._people.items()):
            own.expire(clock_ns, events)
            if own.has_left(clock_ns):
                del self._people[person]

"""One input while it runs: how it is read, how long its samples count, and its tallies."""

import math
from collections import Counter, deque
from dataclasses import dataclass

from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.layout import Layout
from qmind_ros.sensing.names import frame_names
from qmind_ros.sensing.readers import UnusableMessage, Values, make_reader
from qmind_ros.sensing.spec import SensingSpec
from qmind_ros.sensing.splitting import as_split, make_splitter
from qmind_ros.sensing.stamps import Stamper
from qmind_ros.sensing.targets.cues import cue_reader

LARGEST_VALUE = 1e30
TIMEOUT_PERIODS = 3
LEAST_TIMEOUT = 0.2
_OTHER_TYPE = "it lacks the fields that it had in training"
_SLACK_PERIODS = 0.1
_RATE_WINDOW = 50


@dataclass(frozen=True)
class InputHealth:
    """How an input is doing, for diagnostics and `qmind inspect`."""

    name: str
    origin: str  # the topic, or the two TF frames
    messages: int
    rate: float  # recent messages a second, over all people
    usual_rate: float  # in the training bags, for one person
    age: float | None  # seconds since the last message; None if there has been none
    silent: bool  # no message within the input's timeout
    invalid: int  # messages with NaN, infinity or a zero quaternion
    late: int  # messages that came after their frame had gone; later frames use them
    drops: dict[str, int]  # by cause
    hint: str = ""  # why a TF input is silent


def placing_input(sensing: SensingSpec, layout: Layout) -> str | None:
    """The first input that says where the person is."""
    pairs = zip(sensing.inputs, layout.inputs, strict=True)
    return next((s.name for s, own in pairs if sensing.leads(s) and own.position is not None), None)


class Source:
    def __init__(self, index: int, sensing: SensingSpec, layout: Layout) -> None:
        spec, own = sensing.inputs[index], layout.inputs[index]
        self.index = index
        self.spec = spec
        self.name = spec.name
        self.layout = own
        self.leads = sensing.leads(spec)
        # Where in its values the person's position starts, if this is the input that gives it.
        self.position = own.position if spec.name == placing_input(sensing, layout) else None
        aliases = (group for group in sensing.same_frames if not group.isdisjoint(own.frame_ids))
        self._frame_ids = set(own.frame_ids).union(*aliases)
        self.split, self.stamper = make_splitter(spec, own.joints), Stamper(spec.use_header_stamp)
        self.read = cue_reader(as_split(spec)) if spec.cue else make_reader(own)
        self.blank = (math.nan,) * len(own.features)
        period = max(own.period, own.slowest_period)
        timeout = spec.timeout or max(TIMEOUT_PERIODS * period, LEAST_TIMEOUT)
        self.timeout_ns = round(timeout * SECOND)
        # A stamp this close to a frame's time counts as that time, so jitter costs no period.
        self.slack_ns = round(_SLACK_PERIODS * min(own.period, 1 / layout.rate) * SECOND)
        self.arrivals: deque[int] = deque(maxlen=_RATE_WINDOW)
        self.messages = self.invalid = self.late = 0
        self.drops: Counter[str] = Counter()

    def knows_frame(self, frame_id: str, person: str) -> bool:
        known = self._frame_ids
        return frame_id in known or not known or not known.isdisjoint(frame_names(frame_id, person))

    def drop(self, error: Exception, clock_ns: int) -> None:
        """Count a message that could not be read."""
        self.messages += 1
        self.arrivals.append(clock_ns)
        self.drops[str(error) if isinstance(error, UnusableMessage) else _OTHER_TYPE] += 1

    def mask_invalid(self, values: Values) -> Values | None:
        """The values with NaN for each that is no measurement; None if that is all of them."""
        # rclpy gives a `byte` field as bytes.
        numbers = [v[0] if isinstance(v, bytes) else v for v in values]
        valid = [abs(number) < LARGEST_VALUE for number in numbers]
        self.invalid += not all(valid)
        if not any(valid):
            return None
        return [number if ok else math.nan for number, ok in zip(numbers, valid, strict=True)]

    def health(self, clock_ns: int) -> InputHealth:
        arrivals = self.arrivals
        age_ns = max(0, clock_ns - arrivals[-1]) if arrivals else None
        silent = age_ns is None or age_ns > self.timeout_ns
        span_ns = 0 if silent else arrivals[-1] - arrivals[0]
        return InputHealth(
            name=self.name,
            origin=self.spec.origin,
            messages=self.messages,
            rate=(len(arrivals) - 1) * SECOND / span_ns if span_ns > 0 else 0.0,
            usual_rate=1 / self.layout.period,
            age=None if age_ns is None else age_ns / SECOND,
            silent=silent,
            invalid=self.invalid,
            late=self.late,
            drops=dict(self.drops),
        )

"""What to show of each person, for rviz and the terminal alike.

A Board keeps `Belief` and `Decision` messages as they come, and does its work only when asked
for panels, so a fast belief costs a slow display little.
"""

import itertools
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from qmind_ros.decision.events import ASKING, COMMITTED, ENDED, STALE, UNFAMILIAR
from qmind_ros.messages.results import has_targets

MOST_PANELS = 32
HISTORY_SECONDS = 5.0
STALE_SECONDS = 1.0  # or three frames, if they take longer
LINGER_SECONDS = 1.5  # how long the last panel of an episode stays
DEFAULT_EPISODE_GAP = 5.0
NO_DECISION = "no decision"  # the state while beliefs come but decisions do not
_HISTORY_STEP = 0.099
_SETTLING_SECONDS = (
    0.3  # in which a panel follows its person, so that sensor noise does not shake it
)

Curve = Sequence[tuple[float, Sequence[float]]]  # seconds into the episode, and probabilities


@dataclass(frozen=True)
class Panel:
    slot: int  # the lowest number that was free when the person came
    person: str
    intents: Sequence[str]
    probabilities: Sequence[float]  # after the person's answers
    history: Curve  # oldest first
    coherence: float
    state: str
    detail: str  # the question asked or the action committed
    reason: str = ""
    missing_inputs: Sequence[str] = ()
    position: Sequence[float] | None = None
    position_frame: str = ""
    target_places: Sequence[
        Sequence[float]
    ] = ()  # of all intents but the last, in `position_frame`

    def shown_intents(self, most: int) -> list[int]:
        """The most probable intents, in the task's order so that bars do not swap places."""
        ranked = sorted(range(len(self.intents)), key=lambda z: -self.probabilities[z])
        return sorted(ranked[:most])

    @property
    def coherence_share(self) -> float:
        """Coherence over the most that it can be, which is one less than the intents."""
        return min(self.coherence / max(len(self.intents) - 1, 1), 1.0)


@dataclass
class _Display:
    slot: int
    belief: Any
    belief_ns: int
    decision: Any = None
    decision_ns: int = 0
    committed_action: str = ""
    period: float = 0.0
    position: Sequence[float] | None = None  # the last that was known
    position_frame: str = ""
    history: deque[tuple[float, Sequence[float]]] = field(default_factory=deque)

    @property
    def patience_ns(self) -> float:
        return max(STALE_SECONDS, 3 * self.period) * 1e9

    def follow_person(self, seconds: float) -> None:
        point, frame = self.belief.position, self.belief.header.frame_id
        if not (self.belief.has_position and math.isfinite(point.x + point.y + point.z)):
            return
        there = point.x, point.y, point.z
        here = self.position if self.position and frame == self.position_frame else there
        share = 1 - math.exp(-seconds / _SETTLING_SECONDS)
        self.position = [a + share * (b - a) for a, b in zip(here, there, strict=True)]
        self.position_frame = frame

    def follow_targets(self, intents: Sequence[str]) -> None:
        """Targets come and go, and each keeps its own history."""
        places = {name: place for place, name in enumerate(self.belief.intents)}
        self.history = deque(
            (then, [p[places[name]] if name in places else 0.0 for name in intents])
            for then, p in self.history
        )

    def current_decision(self) -> Any:
        """The newest decision, unless beliefs have gone on without it."""
        if self.decision is None or self.belief_ns - self.decision_ns > self.patience_ns:
            return None
        return self.decision

    def probabilities(self) -> Sequence[float]:
        decision = self.current_decision()
        fits = decision is not None and list(decision.intents) == list(self.belief.intents)
        return (decision if fits else self.belief).probabilities


class Board:
    def __init__(self, episode_gap: float = DEFAULT_EPISODE_GAP) -> None:
        """Someone of whom nothing is heard is shown as stale for `episode_gap` seconds."""
        self._episode_gap = episode_gap
        self._displays: dict[str, _Display] = {}

    def on_belief(self, belief: Any, now_ns: int) -> None:
        if not (_is_drawable(belief) and math.isfinite(belief.elapsed + belief.coherence)):
            return
        display = self._displays.get(belief.person)
        if display is None or not _continues(display.belief, belief):
            slot = display.slot if display else self._free_slot(now_ns)
            if slot is None:
                return
            display = self._displays[belief.person] = _Display(slot, belief, now_ns)
        if belief.intents != display.belief.intents:
            display.follow_targets(belief.intents)
        display.period = belief.elapsed - display.belief.elapsed or display.period
        display.belief, display.belief_ns = belief, now_ns
        since = belief.elapsed - display.history[-1][0] if display.history else math.inf
        if since >= _HISTORY_STEP:
            display.follow_person(since)
            display.history.append((belief.elapsed, display.probabilities()))
            while belief.elapsed - display.history[0][0] > HISTORY_SECONDS:
                display.history.popleft()

    def on_decision(self, decision: Any, now_ns: int) -> None:
        display = self._displays.get(decision.person)
        if display and display.belief.episode == decision.episode and _is_drawable(decision):
            display.decision, display.decision_ns = decision, now_ns
            if decision.state != ENDED:
                display.committed_action = decision.committed_action

    def panels(self, now_ns: int) -> list[Panel]:
        self._forget_those_who_left(now_ns)
        displays = sorted(self._displays.values(), key=lambda display: display.slot)
        return [_panel(display, now_ns) for display in displays]

    def clear(self) -> None:
        self._displays.clear()

    def _forget_those_who_left(self, now_ns: int) -> None:
        for person, display in list(self._displays.items()):
            stay_ns = LINGER_SECONDS * 1e9
            if not display.belief.episode_ended:
                stay_ns += max(self._episode_gap * 1e9, display.patience_ns)
            if abs(now_ns - display.belief_ns) > stay_ns:  # simulated time can also jump back
                del self._displays[person]

    def _free_slot(self, now_ns: int) -> int | None:
        self._forget_those_who_left(now_ns)
        taken = {display.slot for display in self._displays.values()}
        slot = next(slot for slot in itertools.count() if slot not in taken)
        return slot if slot < MOST_PANELS else None


def one_line(text: str, most: int) -> str:
    """Someone else's text, cut to `most` characters, with none that could steer a terminal."""
    line = "".join(c if c.isprintable() else " " for c in text[: most + 1])
    return line if len(line) <= most else f"{line[: most - 3]}..."


def _is_drawable(message: Any) -> bool:
    """Anyone can publish on our topics, as with `ros2 topic pub`."""
    probabilities = message.probabilities
    return 0 < len(probabilities) == len(message.intents) and all(
        0.0 <= p <= 1.001 for p in probabilities
    )


def _continues(before: Any, belief: Any) -> bool:
    same = before.intents == belief.intents or (has_targets(before) and has_targets(belief))
    return same and before.episode == belief.episode and before.elapsed <= belief.elapsed


def _panel(display: _Display, now_ns: int) -> Panel:
    belief = display.belief
    state, detail, reason = _status(display, now_ns)
    probabilities = tuple(display.probabilities())
    earlier = [entry for entry in display.history if entry[0] < belief.elapsed]
    points = [pose.position for pose in belief.target_poses] if has_targets(belief) else []
    places = [(point.x, point.y, point.z) for point in points]
    return Panel(
        slot=display.slot,
        person=belief.person,
        intents=belief.intents,
        probabilities=probabilities,
        history=[*earlier, (belief.elapsed, probabilities)],
        coherence=belief.coherence,
        state=state,
        detail=detail,
        reason=reason,
        missing_inputs=belief.missing_inputs,
        position=display.position,
        position_frame=belief.header.frame_id if places else display.position_frame,
        target_places=places,
    )


def _status(display: _Display, now_ns: int) -> tuple[str, str, str]:
    if display.belief.episode_ended:
        return ENDED, display.committed_action, ""
    if (silence_ns := abs(now_ns - display.belief_ns)) > display.patience_ns:
        return STALE, f"no belief for {silence_ns / 1e9:.0f} s", ""
    if (decision := display.current_decision()) is None:
        return NO_DECISION, "", ""
    faulty = ", ".join(fault.partition(": ")[0] for fault in display.belief.input_faults)
    detail = {ASKING: decision.question, COMMITTED: decision.committed_action, UNFAMILIAR: faulty}
    return decision.state, detail.get(decision.state, ""), decision.reason

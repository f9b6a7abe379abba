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

History = Sequence[tuple[float, Sequence[float]]]  # seconds into the episode, and probabilities


@dataclass(frozen=True)
class Panel:
    slot: int  # the lowest number that was free when the person came
    person: str
    intents: Sequence[str]
    probabilities: Sequence[float]  # after the person's answers
    history: History  # oldest first
    coherence: float
    state: str
    detail: str  # the question asked or the action committed
    reason: str = ""
    missing_inputs: Sequence[str] = ()
    position: Sequence[float] | None = None
    position_frame: str = ""

    def shown_intents(self, most: int) -> list[int]:
        """The most probable intents, in the task's order so that bars do not swap places."""
        ranked = sorted(range(len(self.intents)), key=lambda z: -self.probabilities[z])
        return sorted(ranked[:most])

    @property
    def coherence_share(self) -> float:
        """Coherence over the most that it can be, which is one less than the intents."""
        return min(self.coherence / max(len(self.intents) - 1, 1), 1.0)


@dataclass
class _Track:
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

    def current_decision(self) -> Any:
        """The newest decision, unless beliefs have gone on without it."""
        if self.decision is None or self.belief_ns - self.decision_ns > self.patience_ns:
            return None
        return self.decision

    def probabilities(self) -> Sequence[float]:
        decision = self.current_decision()
        fits = decision is not None and len(decision.probabilities) == len(self.belief.intents)
        return (decision if fits else self.belief).probabilities


class Board:
    def __init__(self, episode_gap: float = DEFAULT_EPISODE_GAP) -> None:
        """Someone of whom nothing is heard is shown as stale for `episode_gap` seconds."""
        self._episode_gap = episode_gap
        self._tracks: dict[str, _Track] = {}

    def on_belief(self, belief: Any, now_ns: int) -> None:
        if not (_is_drawable(belief) and math.isfinite(belief.elapsed + belief.coherence)):
            return
        track = self._tracks.get(belief.person)
        if track is None or not _continues(track.belief, belief):
            slot = track.slot if track else self._free_slot(now_ns)
            if slot is None:
                return
            track = self._tracks[belief.person] = _Track(slot, belief, now_ns)
        track.period = belief.elapsed - track.belief.elapsed or track.period
        track.belief, track.belief_ns = belief, now_ns
        since = belief.elapsed - track.history[-1][0] if track.history else math.inf
        if since >= _HISTORY_STEP:
            track.follow_person(since)
            track.history.append((belief.elapsed, track.probabilities()))
            while belief.elapsed - track.history[0][0] > HISTORY_SECONDS:
                track.history.popleft()

    def on_decision(self, decision: Any, now_ns: int) -> None:
        track = self._tracks.get(decision.person)
        if track and track.belief.episode == decision.episode and _is_drawable(decision):
            track.decision, track.decision_ns = decision, now_ns
            if decision.state != ENDED:
                track.committed_action = decision.committed_action

    def panels(self, now_ns: int) -> list[Panel]:
        self._forget_those_who_left(now_ns)
        tracks = sorted(self._tracks.values(), key=lambda track: track.slot)
        return [_panel(track, now_ns) for track in tracks]

    def clear(self) -> None:
        self._tracks.clear()

    def _forget_those_who_left(self, now_ns: int) -> None:
        for person, track in list(self._tracks.items()):
            stay_ns = LINGER_SECONDS * 1e9
            if not track.belief.episode_ended:
                stay_ns += max(self._episode_gap * 1e9, track.patience_ns)
            if abs(now_ns - track.belief_ns) > stay_ns:  # simulated time can also jump back
                del self._tracks[person]

    def _free_slot(self, now_ns: int) -> int | None:
        self._forget_those_who_left(now_ns)
        taken = {track.slot for track in self._tracks.values()}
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
    same = before.episode == belief.episode and before.intents == belief.intents
    return same and before.elapsed <= belief.elapsed


def _panel(track: _Track, now_ns: int) -> Panel:
    belief = track.belief
    state, detail, reason = _status(track, now_ns)
    probabilities = tuple(track.probabilities())
    earlier = [entry for entry in track.history if entry[0] < belief.elapsed]
    return Panel(
        slot=track.slot,
        person=belief.person,
        intents=belief.intents,
        probabilities=probabilities,
        history=[*earlier, (belief.elapsed, probabilities)],
        coherence=belief.coherence,
        state=state,
        detail=detail,
        reason=reason,
        missing_inputs=belief.missing_inputs,
        position=track.position,
        position_frame=track.position_frame,
    )


def _status(track: _Track, now_ns: int) -> tuple[str, str, str]:
    if track.belief.episode_ended:
        return ENDED, track.committed_action, ""
    if (silence_ns := abs(now_ns - track.belief_ns)) > track.patience_ns:
        return STALE, f"no belief for {silence_ns / 1e9:.0f} s", ""
    if (decision := track.current_decision()) is None:
        return NO_DECISION, "", ""
    faulty = ", ".join(fault.partition(": ")[0] for fault in track.belief.input_faults)
    detail = {ASKING: decision.question, COMMITTED: decision.committed_action, UNFAMILIAR: faulty}
    return decision.state, detail.get(decision.state, ""), decision.reason

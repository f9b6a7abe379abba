"""One person's episodes: the grid of frame times, and when each frame is let go."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan

from qmind_ros.sensing.frames import EpisodeEnd, Event, Frame
from qmind_ros.sensing.history import History
from qmind_ros.sensing.readers import Values


@dataclass(frozen=True, slots=True)
class Timing:
    period_ns: float
    gap_ns: int
    delay_ns: int  # the longest wait for an input, on the receive clock
    backlog_ns: int  # the same in stamps, for when the receive clock stands still


class Track:
    """`clock_ns` is always the receive clock; every other time is a stamp."""

    def __init__(
        self, person: str, histories: list[History], timing: Timing, numbers: Iterator[int]
    ) -> None:
        self.person = person
        self.histories = histories
        self.episode = 0  # 0 between episodes
        self.newest_ns = -1
        self.heard_clock_ns = 0
        self.emitted_ns = -1
        self._timing = timing
        self._numbers = numbers
        self._placed = next(
            (h for h in histories if h.source.leads and h.source.layout.position is not None), None
        )
        self._anchor_ns = self._next_ns = self._steps = 0
        self._floor_ns = -1  # no episode starts before this: it belongs to the one that ended
        self._waiting: deque[tuple[int, int]] = deque()  # a frame's time, and when it is due
        self._ending: tuple[int, int] | None = None  # likewise, for an announced end

    def expire(self, stamp_ns: int, clock_ns: int, events: list[Event]) -> None:
        """Let go of what time has settled, before a sample with this stamp is stored."""
        if not self.episode:
            return
        gap_ns, ending = self._timing.gap_ns, self._ending
        if (
            stamp_ns - self.newest_ns > gap_ns
            or clock_ns - self.heard_clock_ns > gap_ns
            or (ending and (stamp_ns >= ending[0] or clock_ns > ending[1]))
        ):
            self.end(events)
        elif self._waiting and self._waiting[0][1] < clock_ns:
            self.release(clock_ns, events)

    def advance(self, stamp_ns: int, slack_ns: int, clock_ns: int, events: list[Event]) -> None:
        """Move on to a sample that has just been stored."""
        self.heard_clock_ns = clock_ns
        if not self.episode:
            if stamp_ns < self._floor_ns:
                return
            self.episode, self.emitted_ns, self.newest_ns = next(self._numbers), -1, stamp_ns
            self._start_grid(stamp_ns)
        elif self.emitted_ns < 0 and self._floor_ns <= stamp_ns < self._anchor_ns:
            self._start_grid(stamp_ns)
        elif stamp_ns > self.newest_ns:
            self.newest_ns = stamp_ns
        timing = self._timing
        while self._next_ns <= self.newest_ns + slack_ns:
            self._waiting.append((self._next_ns, clock_ns + timing.delay_ns))
            self._steps += 1
            self._next_ns = self._anchor_ns + round(self._steps * timing.period_ns)
        if self._waiting:
            self.release(clock_ns, events)

    def release(self, clock_ns: int, events: list[Event]) -> None:
        """Emit the frames that every live input has reached, or that have waited long enough."""
        waiting = self._waiting
        while waiting:
            time_ns, due_ns = waiting[0]
            if due_ns >= clock_ns and self.newest_ns - time_ns < self._timing.backlog_ns:
                for history in self.histories:
                    if not history.has_reached(time_ns, self.emitted_ns < 0):
                        return
            waiting.popleft()
            self._emit(time_ns, events)

    def end_at(self, stamp_ns: int, clock_ns: int, events: list[Event]) -> None:
        """End the episode at a stamp that sensors, with their delay, may not have reached."""
        timing = self._timing
        if not self.episode or 0 <= self._anchor_ns - stamp_ns <= timing.gap_ns:
            return
        if 0 < stamp_ns - self.newest_ns <= timing.gap_ns:
            self._ending = stamp_ns, clock_ns + timing.delay_ns
        else:
            self.end(events)

    def end(self, events: list[Event]) -> None:
        if not self.episode:
            return
        while self._waiting:
            self._emit(self._waiting.popleft()[0], events)
        if self.emitted_ns >= 0:
            events.append(EpisodeEnd(self.emitted_ns, self.person, self.episode))
        self._floor_ns = max(self.newest_ns, self.emitted_ns) + 1
        self.episode, self._ending = 0, None

    def _start_grid(self, stamp_ns: int) -> None:
        self._anchor_ns = self._next_ns = stamp_ns
        self._steps = 0
        self._waiting.clear()

    def _emit(self, time_ns: int, events: list[Event]) -> None:
        row: list[float] = []
        missing: tuple[str, ...] = ()
        foreign: tuple[tuple[str, str], ...] = ()
        present, position, frame_id = False, None, ""
        for history in self.histories:
            source = history.source
            live, values = history.at(time_ns)
            present = present or (live and source.leads)
            if values is None:
                row += source.blank
                missing += (source.name,)
                if live and not source.knows_frame(history.frame_id, self.person):
                    foreign += ((source.name, history.frame_id),)
                continue
            row += values
            if history is self._placed:
                position = _position(values, source.layout.position)
                frame_id = history.frame_id if position else ""
        if present:
            self.emitted_ns = time_ns
            where = position, frame_id, foreign
            events.append(Frame(time_ns, self.person, self.episode, row, missing, *where))


def _position(values: Values, first: int | None) -> tuple[float, float, float] | None:
    if first is None:
        return None
    x, y, z = values[first], values[first + 1], values[first + 2]
    return None if isnan(x + y + z) else (x, y, z)

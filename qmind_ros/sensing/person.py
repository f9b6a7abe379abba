"""One person's episodes: the grid of frame times, and when each frame is let go."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isnan

from qmind_ros.sensing.buffer import SampleBuffer
from qmind_ros.sensing.frames import EpisodeEnd, Frame, FrameEvent
from qmind_ros.sensing.readers import Values


@dataclass(frozen=True, slots=True)
class Timing:
    hold_ns: int  # for which frames go on after a sample, if all inputs publish only on change
    period_ns: float
    gap_ns: int
    delay_ns: int  # the longest wait for an input, on the receive clock
    backlog_ns: int  # the same in stamps, for when the receive clock stands still

    @property
    def silence_ns(self) -> int:
        """That ends an episode."""
        return self.hold_ns or self.gap_ns


@dataclass(slots=True)
class _Grid:
    """The frame times of one episode."""

    episode: int
    earliest_ns: int  # what came before this belongs to the last episode
    anchor_ns: int
    steps: int = 0  # frames that have been queued
    emitted_ns: int = -1  # the last frame that has gone
    waiting: deque[tuple[int, int]] = field(default_factory=deque)  # a time, and when it is due
    ending: tuple[int, int] | None = None  # likewise, for an announced end


class PersonFramer:
    """`clock_ns` is always the receive clock; every other time is a stamp."""

    def __init__(
        self, person: str, buffers: list[SampleBuffer], timing: Timing, episodes: Iterator[int]
    ) -> None:
        self.buffers = buffers
        self._person, self._timing, self._episodes = person, timing, episodes
        self._grid: _Grid | None = None  # between episodes
        self._newest_ns = -1  # between episodes, the last time that belongs to the one that ended
        self._heard_clock_ns = 0

    @property
    def is_in_episode(self) -> bool:
        return self._grid is not None

    def is_ahead(self, stamp_ns: int) -> bool:
        return stamp_ns > self._newest_ns

    def is_late(self, stamp_ns: int) -> bool:
        """Whether a frame after this time has gone."""
        return stamp_ns < (self._grid.emitted_ns if self._grid else self._newest_ns)

    def is_on_another_clock(self, stamp_ns: int) -> bool:
        return self.is_in_episode and stamp_ns < self._newest_ns - self._timing.backlog_ns

    def has_left(self, clock_ns: int) -> bool:
        return clock_ns - self._heard_clock_ns > self._timing.silence_ns

    def expire(self, clock_ns: int, events: list[FrameEvent], stamp_ns: int | None = None) -> None:
        """Let go of what time has settled, before any sample with this stamp is stored."""
        if (grid := self._grid) is None:
            return
        if self._timing.hold_ns:
            self._coast(grid, clock_ns, stamp_ns, events)
        stamp_ns = self._newest_ns if stamp_ns is None else stamp_ns
        if (
            stamp_ns - self._newest_ns > self._timing.silence_ns
            or self.has_left(clock_ns)
            or (grid.ending and (stamp_ns >= grid.ending[0] or clock_ns > grid.ending[1]))
        ):
            self.end(events)
        elif grid.waiting and grid.waiting[0][1] < clock_ns:
            self.release(clock_ns, events)

    def advance(
        self, stamp_ns: int, slack_ns: int, clock_ns: int, events: list[FrameEvent]
    ) -> None:
        """Move on to a sample that has just been stored."""
        self._heard_clock_ns = clock_ns
        if (grid := self._grid) is None:
            if stamp_ns <= self._newest_ns:
                return
            grid = self._grid = _Grid(next(self._episodes), self._newest_ns + 1, stamp_ns)
        elif grid.emitted_ns < 0 and grid.earliest_ns <= stamp_ns < grid.anchor_ns:
            grid = self._grid = _Grid(grid.episode, grid.earliest_ns, stamp_ns, ending=grid.ending)
        self._newest_ns, timing = max(self._newest_ns, stamp_ns), self._timing
        reached_ns = self._newest_ns + slack_ns
        while (time_ns := grid.anchor_ns + round(grid.steps * timing.period_ns)) <= reached_ns:
            grid.waiting.append((time_ns, clock_ns + timing.delay_ns))
            grid.steps += 1
        self.release(clock_ns, events)

    def release(self, clock_ns: int, events: list[FrameEvent]) -> None:
        """Emit the frames that every live input has reached, or that have waited long enough."""
        while (grid := self._grid) and grid.waiting:
            time_ns, due_ns = grid.waiting[0]
            if due_ns >= clock_ns and self._newest_ns - time_ns < self._timing.backlog_ns:
                for buffer in self.buffers:
                    if not buffer.has_reached(time_ns, grid.emitted_ns < 0):
                        return
            self._emit(grid, events)

    def end_at(self, stamp_ns: int, clock_ns: int, events: list[FrameEvent]) -> None:
        """End the episode at a stamp that sensors, with their delay, may not have reached."""
        grid, timing = self._grid, self._timing
        if grid is None or 0 <= grid.anchor_ns - stamp_ns <= timing.gap_ns:
            return
        if 0 < stamp_ns - self._newest_ns <= timing.silence_ns:
            grid.ending = stamp_ns, clock_ns + timing.delay_ns
        else:
            self.end(events)

    def end(self, events: list[FrameEvent]) -> None:
        if (grid := self._grid) is None:
            return
        while grid.waiting:
            self._emit(grid, events)
        if grid.emitted_ns >= 0:
            events.append(EpisodeEnd(grid.emitted_ns, self._person, grid.episode))
        self._grid, self._newest_ns = None, max(self._newest_ns, grid.emitted_ns)

    def _coast(
        self, grid: _Grid, clock_ns: int, stamp_ns: int | None, events: list[FrameEvent]
    ) -> None:
        """Emit the frames of a value that is held, up to the next sample or as time passes."""
        timing = self._timing
        passed_ns = self._newest_ns + clock_ns - self._heard_clock_ns - timing.delay_ns
        passed_ns += timing.delay_ns * self.has_left(clock_ns)
        ends = passed_ns if stamp_ns is None else stamp_ns - 1, self._newest_ns + timing.hold_ns
        until_ns = min(*ends, grid.ending[0] if grid.ending else ends[0])
        while (time_ns := grid.anchor_ns + round(grid.steps * timing.period_ns)) <= until_ns:
            grid.waiting.append((time_ns, clock_ns))
            grid.steps += 1
            while grid.waiting:
                self._emit(grid, events)

    def _emit(self, grid: _Grid, events: list[FrameEvent]) -> None:
        time_ns, _ = grid.waiting.popleft()
        row: list[float] = []
        missing: tuple[str, ...] = ()
        foreign: tuple[tuple[str, str], ...] = ()
        present, position, frame_id = False, None, ""
        for buffer in self.buffers:
            source = buffer.source
            live, values = buffer.at(time_ns)
            present = present or (live and source.leads)
            row += source.blank if values is None else values
            if values is None:
                missing += (source.name,)
                if live and not source.knows_frame(buffer.frame_id, self._person):
                    foreign += ((source.name, buffer.frame_id),)
            elif source.position is not None:
                position = _position(values, source.position)
                frame_id = buffer.frame_id if position else ""
        if present:
            grid.emitted_ns = time_ns
            where = position, frame_id, foreign
            events.append(Frame(time_ns, self._person, grid.episode, row, missing, *where))


def _position(values: Values, first: int) -> tuple[float, float, float] | None:
    x, y, z = values[first], values[first + 1], values[first + 2]
    return None if isnan(x + y + z) else (x, y, z)

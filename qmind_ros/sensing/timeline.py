"""Telling a jump in time, as when a bag loops, from one stray message."""

from collections.abc import Callable, Hashable

from qmind_ros.sensing.frames import SECOND

LEAST_JUMP_NS = SECOND // 2
MESSAGES_TO_CONFIRM = 3
_MESSAGES_TO_DISMISS = 2
_MOST_HELD = 4096


class Timeline[Key: Hashable, Held]:
    """Holds back samples whose stamps are far out of line, until more of them show a jump.

    Out of line is well behind the input's newest stamp or, after a jump back, far ahead again:
    that is a straggler from before the jump.
    """

    def __init__(self, least_jump_ns: int, drop: Callable[[Key], None]) -> None:
        self._least_jump_ns = least_jump_ns
        self._drop = drop
        self._newest: dict[Key, int] = {}
        self._front_ns = self._front_clock_ns = 0  # the newest stamp of all, and when it came
        self._left_ns = 0  # the newest stamp before the last jump back
        self._held: list[tuple[Key, int, Held]] = []
        self._streaks: dict[Key, int] = {}  # samples in a row out of line (+) or in line (-)

    def admits(self, key: Key, stamp_ns: int, clock_ns: int) -> bool:
        """Whether the stamp is in line. If not, hand the sample to `hold`."""
        newest_ns = self._newest.get(key, 0)
        if stamp_ns < newest_ns - self._least_jump_ns:
            return False
        if stamp_ns > self._front_ns:
            if self._front_ns < self._left_ns:
                waited_ns = clock_ns - self._front_clock_ns
                if stamp_ns - self._front_ns > waited_ns + self._least_jump_ns:
                    return False
            self._front_ns, self._front_clock_ns = stamp_ns, clock_ns
        if stamp_ns > newest_ns:
            self._newest[key] = stamp_ns
        if self._streaks and key in self._streaks:
            self._note_in_line(key)
        return True

    def is_behind(self, key: Key, stamp_ns: int) -> bool:
        return stamp_ns < self._newest.get(key, 0)

    def hold(self, key: Key, stamp_ns: int, sample: Held) -> bool:
        """Keep a sample that was not admitted. True if it confirms a jump."""
        if len(self._held) == _MOST_HELD:
            self._drop(self._held.pop(0)[0])
        self._held.append((key, stamp_ns, sample))
        self._streaks[key] = max(self._streaks.get(key, 0), 0) + 1
        return self._streaks[key] >= MESSAGES_TO_CONFIRM

    def jump(self, clock_ns: int) -> tuple[bool, list[Held]]:
        """Move to the time of the held samples. Gives whether that is back, and the samples."""
        held, self._held, self._streaks = self._held, [], {}
        key = held[-1][0]
        stamps = sorted(stamp_ns for each, stamp_ns, _ in held if each == key)
        middle_ns = stamps[len(stamps) // 2]
        back = middle_ns < self._front_ns
        if back:
            self._left_ns = self._front_ns
            self._newest.clear()
        self._front_ns, self._front_clock_ns = middle_ns, clock_ns
        return back, [sample for _, _, sample in held]

    def _note_in_line(self, key: Key) -> None:
        self._streaks[key] = min(self._streaks[key], 0) - 1
        if self._streaks[key] == -_MESSAGES_TO_DISMISS:
            del self._streaks[key]
            for each, _, _ in self._held:
                if each == key:
                    self._drop(key)
            self._held = [held for held in self._held if held[0] != key]


class SteadyClock:
    """The receive clock without its jumps back, or its leap from zero when /clock starts."""

    def __init__(self) -> None:
        self._last_ns = self._offset_ns = 0

    def read(self, now_ns: int) -> int:
        last_ns, self._last_ns = self._last_ns, now_ns
        if now_ns < last_ns - LEAST_JUMP_NS or (not last_ns and now_ns > LEAST_JUMP_NS):
            self._offset_ns += last_ns - now_ns
        return now_ns + self._offset_ns

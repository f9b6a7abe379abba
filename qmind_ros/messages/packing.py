"""`Belief` and `Decision` straight to CDR bytes, for there is one of each for every frame.

From frame to frame their text stays the same, so it is laid out once, and a frame costs one
`struct.pack`. The tests hold the result to that of the generated message classes.
"""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import Decision

_LITTLE_ENDIAN_CDR = b"\x00\x01\x00\x00"
# Those of people who left stay until they are pushed out, so a large cache grows for hours.
_MOST_BELIEF_LAYOUTS = 1024
_MOST_DECISION_LAYOUTS = 512
_NOWHERE = (0.0, 0.0, 0.0)


class _Layout:
    """Runs of numbers that change, with the fixed bytes before each run and after the last."""

    def __init__(self) -> None:
        self._fixed = [_LITTLE_ENDIAN_CDR]
        self._runs: list[str] = []
        self._size = 0  # after the four bytes above, from where CDR counts its alignment

    def numbers(self, code: str, count: int = 1) -> None:
        width = struct.calcsize(code)
        self._add(bytes(-self._size % width))
        self._size += width * count
        self._runs.append(f"{count}{code}")
        self._fixed.append(b"")

    def length(self, count: int) -> None:
        self._add(bytes(-self._size % 4) + struct.pack("<I", count))

    def text(self, *texts: str) -> None:
        for text in texts:
            content = text.encode() + b"\0"
            self.length(len(content))
            self._add(content)

    def texts(self, texts: Sequence[str]) -> None:
        self.length(len(texts))
        self.text(*texts)

    def finish(self) -> tuple[Callable[..., bytes], list[bytes]]:
        """The function that packs fixed parts and runs in turn, and the fixed parts."""
        parts = zip(self._fixed, [*self._runs, ""], strict=True)
        codes = "".join(f"{len(fixed)}s{run}" for fixed, run in parts)
        return struct.Struct(f"<{codes}").pack, self._fixed

    def _add(self, content: bytes) -> None:
        self._fixed[-1] += content
        self._size += len(content)


@lru_cache(_MOST_BELIEF_LAYOUTS)
def _belief_layout(
    frame: str, person: str, intents: tuple[str, ...], missing: tuple[str, ...]
) -> tuple[Callable[..., bytes], list[bytes]]:
    layout = _Layout()
    layout.numbers("i", 2)
    layout.text(frame, person)
    layout.numbers("I")
    layout.numbers("d")
    layout.texts(intents)
    layout.length(len(intents))
    layout.numbers("d", len(intents) + 2)
    layout.texts(missing)
    layout.numbers("?", 2)
    layout.numbers("d", 3)
    return layout.finish()


def pack_belief(estimate: Estimate, intents: tuple[str, ...]) -> bytes:
    stamp_ns, person, episode, elapsed, probs, coherence, entropy, missing, ended, at, frame = (
        estimate
    )
    pack, fixed = _belief_layout(frame, person, intents, missing)
    return pack(
        fixed[0], *divmod(stamp_ns, 1_000_000_000),
        fixed[1], episode,
        fixed[2], elapsed,
        fixed[3], *probs, coherence, entropy,
        fixed[4], ended, at is not None,
        fixed[5], *(at or _NOWHERE),
        fixed[6],
    )  # fmt: skip


@lru_cache(_MOST_DECISION_LAYOUTS)
def _decision_layout(
    person: str, action: str, actions: tuple[str, ...], intents: tuple[str, ...], *standing: str
) -> tuple[Callable[..., bytes], list[bytes]]:
    layout = _Layout()
    layout.numbers("i", 2)
    layout.text("", person)
    layout.numbers("I")
    layout.text(action)
    for names in (actions, intents):
        layout.texts(names)
        layout.length(len(names))
        layout.numbers("d", len(names))
    layout.text(*standing)
    return layout.finish()


def pack_decision(decision: Decision) -> bytes:
    stamp_ns, person, episode, action, actions, costs, intents, probs, *standing = decision
    pack, fixed = _decision_layout(person, action, tuple(actions), tuple(intents), *standing)
    return pack(
        fixed[0], *divmod(stamp_ns, 1_000_000_000),
        fixed[1], episode,
        fixed[2], *costs,
        fixed[3], *probs,
        fixed[4],
    )  # fmt: skip

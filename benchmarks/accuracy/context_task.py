"""A simulated task in which the previous frame changes what the next one means, and its oracle.

A person means one of three things. Two features show a hand, which points at the intent through
noise, and the third shows the gaze. In the context task, a look away turns the next frame's hand
by a third of a circle, towards the neighbouring intent. In the control it does nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

INTENTS, FEATURES, FRAMES = 3, 3, 8
REACH = 1.0  # of the hand's mean from the centre, in units of its noise
_ANGLES = 2 * np.pi * np.arange(INTENTS) / INTENTS
_HANDS = REACH * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class ContextTask:
    context: bool

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        intents, frames = rng.integers(INTENTS, size=count), rng.normal(size=(count, FRAMES, 3))
        frames[..., 2] = 0.3 * frames[..., 2] + rng.choice([-1.0, 1.0], size=(count, FRAMES))
        frames[..., :2] += self._hands(frames)[np.arange(count), :, intents]
        return frames, intents

    def oracle(self, frames: np.ndarray) -> np.ndarray:
        """(N, T, intents) the exact posterior after each frame."""
        misses = frames[:, :, None, :2] - self._hands(frames)
        return softmax(np.cumsum(-0.5 * (misses**2).sum(axis=-1), axis=1), axis=-1)

    def _hands(self, frames: np.ndarray) -> np.ndarray:
        """(N, T, intents, 2) where the hand would be on average."""
        turned = np.pad(frames[:, :-1, 2] > 0, ((0, 0), (1, 0))) & self.context
        return _HANDS[(np.arange(INTENTS) + turned[..., None]) % INTENTS]


def decision_cost(probs: np.ndarray, intents: np.ndarray, ask: float = 0.2) -> float:
    """A wrong guess costs 1, and frames weigh in proportion to their time."""
    paid = np.where(1 - probs.max(axis=-1) > ask, ask, probs.argmax(axis=-1) != intents[:, None])
    return float(np.average(paid.mean(axis=0), weights=np.arange(1, probs.shape[1] + 1)))

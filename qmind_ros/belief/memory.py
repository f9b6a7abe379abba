"""What the robot has been told on the job, and the correction to a belief that follows from it.

It is a kernel logistic regression around the trained belief p: q ∝ p · exp(Σ_j k(x, x_j) α_j),
where the x_j are frames of episodes whose intent became known. Far from all of them, q is p.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from qmind_ros.belief.kernels.neighbours import LEAST_SQUARE
from qmind_ros.belief.threads import on_one_thread

LESSON_FRAMES = 6
MOST_ROWS = 900  # the fit's time grows with their cube
RIVALS = 3  # among targets, a lesson and a correction concern only the likeliest few

AMPLITUDE, NARROWNESS = 12.0, 7.5
BELIEF_SHARE = 0.2  # of two frames' likeness is that of the trained beliefs at them
STRANGER_SHARE = 0.3  # how much a lesson counts for other people
FALSE_REPORTS = 0.2  # the share that is allowed for, so that one false report does little
_CURVATURE, _STEPS = 0.4, 6


class Lesson(NamedTuple):
    """A few frames of one occasion. The options are the intents, or each frame's rival targets."""

    person: str
    keys: np.ndarray  # (frames, 1, D), or among targets (frames, options, D)
    probs: np.ndarray  # (frames, options): the trained belief
    possible: np.ndarray  # (frames, options) bool: what the person may have meant
    weight: float = 1.0


class Recalled(NamedTuple):
    probs: np.ndarray
    distance: float  # as the examples measure it, to the nearest frame taught as the leader


class Memory:
    """It is fitted when it is made, and never changes. Past MOST_ROWS, the first lessons go."""

    def __init__(self, lessons: Iterable[Lesson] = ()) -> None:
        self.lessons = tuple(lessons)
        if not self.lessons:
            return
        rows_each = self.lessons[0].keys[..., 0].size
        self.lessons = self.lessons[-(MOST_ROWS // rows_each) :]
        people, keys, probs, possible, weight = zip(*self.lessons, strict=True)
        self._codes = {person: code for code, person in enumerate(dict.fromkeys(people))}
        self._owners = np.repeat([self._codes[person] for person in people], rows_each)
        self._points = _points(np.concatenate(keys), np.concatenate(probs))
        with on_one_thread():
            self._fit(np.concatenate(probs), np.concatenate(possible), np.repeat(weight, rows_each))

    def recall(self, person: str, keys: np.ndarray, probs: np.ndarray) -> Recalled:
        """Correct one frame's belief. Its arrays are shaped as one frame of a lesson's."""
        if not self.lessons:
            return Recalled(probs, np.inf)
        is_own = self._owners == self._codes.get(person, -1)
        likeness = _kernel(_points(keys[None], probs[None]), self._points, is_own)
        logits = (likeness @ self._weights).ravel()
        corrected = probs * np.exp(logits - logits.max(), dtype=float)
        corrected /= corrected.sum()
        if len(keys) > 1:
            return Recalled(corrected, np.inf)
        taught = self._points[self._taught == corrected.argmax(), : keys.shape[1]]
        cosine = float((taught @ keys[0]).max(initial=-1.0)) / (1 - BELIEF_SHARE) ** 0.5
        return Recalled(corrected, np.log(max(2 - 2 * cosine, 0.0) + LEAST_SQUARE))

    def _fit(self, probs: np.ndarray, possible: np.ndarray, shares: np.ndarray) -> None:
        """Newton's steps with a fixed curvature, so that one factorisation serves them all."""
        kernel = _kernel(self._points, self._points, self._owners[:, None] == self._owners)
        curvature = _CURVATURE * kernel
        curvature.flat[:: len(kernel) + 1] += 1
        factor = cho_factor(curvature.T, overwrite_a=True, check_finite=False)
        chances = (1 - FALSE_REPORTS) * possible + FALSE_REPORTS / probs.shape[1]
        weights = np.zeros((len(kernel), probs.size // len(kernel)), np.float32)
        for _ in range(_STEPS):
            logits = (kernel @ weights).reshape(probs.shape)
            belief = _normalised(probs * np.exp(logits - logits.max(axis=1, keepdims=True)))
            residuals = (_normalised(belief * chances) - belief).reshape(weights.shape)
            residuals *= shares[:, None]
            weights += cho_solve(factor, np.float32(residuals - weights), check_finite=False)
        self._weights = weights
        self._taught = np.where(possible.sum(axis=1) == 1, possible.argmax(axis=1), -1)


def lesson_frames(count: int) -> np.ndarray:
    """Which of an occasion's frames to keep: more of the later ones, where the intent shows."""
    return (((np.arange(LESSON_FRAMES) + 0.5) / LESSON_FRAMES) ** 0.6 * count).astype(int)


def _points(keys: np.ndarray, probs: np.ndarray) -> np.ndarray:
    """A unit vector for each frame, or for each rival target of each frame."""
    is_shared = keys.shape[1] > 1
    beliefs = np.stack([probs, np.maximum(1 - probs, 0)], axis=2) if is_shared else probs[:, None]
    parts = (1 - BELIEF_SHARE) ** 0.5 * keys, np.sqrt(BELIEF_SHARE * beliefs)
    return np.concatenate(parts, axis=2, dtype=np.float32).reshape(keys[..., 0].size, -1)


def _kernel(first: np.ndarray, second: np.ndarray, is_same_person: np.ndarray) -> np.ndarray:
    likeness = first @ second.T
    likeness -= 1
    likeness *= NARROWNESS
    np.exp(likeness, out=likeness)
    likeness *= AMPLITUDE
    np.multiply(likeness, STRANGER_SHARE, out=likeness, where=~is_same_person)
    return likeness


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)

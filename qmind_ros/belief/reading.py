"""Running an `Ensemble`: over whole episodes, or one frame at a time, on the same kernels."""

from collections.abc import Iterator, Sequence

import numpy as np

from qmind_ros.belief.encoding import Encoding, chunks
from qmind_ros.belief.ensemble import Calibration, Ensemble, Trace
from qmind_ros.belief.filtering import Filters
from qmind_ros.belief.kernels.calibration import calibrate_frames, measure_entropy
from qmind_ros.belief.kernels.jit import bound, compiled
from qmind_ros.belief.sequences import bounds_of, first_frames

Reading = tuple[list[float], float, float]  # probabilities, coherence and entropy


def calibrate(calibration: Calibration, probs: np.ndarray) -> np.ndarray:
    out = np.empty(probs.shape)
    compiled(calibrate_frames)(*calibration, np.ascontiguousarray(probs), out)
    return out


def trace_episodes(ensemble: Ensemble, episodes: Sequence[np.ndarray]) -> list[Trace]:
    if not episodes:
        return []
    bounds = bounds_of([len(episode) for episode in episodes])
    values, fresh = np.concatenate(episodes, dtype=float), first_frames(bounds)
    reader = Reader(ensemble, filters := Filters(ensemble.members))
    probs, coherence = np.empty((len(values), filters.outcomes)), np.empty(len(values))
    for rows in chunks(len(values)):
        probs[rows], coherence[rows] = reader.trace(np.ascontiguousarray(values[rows]), fresh[rows])
    return split_traces(Trace(probs, coherence), bounds)


def split_traces(whole: Trace, bounds: np.ndarray) -> list[Trace]:
    return [
        Trace(*parts) for parts in zip(*(np.split(a, bounds[1:-1]) for a in whole), strict=True)
    ]


class Reader:
    """One person's belief. Making one loads the kernels, so that no frame waits for them."""

    def __init__(self, ensemble: Ensemble, filters: Filters) -> None:
        self._encoding, self._running = Encoding(ensemble.encoder), filters.start()
        self._calibration = ensemble.calibration
        values = np.zeros((1, len(ensemble.encoder.value_mean)))
        features = np.zeros((1, ensemble.encoder.width))
        born, probs = np.zeros((2, 1, filters.outcomes))
        self.values, self._probs = values[0], probs[0]
        self._fresh, self._coherence, self._entropy = np.zeros(1, bool), np.zeros(1), np.zeros(1)
        self._steps = (
            self._encoding.stepper(values, self._fresh, features),
            self._running.stepper(features, self._fresh, born, self._coherence),
            bound(calibrate_frames, 0, *ensemble.calibration, born, probs),
            bound(measure_entropy, 0, probs, self._entropy),
        )

    def update(self, values: Sequence[float], fresh: bool) -> Reading:
        """Take in a frame, which if `fresh` starts an episode."""
        self.values[...] = values
        self._fresh[0] = fresh
        for step in self._steps:
            step()
        return self._probs.tolist(), self._coherence.item(), self._entropy.item()

    def update_all(self, frames: list[Sequence[float]], fresh: bool) -> Iterator[Reading]:
        """`update` for successive frames, of which only the first may start an episode."""
        starts, entropy = np.zeros(len(frames), bool), np.empty(len(frames))
        starts[0], self.values[...] = fresh, frames[-1]
        probs, coherence = self.trace(np.array(frames, float), starts)
        compiled(measure_entropy)(probs, entropy)
        return zip(probs.tolist(), coherence.tolist(), entropy.tolist(), strict=True)

    def trace(self, values: np.ndarray, fresh: np.ndarray) -> Trace:
        born, coherence = self._running.advance(self._encoding.advance(values, fresh), fresh)
        return Trace(calibrate(self._calibration, born), coherence)

"""Running an `Ensemble`: over whole episodes, or one frame at a time, on the same kernels."""

from collections.abc import Sequence

import numpy as np

from qmind_ros.belief.encoding import Encoding, chunks
from qmind_ros.belief.ensemble import Calibration, Ensemble, Trace
from qmind_ros.belief.filtering import Filters
from qmind_ros.belief.kernels.calibration import calibrate_frames
from qmind_ros.belief.kernels.jit import bound, compiled
from qmind_ros.belief.sequences import bounds_of, first_frames


def calibrate(calibration: Calibration, probs: np.ndarray) -> np.ndarray:
    out = np.empty(probs.shape)
    compiled(calibrate_frames)(*calibration, np.ascontiguousarray(probs), out)
    return out


def trace_episodes(ensemble: Ensemble, episodes: Sequence[np.ndarray]) -> list[Trace]:
    if not episodes:
        return []
    bounds = bounds_of([len(episode) for episode in episodes])
    values, fresh = np.concatenate(episodes, dtype=float), first_frames(bounds)
    encoding, filters = Encoding(ensemble.encoder), Filters(ensemble.members)
    running = filters.start()
    probs, coherence = np.empty((len(values), filters.outcomes)), np.empty(len(values))
    for rows in chunks(len(values)):
        features = encoding.advance(np.ascontiguousarray(values[rows]), fresh[rows])
        probs[rows], coherence[rows] = running.advance(features, fresh[rows])
    return split_traces(Trace(calibrate(ensemble.calibration, probs), coherence), bounds)


def split_traces(whole: Trace, bounds: np.ndarray) -> list[Trace]:
    return [
        Trace(*parts) for parts in zip(*(np.split(a, bounds[1:-1]) for a in whole), strict=True)
    ]


class Reader:
    """One person's belief. Making one loads the kernels, so that no frame waits for them."""

    def __init__(self, ensemble: Ensemble, filters: Filters) -> None:
        values = np.zeros((1, len(ensemble.encoder.value_mean)))
        features = np.zeros((1, ensemble.encoder.width))
        born, probs = np.zeros((2, 1, filters.outcomes))
        self.values, self._probs = values[0], probs[0]
        self._fresh, self._coherence = np.zeros(1, bool), np.zeros(1)
        self._encode = Encoding(ensemble.encoder).stepper(values, self._fresh, features)
        self._filter = filters.start().stepper(features, self._fresh, born, self._coherence)
        self._calibrate = bound(calibrate_frames, 0, *ensemble.calibration, born, probs)

    def update(self, values: np.ndarray, fresh: bool) -> tuple[list[float], float]:
        """The probabilities and coherence after a frame, which if `fresh` starts an episode."""
        self.values[...] = values
        self._fresh[0] = fresh
        self._encode()
        self._filter()
        self._calibrate()
        return self._probs.tolist(), self._coherence.item()

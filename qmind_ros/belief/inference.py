"""An ensemble at work: its parts in a row, over one frame or many."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.encoder import RunningEncoder
from qmind_ros.belief.evidence import weigh
from qmind_ros.belief.examples import distances_to, familiarity_of, keys_of, pool
from qmind_ros.belief.filter import RunningFilter, Trace
from qmind_ros.belief.guard import Guarded, RunningGuard
from qmind_ros.belief.kernels.calibration import calibrate_frames, count_evidence
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.kernels.neighbours import hold_keys
from qmind_ros.belief.parameters import Calibration, Ensemble
from qmind_ros.belief.sequences import bounds_of, chunks, first_frames

FORGOTTEN_SECONDS = 1.0  # with no evidence for this long, a filter that forgets warms up again


class Beliefs(NamedTuple):
    """What a trained model makes of some frames."""

    probs: np.ndarray  # (n, K)
    coherence: np.ndarray  # (n,)
    familiarity: np.ndarray  # (n,): how near the examples of the leading intent are


class Inferred(NamedTuple):
    trace: Beliefs
    guarded: Guarded
    keys: np.ndarray  # (n, D)
    distances: np.ndarray  # (n, K) to the examples


class Inference:
    """One person's belief, which each call carries on."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._guard = _start_guard(ensemble)
        self._encoder = RunningEncoder(ensemble.encoder)
        self._filter = RunningFilter(ensemble.dynamics)
        self._last_key = np.zeros(len(ensemble.examples.projection), np.float32)
        forgets = bool(ensemble.dynamics.tempering.any())
        self._counter = EvidenceCounter(ensemble.encoder.rate, forgets)

    def advance(self, values: np.ndarray, fresh: np.ndarray) -> Inferred:
        """Take in frames (n, m), NaN where missing, of which the `fresh` ones start an episode."""
        guarded = self._guard.advance(values, fresh)
        features = self._encoder.advance(guarded.values, fresh)
        logits, context, _ = weigh(self._ensemble.evidence, features)
        born, coherence = self._filter.advance(logits, context, fresh)
        stages = self._counter.advance(guarded.values, fresh)
        examples = self._ensemble.examples
        keys = keys_of(examples.projection, features)
        compiled(hold_keys)(self._last_key, fresh, keys)
        distances = distances_to(examples, keys)
        pooled = pool(examples.weight, born, distances)
        probs = calibrate(self._ensemble.calibration, pooled, stages)
        beliefs = Beliefs(probs, coherence, familiarity_of(examples, probs, distances))
        return Inferred(beliefs, guarded, keys, distances)


class EvidenceCounter:
    def __init__(self, rate: float, forgets: bool) -> None:
        self._longest_gap = FORGOTTEN_SECONDS * rate if forgets else math.inf
        self._counts = np.zeros(2, int)
        self._count = compiled(count_evidence)

    def advance(self, values: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        """Each frame's stage of the warm-up, as an index into `Calibration.warm_up`."""
        stages = np.empty(len(fresh), int)
        self._count(self._longest_gap, self._counts, values, fresh, stages)
        return stages


def calibrate(
    calibration: Calibration, born: np.ndarray, stages: np.ndarray | None = None
) -> np.ndarray:
    """With no `stages`, every frame is past the warm-up."""
    stages = np.full(len(born), len(calibration.warm_up)) if stages is None else stages
    if born.shape != (len(stages), len(calibration.base_rates)):
        raise ValueError(f"Beliefs of the shape {born.shape} do not fit this calibration.")
    probs = np.empty(born.shape)
    compiled(calibrate_frames)(*calibration, born, stages, probs)
    return probs


def trace_episodes(ensemble: Ensemble, episodes: Sequence[np.ndarray]) -> list[Beliefs]:
    """The beliefs over each episode's frames (T, m)."""
    if not episodes:
        return []
    bounds = bounds_of([len(episode) for episode in episodes])
    values, fresh = np.concatenate(episodes, dtype=float), first_frames(bounds)
    inference, parts = Inference(ensemble), chunks(len(values), ensemble.encoder.width)
    traces = [inference.advance(values[rows], fresh[rows]).trace for rows in parts]
    return split_traces(join_traces(traces), bounds)


def guard_episode(ensemble: Ensemble, values: np.ndarray) -> Guarded:
    fresh = first_frames(bounds_of([len(values)]))
    return _start_guard(ensemble).advance(values, fresh)


def _start_guard(ensemble: Ensemble) -> RunningGuard:
    return RunningGuard(ensemble.guard, ensemble.encoder.input_of_value, ensemble.encoder.rate)


def join_traces[Kind: (Trace, Beliefs)](traces: Sequence[Kind]) -> Kind:
    return type(traces[0])(*map(np.concatenate, zip(*traces, strict=True)))


def split_traces(whole: Beliefs, bounds: np.ndarray) -> list[Beliefs]:
    return list(map(Beliefs, *(np.split(array, bounds[1:-1]) for array in whole)))

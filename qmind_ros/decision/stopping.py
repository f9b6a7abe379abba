"""When to stop watching: backward induction over held-out trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.answers import AnswerModel
from qmind_ros.decision.episodes import HeldOut, Pace
from qmind_ros.decision.planning import Planner
from qmind_ros.decision.spec import DecisionSpec

MOST_STEPS = 40
# The rule reads the expected regret of acting now, as a share of the stake, in these bands.
RISK_EDGES = np.geomspace(0.002, 0.9, 31)
# With no `delay_cost`, watching for a typical episode costs this share of the stake.
DEFAULT_DELAY_SHARE = 0.1
LONGEST_TYPICAL_SECONDS = 20.0

_RISK_BANDWIDTH = 2.0
_TIME_DECAY = 0.5
_LABEL_WEIGHT = 0.5


class Snapshots(NamedTuple):
    """Trials on one grid of times. A model keeps them, to learn again when costs change."""

    times: np.ndarray  # (K,) seconds
    probabilities: np.ndarray  # (N, K, d)
    labels: np.ndarray  # (N, K), -1 where unlabelled
    steps: np.ndarray  # (N,) how many of the times each trial lives to see


def delay_cost(spec: DecisionSpec, pace: Pace) -> float:
    if spec.delay_cost is not None:
        return spec.delay_cost
    return DEFAULT_DELAY_SHARE * spec.stake / min(pace.typical, LONGEST_TYPICAL_SECONDS)


def last_call(spec: DecisionSpec) -> float:
    """The latest time at which a question leaves room for its answer before the deadline."""
    return max(spec.deadline - spec.asking.timeout / 2, spec.deadline / 2)


def take_snapshots(trials: Sequence[HeldOut], spec: DecisionSpec, pace: Pace) -> Snapshots:
    # An answer counts from the frame after it, so the last frame is too late to ask at.
    lengths = np.array([max(trial.elapsed[-1] - pace.period, 0) for trial in trials])
    horizon = np.quantile(lengths, 0.95) if len(trials) else pace.typical
    horizon = min(horizon, spec.deadline, spec.stake / max(delay_cost(spec, pace), 1e-12))
    last_frame = np.floor(horizon / pace.period + 0.01)
    times = np.unique(np.round(np.linspace(0, 1, MOST_STEPS) ** 1.3 * last_frame)) * pace.period
    probabilities = np.empty((len(trials), len(times), len(spec.intents)), dtype=np.float32)
    labels = np.empty((len(trials), len(times)), dtype=np.int32)
    for index, trial in enumerate(trials):
        frames = np.searchsorted(trial.elapsed, times + pace.period / 2).clip(min=1) - 1
        probabilities[index], labels[index] = trial.probabilities[frames], trial.labels[frames]
    steps = np.searchsorted(times, lengths + pace.period / 2)
    return Snapshots(times, probabilities, labels, steps)


def learn_stops(
    snapshots: Snapshots, spec: DecisionSpec, pace: Pace, answers: AnswerModel
) -> np.ndarray:
    """(2, K, bands) whether to stop, for a robot that cannot ask and for one that can."""
    planner = Planner(spec, answers, most_dialogues=40)
    silent = _induct(snapshots, spec, pace, planner, 0)
    asks = spec.asking.most_asks if spec.questions else 0
    return np.array([silent, _induct(snapshots, spec, pace, planner, asks) if asks else silent])


def _induct(
    snapshots: Snapshots, spec: DecisionSpec, pace: Pace, planner: Planner, asks: int
) -> np.ndarray:
    times, probabilities, labels, steps = snapshots
    bands = np.arange(len(RISK_EDGES) + 1)
    stops = np.tile(np.append(RISK_EDGES, np.inf) < 0.05, (len(times), 1))
    stops[-1] = True
    if not len(steps):
        return stops
    kernel = np.exp(-0.5 * ((bands[:, None] - bands) / _RISK_BANDWIDTH) ** 2) + 1e-9
    prior = probabilities[:, -1].mean(axis=0)
    missed = planner.regrets(prior[None], asks)[0] @ prior
    future = np.full(len(steps), missed)
    gain = np.zeros(len(bands))
    for step in reversed(range(len(times))):
        alive = steps > step
        if not alive.any():
            continue
        beliefs, truth = probabilities[alive, step].astype(float), labels[alive, step]
        regrets = planner.regrets(beliefs, asks if times[step] <= last_call(spec) else 0)
        now = (regrets * beliefs).sum(axis=1)
        real = np.where(truth >= 0, regrets[np.arange(len(truth)), truth], now)
        now += _LABEL_WEIGHT * (real - now)
        if step == len(times) - 1:
            future[alive] = now
            continue
        later = future[alive] + delay_cost(spec, pace) * (times[step + 1] - times[step])
        band = np.searchsorted(RISK_EDGES, (beliefs @ spec.regrets.T).min(axis=1) / spec.stake)
        gain = _TIME_DECAY * gain + kernel[:, band] @ (later - now)
        stops[step] = gain >= 0
        future[alive] = np.where(stops[step, band], now, later)
    return stops

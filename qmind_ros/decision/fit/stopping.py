"""When to stop watching, learned from held-out trials.

A rule stops when the log-odds of the risk fall below a line in time, or at a cut-off. The best
rule on a few dozen trials is mostly luck, so all rules vote, each weighted by its cost.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qmind_ros.decision.answers import AnswerModel
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.planning import Planner
from qmind_ros.decision.policy import (
    MOST_STEPS,
    RISK_EDGES,
    RISK_LOG_ODDS,
    Pace,
    Policy,
    Snapshots,
    last_call,
)
from qmind_ros.decision.spec import DecisionSpec

# With no `delay_cost`, watching for a typical episode costs this share of the stake.
DEFAULT_DELAY_SHARE = 0.1
LONGEST_TYPICAL_SECONDS = 20.0

# The rules. Time is in typical episodes, and each line has its level at _PIVOT.
_LEVELS = np.linspace(-6, 1.5, 23)
_SLOPES = (-2, 0, 1.5, 3, 6)
_PIVOT = 0.3
_CUT_OFFS = (0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.1, 2)
# A stop costs this mix of what happened and what the belief expected, which is steadier.
_LABEL_WEIGHT = 0.75
# A rule's vote falls by e for each (cost with no evidence) / (_SHARPNESS · √trials) that it loses.
_SHARPNESS = 3.5


def delay_cost(spec: DecisionSpec, pace: Pace) -> float:
    if spec.delay_cost is not None:
        return spec.delay_cost
    return DEFAULT_DELAY_SHARE * spec.stake / min(pace.typical, LONGEST_TYPICAL_SECONDS)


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
    silent = _vote(snapshots, spec, pace, planner, 0)
    asks = spec.asking.most_asks if spec.questions else 0
    return np.array([silent, _vote(snapshots, spec, pace, planner, asks) if asks else silent])


def for_costs(policy: Policy, spec: DecisionSpec) -> Policy:
    """The policy for other costs. The limit on doubt stays, but is no longer calibrated."""
    stops = learn_stops(policy.snapshots, spec, policy.pace, policy.answers)
    return replace(policy, stops=stops, controls_risk=False)


def _vote(
    snapshots: Snapshots, spec: DecisionSpec, pace: Pace, planner: Planner, asks: int
) -> np.ndarray:
    times, probabilities, _, steps = snapshots
    ages = times / max(min(pace.typical, times[-1]), pace.period)
    lines = np.array([level + slope * (ages - _PIVOT) for level in _LEVELS for slope in _SLOPES])
    highest_bands = np.searchsorted(RISK_LOG_ODDS, lines) - 1
    last_ask = np.searchsorted(times, last_call(spec), side="right") - 1
    cut_offs = np.unique(
        np.append(np.searchsorted(ages, _CUT_OFFS).clip(max=len(ages) - 1), last_ask)
    )
    votes = np.ones((len(lines), len(cut_offs)))
    if len(steps):
        costs, blind = _stopping_costs(snapshots, spec, pace, planner, asks)
        risks = (probabilities @ spec.regrets.T).min(axis=2) / spec.stake
        below = np.searchsorted(RISK_EDGES, risks)[:, None] <= highest_bands
        below[..., -1] = True
        stops = np.minimum(below.argmax(axis=2)[..., None], cut_offs)
        means = costs[np.arange(len(steps))[:, None, None], stops].mean(axis=0)
        votes = np.exp((means.min() - means) * _SHARPNESS * np.sqrt(len(steps)) / blind)
    is_cut_off = cut_offs[:, None] <= np.arange(len(times))
    is_above = highest_bands[..., None] < np.arange(len(RISK_EDGES) + 1)
    watching = np.einsum("lk,lkb->kb", votes @ ~is_cut_off, is_above)
    watching[-1] = 0
    return watching < votes.sum() / 2


def _stopping_costs(
    snapshots: Snapshots, spec: DecisionSpec, pace: Pace, planner: Planner, asks: int
) -> tuple[np.ndarray, float]:
    """(N, K) the cost of stopping each trial at each time, and that of deciding on no evidence.

    The latter is all that is left to a robot that is still watching when the trial ends. With
    max_error it is not even left a question, or it would keep its promise by seldom deciding.
    """
    times, probabilities, labels, steps = snapshots
    prior = probabilities[:, -1].mean(axis=0, dtype=float)
    if spec.has_targets:  # the likeliest is usually right, but no rank is known in advance
        prior = np.full(len(prior), 1 / len(prior))
    blind = max(float(planner.regrets(prior[None], asks)[0] @ prior), 0.01 * spec.stake)
    missed = blind
    if spec.max_error is not None:
        missed = max(float(planner.regrets(prior[None], 0)[0] @ prior), blind)
    costs = np.empty(labels.shape)
    for step, time in enumerate(times):
        beliefs, truth = probabilities[:, step].astype(float), labels[:, step]
        regrets = planner.regrets(beliefs, asks if time <= last_call(spec) else 0)
        expected = (regrets * beliefs).sum(axis=1)
        happened = np.where(truth >= 0, regrets[np.arange(len(truth)), truth], expected)
        costs[:, step] = np.where(
            steps > step, expected + _LABEL_WEIGHT * (happened - expected), missed
        )
    watched = times[np.minimum(np.arange(len(times)), steps[:, None])]
    return costs + delay_cost(spec, pace) * watched, blind

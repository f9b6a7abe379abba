"""A variant's score on held-out data, and how two of them compare."""

from dataclasses import dataclass

import numpy as np

from qmind_ros.belief.filter import Trace
from qmind_ros.belief.inference import calibrate
from qmind_ros.training.calibrating import fit_calibration, log_losses
from qmind_ros.training.folds import Folds

RESAMPLES = 400
ENOUGH_BAGS = 8  # to tell the spread between people; with fewer, episodes stand in for them


@dataclass(frozen=True)
class Candidate:
    name: str  # a key of VARIANTS
    loss: float  # nats a frame, after calibration
    cost: float  # of the minimum-cost action at every frame
    interval: tuple[float, float]  # 95% for the cost, by resampling bags or episodes
    dropped: bool  # after the first fold, so that its figures are estimated from that
    leads: dict[str, tuple[float, float]]  # in loss over each other one, and its standard error


@dataclass(frozen=True)
class HeldOutScore:
    beliefs: Trace  # uncalibrated, for every frame that was held out, in the dataset's order
    weights: np.ndarray  # this and the next two are sums over each bag or episode
    losses: np.ndarray
    costs: np.ndarray

    @property
    def loss(self) -> float:
        return float(self.losses.sum() / self.weights.sum())

    @property
    def cost(self) -> float:
        return float(self.costs.sum() / self.weights.sum())

    def lead_over(self, other: "HeldOutScore") -> tuple[float, float]:
        """How much lower this loss is than the other's, and the standard error of that."""
        lead, count = other.loss - self.loss, len(self.weights)
        residuals = other.losses - self.losses - lead * self.weights
        spread = np.sqrt(residuals @ residuals * count / (count - 1)) if count > 1 else np.inf
        return lead, float(spread / self.weights.sum())


def as_candidates(
    first: dict[str, HeldOutScore], final: dict[str, HeldOutScore]
) -> list[Candidate]:
    """Each variant's figures on all the folds, from their scores on the `first` and on all.

    Folds differ far more than variants do. So one that was dropped gets the figures of the
    finalist nearest to it on the first fold, plus its difference from that one there.
    """
    candidates = []
    for name, early in first.items():
        nearest = min(final, key=lambda other: abs(first[other].loss - early.loss))
        scores, basis = (final, name) if name in final else (first, nearest)
        own, whole = scores[name], final[basis]
        leads = {other: own.lead_over(scores[other]) for other in scores if other != name}
        extra_cost = own.cost - scores[basis].cost
        low, high = mean_interval(whole.costs, whole.weights)
        candidates.append(
            Candidate(
                name,
                max(whole.loss + own.loss - scores[basis].loss, 0.0),
                whole.cost + extra_cost,
                (low + extra_cost, high + extra_cost),
                name not in final,
                {other: lead for other, lead in leads.items() if np.isfinite(lead[1])},
            )
        )
    return candidates


def score_held_out(folds: Folds, traces: list[Trace], costs: np.ndarray) -> HeldOutScore:
    """Calibrate and score a variant's beliefs over the held-out episodes of the first folds."""
    data = folds.data
    fold_of_frame = folds.of_episode[data.episode_of_frame]
    rows = np.flatnonzero(fold_of_frame < len(traces))
    places = np.argsort(np.argsort(fold_of_frame[rows], kind="stable"))
    born, coherence = (np.concatenate(parts)[places] for parts in zip(*traces, strict=True))
    labels, weights, group = data.labels[rows], data.weights[rows], data.episode_of_frame[rows]

    episodes = len(np.unique(group[weights > 0]))
    calibration = fit_calibration(born, labels, weights, data.base_rates, episodes)
    probs = calibrate(calibration, born)

    if folds.unit == "bags" and len(np.unique(data.bags[group])) >= ENOUGH_BAGS:
        group = data.bags[group]
    paid = costs[(probs @ costs.T).argmin(axis=1), labels]
    sums = np.array([np.bincount(group, weights * v) for v in (1, log_losses(probs, labels), paid)])
    return HeldOutScore(Trace(born, coherence), *sums[:, sums[0] > 0])


def mean_interval(totals: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """95% for Σ totals / Σ weights. Each entry is a bag or an episode, resampled as a whole."""
    random, count = np.random.default_rng(0), len(weights)
    draws = (random.integers(count, size=count) for _ in range(RESAMPLES))
    means = [totals[draw].sum() / weights[draw].sum() for draw in draws]
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    return low, high

"""Scores of beliefs against labels, under the task's own costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.costs import min_cost_action
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.shortlist import ANOTHER, NO_ONE
from qmind_ros.decision.spec import ASK, DecisionSpec
from qmind_ros.training.comparison import mean_interval

LEAST_PROBABILITY = 1e-7  # one confident mistake must not make the log loss infinite


class ScoredEpisode(NamedTuple):
    """One episode as the model read it."""

    bag: int
    person: str
    number: int
    start: float  # seconds into the bag
    elapsed: np.ndarray  # (T,) seconds
    probabilities: np.ndarray  # (T, d)
    coherence: np.ndarray  # (T,)
    labels: np.ndarray  # (T,), -1 where unlabelled
    weights: np.ndarray  # (T,)
    played: HeldOut | None = None  # as the policy takes it

    @property
    def meanings(self) -> np.ndarray:
        """Labels that change when the intent does, which among targets the column need not."""
        return self.played.labels if self.played else self.labels


class Scores(NamedTuple):
    """Weighted means over labelled frames, at each of which the robot takes the cheapest action."""

    cost: float
    accuracy: float  # the likeliest intent is the true one
    log_loss: float
    ask_rate: float
    error_rate: float  # the robot acts, and another action is cheaper under the true intent
    episodes: int
    frames: int


@dataclass(frozen=True)
class ScoredFrames:
    """The labelled frames of many readings, end to end, and what the robot would do at each."""

    spec: DecisionSpec
    reading: np.ndarray  # the index of each frame's reading
    age: np.ndarray  # seconds since the episode began or the label last changed
    probabilities: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    costs: np.ndarray
    asks: np.ndarray
    waits: np.ndarray  # as `none` leads
    likeliest: np.ndarray

    @cached_property
    def right(self) -> np.ndarray:
        return self.likeliest == self.labels

    @cached_property
    def log_losses(self) -> np.ndarray:
        of_truth = self.probabilities[np.arange(len(self.labels)), self.labels]
        return -np.log(np.maximum(of_truth, LEAST_PROBABILITY))

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.labels)), self.likeliest]

    def scores(self, rows: slice = slice(None)) -> Scores:
        labels, costs, asks = self.labels[rows], self.costs[rows], self.asks[rows]
        errors = ~asks & ~self.waits[rows] & (costs > self.spec.least_costs[labels])
        cost, accuracy, log_loss, ask_rate, error_rate = (
            float(np.average(column, weights=self.weights[rows]))
            for column in (costs, self.right[rows], self.log_losses[rows], asks, errors)
        )
        episodes = len(np.unique(self.reading[rows]))
        return Scores(cost, accuracy, log_loss, ask_rate, error_rate, episodes, len(labels))

    def intent_shares(self) -> np.ndarray:
        totals = np.bincount(self.labels, self.weights, minlength=len(self.spec.intents))
        return totals / totals.sum()

    def blind_costs(self) -> np.ndarray:
        """What the best fixed action, which takes no sensors, costs at each frame."""
        if self.spec.has_targets:
            return np.full(len(self.labels), _blind_cost(self.spec))
        return self.spec.costs[(self.spec.costs @ self.intent_shares()).argmin(), self.labels]

    def cost_interval(self, groups: np.ndarray) -> tuple[float, float] | None:
        """A 95% interval, by resampling whole `groups`: the frames of one are not independent."""
        _, members = np.unique(groups, return_inverse=True)
        totals = np.bincount(members, self.weights * self.costs)
        weights = np.bincount(members, self.weights)
        return mean_interval(totals, weights) if len(totals) > 1 else None

    def worst_first(self) -> np.ndarray:
        """The readings, by their mean cost beyond the least, and then by belief in the truth."""
        regrets = self.costs - self.spec.least_costs[self.labels]
        of_truth = self.probabilities[np.arange(len(self.labels)), self.labels]
        sums = [np.bincount(self.reading, self.weights * v) for v in (of_truth, -regrets)]
        return np.lexsort(sums / np.bincount(self.reading, self.weights))


def score_frames(readings: Sequence[ScoredEpisode], spec: DecisionSpec) -> ScoredFrames:
    """Every reading must have a labelled frame."""
    labels = np.concatenate([reading.labels for reading in readings])
    known = labels >= 0
    labels = labels[known]
    probabilities = np.concatenate([reading.probabilities for reading in readings])[known]
    actions = min_cost_action(probabilities, spec.costs)
    costs, likeliest = spec.costs[actions, labels], probabilities.argmax(axis=1)
    waits = np.zeros(len(labels), bool)
    if spec.has_targets:
        likeliest = np.where(np.arange(NO_ONE + 1) == ANOTHER, 0, probabilities).argmax(axis=1)
        waits = likeliest == NO_ONE
        costs[waits] = np.where(labels[waits] == NO_ONE, spec.least_costs[0], _blind_cost(spec))
    return ScoredFrames(
        spec,
        reading=np.repeat(np.arange(len(readings)), [len(r.labels) for r in readings])[known],
        age=np.concatenate([_ages(reading) for reading in readings]),
        probabilities=probabilities,
        labels=labels,
        weights=np.concatenate([reading.weights for reading in readings])[known],
        costs=costs,
        asks=np.array([name == ASK for name in spec.actions])[actions] & ~waits,
        waits=waits,
        likeliest=likeliest,
    )


def _blind_cost(spec: DecisionSpec) -> float:
    """Among targets, that of the cheapest action that does not find the right one."""
    return float(spec.costs[:, ANOTHER].min())


def _ages(reading: ScoredEpisode) -> np.ndarray:
    known = reading.labels >= 0
    elapsed, labels = reading.elapsed[known], reading.meanings[known]
    changed = np.diff(labels, prepend=labels[0]) != 0
    return elapsed - np.maximum.accumulate(np.where(changed, elapsed, 0.0))

"""The evidence behind the scores, as arrays ready to draw."""

from typing import NamedTuple

import numpy as np

from qmind_ros.report.scores import ScoredFrames

TIME_BINS = 30
CONFIDENCE_BINS = 10
TRADE_OFF_POINTS = 101
LONG_TAIL = 0.97  # beyond this share of the weight, a few long episodes would make a noisy curve


class OverTime(NamedTuple):
    seconds: np.ndarray
    accuracy: np.ndarray
    ask_rate: np.ndarray
    cost: np.ndarray
    blind_cost: np.ndarray


class Reliability(NamedTuple):
    confidence: np.ndarray
    accuracy: np.ndarray
    share: np.ndarray

    @property
    def overconfidence(self) -> float:
        return float(self.share @ (self.confidence - self.accuracy))

    @property
    def calibration_error(self) -> float:
        return float(self.share @ np.abs(self.confidence - self.accuracy))


class TradeOff(NamedTuple):
    ask_rate: np.ndarray
    error_rate: np.ndarray


def over_time(frames: ScoredFrames) -> OverTime:
    """Means against the time for which the model has had evidence of the present intent."""
    order = np.argsort(frames.age)
    tail = np.searchsorted(np.cumsum(frames.weights[order]), LONG_TAIL * frames.weights.sum())
    longest = frames.age[order[tail]]
    bins = np.round(frames.age / (longest or 1.0) * TIME_BINS).astype(int)
    columns = frames.age, frames.right, frames.asks, frames.costs, frames.blind_costs()
    return OverTime(*_means(bins, (bins <= TIME_BINS).astype(float), *columns))


def reliability(frames: ScoredFrames) -> Reliability:
    """How often the likeliest intent was the true one, at each level of confidence."""
    confidence = frames.confidence
    bins = np.minimum((confidence * CONFIDENCE_BINS).astype(int), CONFIDENCE_BINS - 1)
    shares = np.bincount(bins, frames.weights) / frames.weights.sum()
    said, found = _means(bins, frames.weights, confidence, frames.right)
    return Reliability(said, found, shares[shares > 0])


def trade_off(frames: ScoredFrames) -> TradeOff:
    """The errors that remain as a falling price lets the robot ask about more of its doubts."""
    expected = frames.probabilities @ frames.spec.regrets.T
    wrong = frames.spec.regrets[expected.argmin(axis=1), frames.labels] > 0
    order = np.argsort(-expected.min(axis=1), kind="stable")
    weights = frames.weights[order] / frames.weights.sum()
    asked = np.cumsum(np.r_[0, weights])
    avoided = np.cumsum(np.r_[0, weights * wrong[order]])
    ask_rate = np.linspace(0, 1, TRADE_OFF_POINTS)
    return TradeOff(ask_rate, avoided[-1] - np.interp(ask_rate, asked, avoided))


def confusion(frames: ScoredFrames) -> np.ndarray:
    """(true, likeliest) shares of each true intent. One that never occurs has a row of zeros."""
    d = frames.probabilities.shape[1]
    cells = frames.labels * d + frames.likeliest
    table = np.bincount(cells, frames.weights, minlength=d * d).reshape(d, d)
    totals = table.sum(axis=1, keepdims=True)
    return table / np.where(totals > 0, totals, 1)


def _means(bins: np.ndarray, weights: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
    totals = np.bincount(bins, weights)
    filled = totals > 0
    return [np.bincount(bins, weights * column)[filled] / totals[filled] for column in columns]

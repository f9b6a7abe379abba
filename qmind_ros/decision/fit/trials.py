"""Held-out beliefs, cut into the trials from which a policy is learned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.policy import Pace

# In a stream, a new trial begins when another intent passes this probability.
LEADING = 0.65


class HeldOut(NamedTuple):
    """An episode's beliefs, from a model that was not trained on it."""

    elapsed: np.ndarray  # (T,) seconds
    probabilities: np.ndarray  # (T, d)
    labels: np.ndarray  # (T,), -1 where unlabelled
    group: int = 0  # the bag, or person, that it came from
    blocked: np.ndarray | None = None  # (T,) the frames at which the guard holds the robot back


def measure_pace(episodes: Sequence[HeldOut]) -> Pace:
    steps = [np.median(np.diff(e.elapsed[:100])) for e in episodes[:100] if len(e.elapsed) > 1]
    period = max(float(np.median(steps)), 1e-6) if steps else 0.05
    spans = [_labelled_spans(episode) for episode in episodes]
    frames = [len(episode.labels) for episode in episodes]
    streams = bool(episodes) and np.average([len(s) for s in spans], weights=frames) >= 2
    lengths = np.concatenate(spans) if streams else [e.elapsed[-1] for e in episodes]
    return Pace(period, float(np.median(lengths)) + period if len(lengths) else 3.0, bool(streams))


def cut_trials(episodes: Sequence[HeldOut], pace: Pace) -> list[HeldOut]:
    """One trial for each decision that the robot would have had to make."""
    if pace.streams:
        return [trial for episode in episodes for trial in _changes_of_mind(episode, pace)]
    return [episode._replace(labels=_fill_gaps(episode.labels)) for episode in episodes]


def some_of(trials: list[HeldOut], most: int, rng: np.random.Generator) -> list[HeldOut]:
    """At most `most` trials, in random order."""
    return [trials[index] for index in rng.permutation(len(trials))[:most]]


def _labelled_spans(episode: HeldOut) -> np.ndarray:
    """The seconds that each unbroken run of one label lasts."""
    firsts = np.flatnonzero(np.diff(episode.labels, prepend=-2))
    lasts = np.append(firsts[1:], len(episode.labels)) - 1
    return (episode.elapsed[lasts] - episode.elapsed[firsts])[episode.labels[firsts] >= 0]


def _fill_gaps(labels: np.ndarray) -> np.ndarray:
    """Give each unlabelled frame the next label of its episode, or else the last one."""
    known = np.flatnonzero(labels >= 0)
    if len(known) in (0, len(labels)):
        return labels
    return labels[known[np.searchsorted(known, np.arange(len(labels))).clip(max=len(known) - 1)]]


def _changes_of_mind(stream: HeldOut, pace: Pace) -> list[HeldOut]:
    """Cut where the belief turns, as the robot does: it cannot see where the labels do."""
    elapsed, probabilities, labels, group, blocked = stream
    clear = np.flatnonzero(probabilities.max(axis=1) > LEADING)
    turns = clear[1:][np.diff(probabilities[clear].argmax(axis=1)) != 0]
    firsts = np.append(0, turns)
    ends = np.searchsorted(elapsed, elapsed[firsts] + pace.typical, side="right")
    blocked = np.zeros(len(labels), bool) if blocked is None else blocked
    return [
        HeldOut(elapsed[a:b] - elapsed[a], probabilities[a:b], labels[a:b], group, blocked[a:b])
        for a, b in zip(firsts, ends, strict=True)
    ]

"""Held-out beliefs, cut into the trials from which a policy is learned."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.policy import Pace
from qmind_ros.decision.shortlist import IDLE, NO_ONE, rank_of, shortlist

# In a stream, a new trial begins when another intent passes this probability.
LEADING = 0.65


class HeldOut(NamedTuple):
    """An episode's beliefs, from a model that was not trained on it."""

    elapsed: np.ndarray  # (T,) seconds
    probabilities: np.ndarray  # (T, d)
    labels: np.ndarray  # (T,), -1 where unlabelled
    group: int = 0  # the bag, or person, that it came from
    blocked: np.ndarray | None = None  # (T,) the frames at which the guard holds the robot back
    # With targets, the probabilities are by rank, and these have the rest.
    names: Sequence[str] = ()  # that the labels stand for
    estimates: Sequence[Estimate] = ()
    novel: np.ndarray | None = None  # (T,) the frames that fit no intent

    def cut(self, start: int, end: int) -> "HeldOut":
        blocked = np.zeros(len(self.labels), bool) if self.blocked is None else self.blocked
        own = slice(start, end)
        columns = self.elapsed[own] - self.elapsed[start], self.probabilities[own], self.labels[own]
        rest = self.names, self.estimates[own], None if self.novel is None else self.novel[own]
        return HeldOut(*columns, self.group, blocked[own].copy(), *rest)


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
    if episodes and episodes[0].estimates:
        return [trial for episode in episodes for trial in _reaches(episode)]
    if pace.streams:
        return [trial for episode in episodes for trial in _changes_of_mind(episode, pace)]
    return [episode._replace(labels=_fill_gaps(episode.labels)) for episode in episodes]


def as_the_rules_see(trial: HeldOut) -> HeldOut:
    """Among targets the clock starts when the person does, and a label is a rank."""
    if not trial.estimates:
        return trial
    is_busy = (trial.probabilities[:, NO_ONE] <= IDLE) & ~np.asarray(trial.blocked)
    trial = trial.cut(int(is_busy.argmax()) if is_busy.any() else len(is_busy) - 1, len(is_busy))
    if trial.labels[0] < 0:
        return trial
    meant, ranks = trial.names[trial.labels[0]], []
    for estimate in trial.estimates:
        ids = estimate.targets.ids if estimate.targets else ()
        place = ids.index(meant) if meant in ids else len(ids)
        ranks.append(rank_of(place, shortlist(estimate.probabilities), len(ids)))
    return trial._replace(labels=np.array(ranks))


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
    elapsed, probabilities, *_ = stream
    clear = np.flatnonzero(probabilities.max(axis=1) > LEADING)
    turns = clear[1:][np.diff(probabilities[clear].argmax(axis=1)) != 0]
    firsts = np.append(0, turns)
    ends = np.searchsorted(elapsed, elapsed[firsts] + pace.typical, side="right")
    return [stream.cut(a, b) for a, b in zip(firsts, ends, strict=True)]


def _reaches(episode: HeldOut) -> list[HeldOut]:
    """One trial for each label. While the last one's target still leads, its commitment stands."""
    whole = episode._replace(labels=_fill_gaps(episode.labels))
    firsts = np.flatnonzero(np.diff(whole.labels, prepend=-2)).tolist()
    trials = list(map(whole.cut, firsts, [*firsts[1:], len(whole.labels)]))
    for before, trial in itertools.pairwise(trials):
        last_meant = episode.names[before.labels[0]]
        for frame, estimate in enumerate(trial.estimates if last_meant != NONE else ()):
            assert estimate.targets and trial.blocked is not None
            if (*estimate.targets.ids, NONE)[np.argmax(estimate.probabilities)] != last_meant:
                break
            trial.blocked[frame] = True
    return trials

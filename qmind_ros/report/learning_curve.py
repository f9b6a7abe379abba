"""How the cost would fall on the job, if each bag's person met a robot that hears every outcome."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from qmind_ros.bags.labels import labelled_runs
from qmind_ros.belief.encoder import RunningEncoder
from qmind_ros.belief.examples import keys_of
from qmind_ros.belief.inference import guard_episode
from qmind_ros.belief.memory import Lesson, Memory, lesson_frames
from qmind_ros.belief.parameters import Ensemble
from qmind_ros.belief.sequences import chunks
from qmind_ros.report.scores import ScoredEpisode

MOST_BAGS, MOST_OCCASIONS = 6, 40  # in each
FRAMES = 16  # of an occasion
POINTS = 5


class LearningCurve(NamedTuple):
    outcomes: np.ndarray  # that the robot has heard from this person
    trained_cost: np.ndarray
    learned_cost: np.ndarray


class _Occasion(NamedTuple):
    reading: int
    frames: np.ndarray


def learning_curve(
    ensemble: Ensemble,
    costs: np.ndarray,
    readings: Sequence[ScoredEpisode],
    values: Sequence[np.ndarray],
) -> LearningCurve:
    """`values` are the frames of each reading. Each occasion is scored before it is learned."""
    random, rows = np.random.default_rng(0), []
    keys = cache(lambda reading: _keys(ensemble, values[reading]))
    for occasions in [*_occasions_by_bag(readings).values()][:MOST_BAGS]:
        memory = Memory()
        for heard, index in enumerate(random.permutation(len(occasions))[:MOST_OCCASIONS]):
            number, frames = occasions[index]
            reading, own_keys = readings[number], keys(number)[frames, None]
            probs, label = reading.probabilities[frames], reading.labels[frames[0]]
            learned = [memory.recall("", *f).probs for f in zip(own_keys, probs, strict=True)]
            paid = costs[(np.array([probs, learned]) @ costs.T).argmin(axis=2), label]
            rows.append([heard, *np.average(paid, axis=1, weights=reading.weights[frames])])
            kept = lesson_frames(len(frames))
            meant = np.tile(np.arange(costs.shape[1]) == label, (len(kept), 1))
            memory = Memory([*memory.lessons, Lesson("", own_keys[kept], probs[kept], meant)])
    parts = np.array_split(np.array(sorted(rows, key=lambda row: row[0])), min(POINTS, len(rows)))
    return LearningCurve(*np.transpose([part.mean(axis=0) for part in parts]))


def _occasions_by_bag(readings: Sequence[ScoredEpisode]) -> dict[int, list[_Occasion]]:
    occasions: dict[int, list[_Occasion]] = defaultdict(list)
    for number, reading in enumerate(readings):
        occasions[reading.bag] += [
            _Occasion(number, run) for run in _frames_of_runs(reading.labels)
        ]
    return occasions


def _frames_of_runs(labels: np.ndarray) -> Iterator[np.ndarray]:
    for first, last in labelled_runs(labels):
        yield first + np.linspace(0, last - first, FRAMES).astype(int)


def _keys(ensemble: Ensemble, values: np.ndarray) -> np.ndarray:
    encoder, fresh = RunningEncoder(ensemble.encoder), np.arange(len(values)) == 0
    values = guard_episode(ensemble, values).values
    parts = chunks(len(values), ensemble.encoder.width)
    features = (encoder.advance(values[rows], fresh[rows]) for rows in parts)
    return np.concatenate([keys_of(ensemble.examples.projection, each) for each in features])

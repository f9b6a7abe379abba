"""Tuning the built-in network to a user's episodes, without its forgetting what `none` is."""

import math
from collections.abc import Sequence
from concurrent.futures import CancelledError
from threading import Event

import numpy as np

from qmind_ros.belief.fit.adam import descend
from qmind_ros.belief.fit.targets import (
    Example,
    from_vector,
    join_examples,
    loss_and_gradient,
    to_vector,
)
from qmind_ros.belief.kernels.geometry import EYE, POSITION, STEERED
from qmind_ros.belief.targets.parameters import TargetNetwork
from qmind_ros.training.targets.behaviour import IDLE_DEEDS, Random, Setting
from qmind_ros.training.targets.simulation import simulate

LEAST_STEPS, MOST_STEPS, STEPS_PER_REACH, RATE = 100, 400, 3, 0.006
ENOUGH_REACHES = 60  # with fewer, the steps are shorter
BATCH_ROWS = 4000  # a frame costs as much as its targets and FRAME_ROWS more
FRAME_ROWS, LONGEST_WINDOW = 4, 300
REHEARSED, REHEARSAL_SHARE, REHEARSAL_WEIGHT = 300, 0.25, 0.15
TURNED_COSINE = math.cos(math.radians(30))


def _reminders(examples: Sequence[Example], cues: tuple[str, ...], random: Random) -> list[Example]:
    """What a user's bags lack: people in the same scenes who want no target, and other scenes."""
    made = []
    for _ in range(REHEARSED):
        example, kind = (
            _window(examples[int(random.integers(len(examples)))], random),
            random.random(),
        )
        setting = _setting_of(example) if kind < 0.8 else None
        if setting and kind < 0.2 and (turned := _turned_away(example, random)):
            made.append(turned)
            continue
        deeds = [str(random.choice(IDLE_DEEDS))] if kind < 0.65 else None
        scenes, labels, weights = simulate(random, cues, setting, deeds)
        views = scenes.views.repeat(example.scenes.views.shape[1], axis=1)
        made.append(Example(scenes._replace(views=views), labels, weights / weights.sum()))
    return made


def tune(
    start: TargetNetwork,
    examples: Sequence[Example],
    reaches: int,
    cues: tuple[str, ...],
    seed: tuple[int, ...],
    stopped: Event | None = None,
) -> TargetNetwork:
    random = np.random.default_rng(seed)
    odds = np.array([example.weights.sum() for example in examples])
    reminding = _reminders(examples, cues, random)

    def gradient_at(theta: np.ndarray) -> np.ndarray:
        if stopped and stopped.is_set():
            raise CancelledError
        own = _draw(examples, odds / odds.sum(), 1 - REHEARSAL_SHARE, 1 - REHEARSAL_WEIGHT, random)
        others = _draw(reminding, None, REHEARSAL_SHARE, REHEARSAL_WEIGHT, random)
        return loss_and_gradient(from_vector(theta, start), join_examples(own + others))[1]

    rate = RATE * min(math.sqrt(reaches / ENOUGH_REACHES), 1.0)
    steps = min(LEAST_STEPS + STEPS_PER_REACH * reaches, MOST_STEPS)
    return from_vector(descend(gradient_at, to_vector(start), steps, rate), start)


def _draw(
    examples: Sequence[Example],
    odds: np.ndarray | None,
    share: float,
    weight: float,
    random: Random,
) -> list[Example]:
    """Windows that take this share of a batch's work, and have this weight in all."""
    windows, rows = [], 0
    for index in random.choice(len(examples), 256, p=odds):
        windows.append(_window(examples[index], random))
        rows += len(windows[-1].scenes.places) + FRAME_ROWS * len(windows[-1].labels)
        if rows >= share * BATCH_ROWS:
            break
    return [
        each._replace(weights=each.weights * weight / (len(windows) * each.weights.sum()))
        for each in windows
    ]


def _window(example: Example, random: Random) -> Example:
    """Of a long episode, a stretch that has a labelled frame in its second half."""
    if len(example.labels) <= LONGEST_WINDOW:
        return example
    labelled = random.choice(np.flatnonzero(example.weights))
    end = int(labelled + 1 + random.integers(LONGEST_WINDOW // 2))
    return example.cut(max(end - LONGEST_WINDOW, 0), min(end, len(example.labels)))


def _start_and_places(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """Where the person is at the first labelled frame, perhaps NaN, and the targets from there."""
    scenes, first = example.scenes, int(np.flatnonzero(example.weights)[0])
    spots = [scenes.views[first, 0, column : column + 3] for column in (POSITION, EYE, STEERED)]
    start = next((spot for spot in spots if np.isfinite(spot).all()), spots[0])
    return start, scenes.places[scenes.bounds[first] : scenes.bounds[first + 1]] - start


def _setting_of(example: Example) -> Setting | None:
    _, places = _start_and_places(example)
    if not (len(places) and (size := np.linalg.norm(places, axis=1).mean()) > 0):
        return None
    rate, freedom = 1 / example.scenes.periods[0], np.array([1.0, 1.0, places[:, 2].any()])
    pace = min(max(np.count_nonzero(example.weights), 8), 100) / rate
    return Setting(places / size, np.zeros(3), rate, pace, freedom)


def _turned_away(example: Example, random: Random) -> Example | None:
    """The person's own movement, with the targets turned about them until none is in its way."""
    scenes, (start, places) = example.scenes, _start_and_places(example)
    rows = (scenes.bounds[:-1] + example.labels)[
        (example.weights > 0) & (example.labels < scenes.counts)
    ]
    goals = np.unique(scenes.places[rows], axis=0) - start
    for angle in random.uniform(0, 2 * math.pi, 10):
        cos, sin = math.cos(angle), math.sin(angle)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        lengths = np.outer(np.linalg.norm(places, axis=1), np.linalg.norm(goals, axis=1))
        if (places @ turn @ goals.T < TURNED_COSINE * lengths).all():
            turned = scenes._replace(places=(scenes.places - start) @ turn + start)
            return Example(turned, scenes.counts, example.weights / example.weights.sum())
    return None

"""Simulated people, as they truly move: reaching, walking and steering, and meaning no target.

Lengths are in units of the scene, which is about two across. Every habit is drawn from a wide
range, so that real people are likely to fall inside it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from qmind_ros.belief.targets.parameters import MOST_TARGETS

UNKNOWN, NO_TARGET = -1, -2
IDLE_DEEDS = ("rest", "wander", "stray")
MOST_IDLE_FRAMES, IDLE_WEIGHT = 250, 0.7
STRAY_COSINE = math.cos(math.radians(18))  # a stray reach keeps this far from the way to any target
_PACES = {"reach": (0.6, 4.0), "walk": (4.0, 25.0)}

Random = np.random.Generator


class Setting(NamedTuple):
    places: np.ndarray  # (n, 3)
    start: np.ndarray  # (3,)
    rate: float
    pace: float  # seconds for a reach
    freedom: np.ndarray  # (3,) how much of its movement goes along each axis


class Stretch(NamedTuple):
    path: np.ndarray  # (T, 3)
    meant: np.ndarray  # (T,) a target, NO_TARGET or UNKNOWN
    interest: np.ndarray  # (T, 3) what the person attends to; NaN for nothing in particular
    weights: np.ndarray  # (T,) in the loss


def log_uniform(random: Random, low: float, high: float) -> float:
    return low * (high / low) ** random.random()


def smooth_noise(random: Random, frames: int, width: float, axes: int = 3) -> np.ndarray:
    """(frames, axes) of unit variance, which changes over about `width` frames."""
    stride = max(1, int(width / 3))
    margin = math.ceil(3 * width / stride)
    white = random.normal(size=(frames // stride + 2 + 2 * margin, axes))
    coarse = gaussian_filter1d(white, width / stride, axis=0)[margin:]
    coarse *= math.sqrt(max(3.5 * width / stride, 1.0))
    whole, part = np.divmod(np.arange(frames), stride)
    return coarse[whole] + (coarse[whole + 1] - coarse[whole]) * part[:, None] / stride


def minimum_jerk(phase: np.ndarray) -> np.ndarray:
    """The progress of a human reach, from 0 to 1."""
    s = np.clip(phase, 0.0, 1.0)
    return s**3 * (10 - 15 * s + 6 * s**2)


def draw_setting(random: Random, style: str = "") -> Setting:
    """Mostly one that suits the style: people walk on floors, and reach in a second or two."""
    style = style if random.random() < 0.75 else ""
    sizes = (1, 1), (2, 2), (3, 3), (4, 6), (7, 12), (13, 28), (29, MOST_TARGETS)
    low, high = sizes[random.choice(len(sizes), p=[0.07, 0.18, 0.2, 0.26, 0.18, 0.1, 0.01])]
    places = random.uniform(-1, 1, (random.integers(low, high + 1), 3))
    depth = float(random.choice([0.0, 0.05, random.uniform(0.1, 1.0)], p=[0.45, 0.15, 0.4]))
    start, layout = random.uniform(-1.1, 1.1, 3), random.random()
    if style == "walk":
        depth, layout = 0.0, random.uniform(0.35, 0.7)
    if layout < 0.35:  # things on a table, some way off
        places *= log_uniform(random, 0.08, 0.9) * np.array([random.uniform(0.3, 1), 1, 1])
        start = np.array([-1.0, random.normal(0, 0.3), 0.0])
    elif layout < 0.6:  # the ways out of a room, of which one may be the way in
        places[:, :2] /= np.abs(places[:, :2]).max(axis=1, keepdims=True)
        places[:, 0] *= random.uniform(0.4, 1.0)
        if random.random() < 0.7 and len(places) > 1:
            start = 0.93 * places[0] + random.normal(0, 0.08, 3)
    places[:, 2] *= depth
    is_raised = random.random() < (0.6 if depth else 0.2) and style != "walk"
    start[2] = start[2] * depth + is_raised * random.uniform(0.0, 0.5)
    pace = log_uniform(random, *_PACES.get(style, (0.6, 25.0)))
    rate = min(max(log_uniform(random, 10, 100) / pace, 2.0), 100.0)
    return Setting(places, start, rate, pace, np.array([1, 1, float(depth > 0 or is_raised)]))


@dataclass
class Person:
    """One person in one setting. Each deed goes on from where the last one ended."""

    random: Random
    setting: Setting
    style: str  # "reach", "walk", "correct" or "axes"
    reach_share: float = 1.0  # of the way; a head that turns to a thing does not go there

    def __post_init__(self) -> None:
        self.here, self._reached = self.setting.start, UNKNOWN
        self._bend = log_uniform(self.random, 0.015, 0.25)
        self._miss = log_uniform(self.random, 0.004, 0.08)
        # Hands like what is near. Whoever walks has somewhere to go.
        self._laziness = max(self.random.uniform(-0.5, 2.0), 0.0) * (self.style != "walk")

    def perform(self, deeds: Sequence[str]) -> Stretch:
        stretches = []
        for deed in deeds:
            stretches.append(getattr(self, deed)())
            self.here = stretches[-1].path[-1]
        return Stretch(*map(np.concatenate, zip(*stretches, strict=True)))

    def reach(self, target: int | None = None) -> Stretch:
        random, places = self.random, self.setting.places
        if target is None:
            distances = np.linalg.norm(places - self.here, axis=1)
            odds = (distances > 0.15) / (distances + 0.1) ** self._laziness + 1e-9
            target = int(random.choice(len(places), p=odds / odds.sum()))
        goal, self._reached = places[target], target
        lean = random.normal(0, 0.4, 3) * self.setting.freedom * (self.reach_share < 1)
        path = self._travel(self.here + self.reach_share * (goal + lean - self.here))
        if random.random() < 0.06:  # they first set out for another
            astray = self._travel(places[random.integers(len(places))], len(path))
            turn = minimum_jerk(np.linspace(0, 1, len(path)) / random.uniform(0.3, 0.8))
            path += (astray - path) * self.reach_share * (1 - turn[:, None])
        stretch = self._stretch(path, target, goal)
        return stretch._replace(weights=stretch.weights * np.linspace(0.7, 2.3, len(path)))

    def dwell(self) -> Stretch:
        """While they stay at what they have reached for, they still want it."""
        frames = self._frames(log_uniform(self.random, 0.1, 3.0))
        goal = self.setting.places[self._reached]
        return self._stretch(np.tile(self.here, (frames, 1)), self._reached, goal, weight=0.2)

    def pause(self) -> Stretch:
        frames = self._frames(self.setting.pace * self.random.uniform(0.02, 0.7))
        return self._idle(np.tile(self.here, (frames, 1)), weight=0.1)

    def rest(self) -> Stretch:
        return self._idle(np.tile(self.here, (self._idle_frames(), 1)))

    def wander(self) -> Stretch:
        random, frames = self.random, self._idle_frames()
        width = max(self.setting.pace * self.setting.rate * log_uniform(random, 0.04, 0.8), 0.7)
        kind = random.random()
        if kind < 0.5:
            path = smooth_noise(random, frames, width)
        elif kind < 0.75:
            path = smooth_noise(random, frames, width * log_uniform(random, 0.01, 0.3) + 0.3)
            path = path.cumsum(axis=0) / max(path.cumsum(axis=0).std(axis=0).mean(), 1e-9)
        else:
            speeds = random.uniform(0.5, 1.5, 3 if random.random() < 0.6 else 1) / width
            path = 1.4 * np.sin(np.arange(frames)[:, None] * speeds + random.uniform(0, 7, 3))
        sizes = log_uniform(random, 0.02, 0.45) * self.setting.freedom
        sizes[2] *= random.random()
        return self._idle(self.here + sizes * (path - path[0]), weight=1.5)

    def stray(self) -> Stretch:
        """A reach like any other, for a place where there is no target."""
        random, setting = self.random, self.setting
        is_near_miss = random.random() < 0.6
        for _ in range(20):
            way = random.normal(size=3) * setting.freedom * [1, 1, 0.3]
            if is_near_miss:
                towards = setting.places[random.integers(len(setting.places))] - self.here
                way = towards + 0.5 * np.linalg.norm(towards) * way
            way *= random.uniform(0.4, 1.8) / (np.linalg.norm(way) + 1e-12)
            goal, ways = self.here + way, setting.places - self.here
            cosines = ways @ way / (np.linalg.norm(ways, axis=1) * np.linalg.norm(way) + 1e-12)
            if cosines.max() < STRAY_COSINE:
                path = self._travel(self.here + self.reach_share * way)
                stay = np.tile(path[-1], (self._frames(log_uniform(random, 0.1, 3.0)), 1))
                parts = self._idle(path, goal, weight=2.0), self._idle(stay, goal, weight=0.4)
                return Stretch(*map(np.concatenate, zip(*parts, strict=True)))
        return self.rest()

    def withdraw(self) -> Stretch:
        return self._idle(self._travel(self.setting.start), weight=0.5)

    def _travel(self, goal: np.ndarray, frames: int = 0) -> np.ndarray:
        random, freedom = self.random, self.setting.freedom
        distance = float(np.linalg.norm(goal - self.here))
        seconds = self.setting.pace * random.uniform(0.7, 1.3) * (0.65 + 0.35 * distance)
        phase = np.linspace(0, 1, frames or max(self._frames(seconds), 4))[:, None]
        progress = self._progress(phase)
        way = (goal - self.here) * (1 - self._miss * random.random() / max(distance, 0.2))
        way += math.sqrt(distance) * self._miss * 0.7 * random.normal(size=3) * freedom
        bends = random.normal(size=(3, 3)) * freedom * self._bend * np.array([[1], [0.4], [0.15]])
        bends[0, 2] = abs(bends[0, 2])  # hands are lifted on the way
        swerve = np.sin(np.pi * progress.mean(axis=1, keepdims=True) * [1, 2, 3]) @ bends
        return self.here + progress * way + distance * swerve

    def _progress(self, phase: np.ndarray) -> np.ndarray:
        random = self.random
        if self.style == "reach":
            return minimum_jerk(phase ** random.uniform(0.6, 1.2))
        if self.style == "walk":
            speed = np.exp(random.uniform(0, 0.5) * smooth_noise(random, len(phase), 4.0, axes=1))
            return (speed.cumsum(axis=0) - speed[0]) / speed[1:].sum()
        # A few pushes with pauses between them: along the way, or along one axis at a time.
        pushes = random.integers(2, 7)
        shares = random.dirichlet(0.9 ** np.arange(pushes), size=3 if self.style == "axes" else 1)
        starts = (np.arange(pushes) + np.append(0, random.uniform(-0.3, 0.3, pushes - 1))) / pushes
        lengths = np.minimum(random.uniform(0.4, 1.8, pushes) / pushes, 1 - starts)
        return minimum_jerk((phase - starts) / lengths) @ shares.T

    def _idle(
        self, path: np.ndarray, interest: np.ndarray | float = np.nan, weight: float = 1.0
    ) -> Stretch:
        stretch = self._stretch(path, NO_TARGET, interest, IDLE_WEIGHT * weight)
        if self._reached >= 0:  # when they stop wanting it cannot be told while they stay there
            is_near = np.linalg.norm(path - self.here, axis=1) < 0.05
            stretch.meant[is_near & (np.arange(len(path)) < 5 * self.setting.rate)] = UNKNOWN
        self._reached = UNKNOWN
        return stretch

    def _stretch(
        self, path: np.ndarray, meant: int, interest: np.ndarray | float, weight: float = 1.0
    ) -> Stretch:
        frames = len(path)
        columns = np.full(frames, meant), np.full((frames, 3), interest)
        return Stretch(path, *columns, np.full(frames, weight / frames))

    def _frames(self, seconds: float) -> int:
        return max(round(seconds * self.setting.rate), 1)

    def _idle_frames(self) -> int:
        seconds = self.setting.pace * log_uniform(self.random, 1.0, 10.0)
        return min(self._frames(seconds), MOST_IDLE_FRAMES)

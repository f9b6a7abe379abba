"""How often a hand that wants no target brings a commitment or a question, and one that does.

    python -m benchmarks.targets.idle [MODEL...]

The hands here are written apart from the simulated people that the built-in model learned from.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "test"))

import numpy as np
from support import targets as table

from benchmarks.timing import print_table
from qmind_ros.model.model import Model
from qmind_ros.model.storage import load_model

TRIALS, SECONDS, LEAST_ANGLE = 200, 10, 25
HOME = np.array([0.05, 0.02, 0.1])
TIME = np.arange(SECONDS * table.RATE)[:, None] / table.RATE
Random = np.random.Generator
Hand = Callable[[Random, np.ndarray], np.ndarray]


def go_and_stay(goal: np.ndarray, random: Random) -> np.ndarray:
    there = table.travel(HOME, goal, random.uniform(0.8, 2.5))
    return np.concatenate([table.stay(HOME, 0.5), there, table.stay(goal, 2.0)])


def sways(random: Random, _: np.ndarray) -> np.ndarray:
    phases = TIME * random.uniform(0.8, 3, 3) + random.uniform(0, 6, 3)
    return HOME + random.uniform(0.03, 0.12) * np.sin(phases)


def drifts(random: Random, _: np.ndarray) -> np.ndarray:
    return HOME + np.cumsum(random.normal(0, 0.04 / table.RATE**0.5, (len(TIME), 3)), axis=0)


def fidgets(random: Random, _: np.ndarray) -> np.ndarray:
    velocity, path = np.zeros(3), [HOME]
    for push in random.normal(0, 0.2 / table.RATE**0.5, (len(TIME), 3)):
        velocity += push - 2 * (velocity + path[-1] - HOME) / table.RATE
        path.append(path[-1] + velocity / table.RATE)
    return np.array(path)


def turns_away(random: Random, _: np.ndarray) -> np.ndarray:
    angle = random.choice([-1, 1]) * random.uniform(1.3, np.pi)
    return go_and_stay(HOME + 0.5 * np.array([np.cos(angle), np.sin(angle), 0]), random)


def passes_by(random: Random, places: np.ndarray) -> np.ndarray:
    ways = (places - HOME) / np.linalg.norm(places - HOME, axis=1, keepdims=True)
    while True:
        way = np.array([random.uniform(0.3, 0.8), random.uniform(-0.9, 0.9), 0]) - HOME
        if (ways @ way).max() < np.cos(np.radians(LEAST_ANGLE)) * np.linalg.norm(way):
            return go_and_stay(HOME + way, random)


HANDS: dict[str, Hand] = {
    "Rests": lambda *_: table.stay(HOME, SECONDS),
    "Sways": sways,
    "Drifts": drifts,
    "Fidgets": fidgets,
    "Reaches away from the table": turns_away,
    f"Reaches over the table, {LEAST_ANGLE}° or more from any target": passes_by,
    "Reaches for a target": lambda random, places: go_and_stay(places[0], random),
}


def conduct(model: Model, hand: Hand) -> str:
    """The shares of trials with a commitment, with one to target 0 first, and with a question."""
    counts = np.zeros(3)
    for seed in range(TRIALS):
        random = np.random.default_rng(seed)
        places = random.uniform([0.4, -0.4, 0], [0.7, 0.4, 0], (random.integers(2, 7), 3))
        path = table.shaken(hand(random, places), seed, random.choice([0.001, 0.003, 0.008]))
        _, events = table.play(model, table.scene_messages(path, dict(enumerate(places.tolist()))))
        made = [each.target for each in table.commitments(events)]
        counts += bool(made), made[:1] == ["0"], bool(table.questions(events))
    committed, right, asked = 100 * counts / TRIALS
    is_meant = hand is [*HANDS.values()][-1]
    return f"{committed:g}%{f' ({right:g}% right at first)' * is_meant}, {asked:g}%"


def rows(models: list[Model]) -> Iterator[list[str]]:
    for name, hand in HANDS.items():
        yield [name, *(conduct(model, hand) for model in models)]


if __name__ == "__main__":
    built_in, paths = table.day_one(), [Path(word) for word in sys.argv[1:]]
    tuned = [
        replace(built_in, ensemble=m.ensemble, policy=m.policy) for m in map(load_model, paths)
    ]
    header = ["A hand that...: commitment, question", "Built in", *(p.stem for p in paths)]
    print_table(header, rows([built_in, *tuned]))

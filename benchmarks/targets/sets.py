"""Four public sets of people who go for one of several targets: loading, bags and scoring.

QMIND_DATA/targets/NAME.npz has `positions`, perhaps `directions` or `commands`, `lengths`,
`targets` (padded with NaN), `target` (the one that was meant), `subject`, `split` and `rate_hz`.
"""

import csv
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[2] / "test"))

import numpy as np
from support.bags import START_NS, write_bag, write_labels
from support.targets import marker_array, place, ray, twist

NAMES = ("TabletopReach", "BoxedHead", "WalkSites", "GamepadTeleop")
ASK_COST, PAUSE_SECONDS = 0.2, 10.0
CUES = {"/body": "moves", "/ray": "points", "/stick": "steers"}


@dataclass(frozen=True)
class Reach:
    person: int
    seconds: np.ndarray  # (T,)
    positions: np.ndarray  # (T, 3), like the next two
    directions: np.ndarray | None
    commands: np.ndarray | None
    ids: list[int]  # new in each episode, and in random order, so that they tell nothing
    places: np.ndarray  # (n, 3)
    meant: int  # a place in those


@dataclass(frozen=True)
class TargetSet:
    rate: float
    train: list[Reach]
    test: list[Reach]

    @property
    def task(self) -> str:
        first = self.train[0]
        used = zip(CUES.items(), (first.positions, first.directions, first.commands), strict=True)
        inputs = [f"{t[1:]}: {{topic: {t}, cue: {cue}}}" for (t, cue), x in used if x is not None]
        return (
            f"rate: {self.rate}\ntargets: {{topic: /targets}}\ninputs: {{{', '.join(inputs)}}}\n"
            f"actions: {{assist: {{right: 0, wrong: 1}}, ask: {ASK_COST}}}\n"
        )


def load_set(name: str) -> TargetSet:
    data = dict(np.load(Path(os.environ["QMIND_DATA"], "targets", f"{name}.npz")))
    random, rate, splits = np.random.default_rng(0), float(data["rate_hz"]), ([], [])
    start, first_row, first_id = 0.0, 0, 1
    for episode, length in enumerate(data["lengths"]):
        rows, places = slice(first_row, first_row + length), data["targets"][episode].astype(float)
        places = places[np.isfinite(places[:, 0])]
        keys = "positions", "directions", "commands"
        cues = [data[key][rows].astype(float) if key in data else None for key in keys]
        ids = (first_id + random.permutation(len(places))).tolist()
        seconds, person = start + np.arange(length) / rate, int(data["subject"][episode])
        reach = Reach(person, seconds, *cues, ids, places, int(data["target"][episode]))
        splits[int(data["split"][episode])].append(reach)
        start, first_row, first_id = seconds[-1] + PAUSE_SECONDS, rows.stop, first_id + len(places)
    return TargetSet(rate, *splits)


def unbroken(reaches: Sequence[Reach], rate: float) -> list[Reach]:
    """Each person's reaches with no pause between them, so that nothing marks an episode."""
    joined: list[Reach] = []
    for reach in sorted(reaches, key=lambda each: each.person):
        follows = joined and joined[-1].person == reach.person
        start = joined[-1].seconds[-1] + (1 / rate if follows else PAUSE_SECONDS) if joined else 0.0
        joined.append(replace(reach, seconds=reach.seconds - reach.seconds[0] + start))
    return joined


def write_bags(reaches: Sequence[Reach], rate: float, folder: Path) -> list[Path]:
    """One for each person, with its label file."""
    bags = []
    for person in sorted({reach.person for reach in reaches}):
        own = [reach for reach in reaches if reach.person == person]
        messages = (message for reach in own for message in _messages(reach, rate))
        bags.append(write_bag(folder / f"person_{person}", messages))
        spans = [START_NS / 1e9 + r.seconds[[0, -1]] + [-0.4 / rate, 0.4 / rate] for r in own]
        rows = [
            (f"{a:.4f}", f"{b:.4f}", r.ids[r.meant]) for (a, b), r in zip(spans, own, strict=True)
        ]
        write_labels(bags[-1], rows)
    return bags


def _messages(reach: Reach, rate: float) -> Iterator[tuple[str, float, Any]]:
    for t, seconds in enumerate(reach.seconds.tolist()):
        if t % round(rate) == 0:
            targets = dict(sorted(zip(reach.ids, reach.places.tolist(), strict=True)))
            yield "/targets", seconds, marker_array(seconds, targets)
        yield "/body", seconds, place(seconds, reach.positions[t])
        if reach.directions is not None:
            yield "/ray", seconds, ray(seconds, reach.positions[t], reach.directions[t])
        if reach.commands is not None:
            yield "/stick", seconds, twist(seconds, reach.commands[t])


def decision_cost(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """Of one episode, whose frames weigh in proportion to their time."""
    costs = np.where(confidence >= 1 - ASK_COST, ~is_right, ASK_COST)
    return float(np.average(costs, weights=np.arange(1, len(costs) + 1)))


def score_replays(reaches: Sequence[Reach], tables: Iterable[Path]) -> float:
    """The mean cost. With `none` in the lead, a frame costs what asking does."""
    rows = [row for path in tables for row in csv.DictReader(path.read_text().splitlines())]
    rows.sort(key=lambda row: float(row["stamp"]))
    seconds = np.array([float(row["stamp"]) for row in rows]) - START_NS / 1e9
    leader = np.array([row["target"] for row in rows])
    confidence = np.array([float(row["confidence"]) for row in rows]) * (leader != "none")
    costs = []
    for reach in reaches:
        own = np.searchsorted(seconds, reach.seconds + 1e-3) - 1
        costs.append(decision_cost(confidence[own], leader[own] == str(reach.ids[reach.meant])))
    return float(np.mean(costs))

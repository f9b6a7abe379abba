"""Which target was meant at each frame: from labels, or else from where the person arrived."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from qmind_ros.bags.labels import UNLABELLED
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.errors import QmindError, listed, suggest
from qmind_ros.spelling import folded

if TYPE_CHECKING:
    from qmind_ros.bags.recording import Episode

TURNING = 0.85  # an approach began after the cue was last nearer than this share of its start


def target_ids(
    bag: Path, names: Sequence[str], episodes: Sequence["Episode"], warnings: list[str]
) -> list[str]:
    """The id that each of the labels' names means. `warnings` may explain why one is missing."""
    lists = {targets.ids: None for episode in episodes for targets in episode.targets}
    known = {NONE: None} | {target: None for ids in lists for target in ids}
    alike = {folded(target): target for target in known}
    meant = []
    for name in names:
        # A spreadsheet may have made 3.0 of the id 3.
        spellings = folded(name), name.removesuffix(".0"), name.removesuffix(",0")
        target = name if name in known else next(filter(None, map(alike.get, spellings)), None)
        if target is None:
            raise QmindError(
                f"{bag}: a label names '{name}', which is never among its targets. "
                + " ".join([suggest(name, known)] * (len(known) > 1) + warnings[:3])
            )
        meant.append(target)
    return meant


def settle_labels(
    bag: Path, episodes: Sequence["Episode"], ids: Sequence[str], moving_columns: Sequence[int]
) -> tuple[tuple[str, ...], list[str]]:
    """Add the labels of arrivals, and take off those of absent targets.

    The episodes' labels are places in `ids`, and then in the names that this gives, with warnings.
    """
    names = list(dict.fromkeys([*ids, *filter(None, (each.arrived for each in episodes))]))
    codes = {name: code for code, name in enumerate(names)}
    recoded = np.array([*map(codes.get, ids), UNLABELLED])
    absent: dict[str, None] = {}
    for episode in episodes:
        labels = episode.labels
        labels[:] = recoded[labels]
        if episode.arrived and labels.max() < 0:
            labels[_last_approach(episode, moving_columns) :] = codes[episode.arrived]
        given = set(labels.tolist())
        for frame in np.flatnonzero(labels >= 0).tolist():
            if names[labels[frame]] not in (NONE, *episode.targets[frame].ids):
                labels[frame] = UNLABELLED
        absent |= dict.fromkeys(names[code] for code in given - {UNLABELLED, *labels.tolist()})
    warning = (
        f"{bag}: labels of {listed([*absent])} are left out, as the target is not there at that "
        "time. Check their times and ids."
    )
    return tuple(names), [warning] * bool(absent)


def _last_approach(episode: "Episode", moving_columns: Sequence[int]) -> int:
    """Its first frame. What came before may have been a rest, or a reach for something else."""
    last = episode.targets[-1]
    goal = last.poses[last.ids.index(episode.arrived), :3]
    cues = [np.linalg.norm(episode.values[:, j : j + 3] - goal, axis=1) for j in moving_columns]
    distances = np.nan_to_num(min(cues, key=lambda each: np.nan_to_num(each[-1], nan=np.inf)))
    backwards = distances[::-1]
    earlier_visits = np.flatnonzero(backwards < TURNING * np.maximum.accumulate(backwards))
    is_far = earlier_visits[np.maximum.accumulate(backwards)[earlier_visits] > 2 * backwards[0]]
    approach = backwards[: is_far[0] if len(is_far) else None]
    return len(distances) - 1 - int(np.flatnonzero(approach >= 0.97 * approach.max())[0])

"""What to hold out: whole bags if that leaves every intent to learn from, or else episodes."""

from dataclasses import dataclass

import numpy as np

from qmind_ros.errors import QmindError
from qmind_ros.training.dataset import Dataset

FOLDS = 4


@dataclass(frozen=True)
class Folds:
    data: Dataset
    unit: str  # "bags", "episodes" or "stretches"
    of_episode: np.ndarray  # the fold that holds out each episode

    def __len__(self) -> int:
        return int(self.of_episode.max()) + 1


def make_folds(data: Dataset, random: np.random.Generator) -> Folds:
    rarest = data.intents[data.examples.argmin()]
    if data.examples.min() == 0:
        raise QmindError(
            f"No frame is labelled '{rarest}'. Label some examples of it, or take it out of the "
            "task. `qmind inspect BAG --task TASK` shows the labelled time."
        )
    if data.examples.min() == 1:
        raise QmindError(
            f"Too few episodes: '{rarest}' is labelled only once, and it takes two, one to learn "
            "from and one to check. Record more; ten is a fair start."
        )
    for unit, group in (("bags", data.bags), ("episodes", _neighbourhoods(data))):
        weight = data.weight_by(group[data.episode_of_frame])
        if np.count_nonzero(weight, axis=0).min() >= 2:
            return Folds(data, unit, _deal(weight, random)[group])
    data = data.cut_at(_between_examples(data))
    return Folds(data, "stretches", _deal(data.weight_by(data.episode_of_frame), random))


def _neighbourhoods(data: Dataset) -> np.ndarray:
    """A group for each episode. Neighbours share a person and a scene, so they stay together."""
    holds = data.weight_by(data.episode_of_frame) > 0
    group = np.arange(len(holds))
    for intent in range(len(data.intents)):
        episodes = np.flatnonzero(holds[:, intent] & (holds.sum(axis=1) == 1))
        for neighbours in np.array_split(episodes, FOLDS):
            group[neighbours] = neighbours[:1]
    return group


def _between_examples(data: Dataset) -> np.ndarray:
    """Cuts that part each intent's examples. None is at an example's start, to give it away."""
    starts, cuts = data.example_starts, []
    for intent in range(len(data.intents)):
        own = np.flatnonzero(data.labels[starts] == intent)
        firsts = [part[0] for part in np.array_split(own, min(FOLDS, len(own)))[1:]]
        cuts += [(starts[first - 1] + starts[first] + 1) // 2 for first in firsts]
    return np.array(cuts)


def _deal(weight: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A fold for each group, such that every intent is spread as evenly as the groups allow."""
    shares = weight / weight.sum(axis=0)
    count = min(FOLDS, int(shares.any(axis=1).sum()))
    held, fold_of_group = np.zeros((count, shares.shape[1])), np.zeros(len(shares), int)
    shuffled = random.permutation(len(shares))
    for group in shuffled[np.argsort(-shares[shuffled].max(axis=1).round(6), kind="stable")]:
        fold_of_group[group] = fold = np.lexsort([held.sum(axis=1), held @ shares[group]])[0]
        held[fold] += shares[group]
    return fold_of_group

"""What to hold out: whole bags if that leaves every intent to learn from, or else episodes."""

from dataclasses import dataclass

import numpy as np

from qmind_ros.errors import QmindError
from qmind_ros.training.dataset import Dataset

FOLDS = 4
STRETCHES = 16  # that a stream is cut into, if there is nothing else to hold out


@dataclass(frozen=True)
class Folds:
    data: Dataset
    unit: str  # "bags", "episodes" or "stretches"
    of_episode: np.ndarray  # the fold that holds out each episode

    def __len__(self) -> int:
        return int(self.of_episode.max()) + 1


def make_folds(data: Dataset, random: np.random.Generator) -> Folds:
    if len(absent := np.flatnonzero(data.weight_by(data.episode_of_frame).sum(axis=0) == 0)):
        raise QmindError(
            f"No frame is labelled '{data.intents[absent[0]]}'. Label some examples of it, or take "
            "it out of the task. `qmind inspect BAG --task TASK` shows the labelled time."
        )
    for unit in ("bags", "episodes", "stretches"):
        if unit == "stretches":
            data = data.cut_at(_label_changes(data))
        group = data.bags if unit == "bags" else _neighbourhoods(data)
        weight = data.weight_by(group[data.episode_of_frame])
        if (examples := np.count_nonzero(weight, axis=0)).min() >= 2:
            return Folds(data, unit, _deal(weight, random)[group])
    raise QmindError(
        f"Too few episodes: '{data.intents[examples.argmin()]}' is labelled in only one, and it "
        "takes at least two, one to learn from and one to check. Record more; ten is a fair start."
    )


def _neighbourhoods(data: Dataset) -> np.ndarray:
    """A group for each episode. Neighbours share a person and a scene, so they stay together."""
    holds = data.weight_by(data.episode_of_frame) > 0
    group = np.arange(len(holds))
    for intent in range(len(data.intents)):
        episodes = np.flatnonzero(holds[:, intent] & (holds.sum(axis=1) == 1))
        for neighbours in np.array_split(episodes, FOLDS):
            group[neighbours] = neighbours[:1]
    return group


def _label_changes(data: Dataset) -> np.ndarray:
    """Where to cut streams: at label changes, evenly, and wherever a rare intent starts."""
    known = np.flatnonzero(data.labels >= 0)
    previous, starts = known[:-1], known[1:]
    changed = data.labels[previous] != data.labels[starts]
    starts = starts[changed | (starts > previous + 1)]
    cuts = [starts[:0]]
    for intent in range(len(data.intents)):
        own = starts[data.labels[starts] == intent]
        cuts.append(own[:: max(1, len(own) * len(data.intents) // STRETCHES // 2)][:STRETCHES])
    return np.concatenate(cuts)


def _deal(weight: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A fold for each group, such that every intent is spread as evenly as the groups allow."""
    shares = weight / weight.sum(axis=0)
    count = min(FOLDS, np.count_nonzero(shares.any(axis=1)))
    held, fold_of_group = np.zeros((count, shares.shape[1])), np.zeros(len(shares), int)
    shuffled = random.permutation(len(shares))
    for group in shuffled[np.argsort(-shares[shuffled].max(axis=1).round(6), kind="stable")]:
        fold_of_group[group] = fold = np.lexsort([held.sum(axis=1), held @ shares[group]])[0]
        held[fold] += shares[group]
    return fold_of_group

"""Choose a rival's setting and temperature on held-out training data, then score it on the test."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from benchmarks.people_sets import Episode, PeopleSet, score

FOLDS = 5
FEWEST_HELD_OUT = 15  # more folds are run until this many episodes have been held out

Setting = tuple[Any, ...]
Logits = list[np.ndarray]  # (T, d) for each test episode


@dataclass(frozen=True)
class Rival:
    title: str
    settings: Callable[[PeopleSet], list[Setting]]
    # Learns from `.train` and predicts `.test`. Settings come together so that they can share work.
    predict: Callable[[PeopleSet, Sequence[Setting], int], Iterator[tuple[Setting, Logits]]]


def held_out_splits(people: PeopleSet) -> Iterator[PeopleSet]:
    """Splits of the training episodes: by person if there are several, else by episode."""
    rng = np.random.default_rng(0)
    subjects = np.array([episode.subject for episode in people.train])
    if len(set(subjects)) > 1:
        unique, index = np.unique(subjects, return_inverse=True)
        folds = rng.permutation(len(unique))[index] % FOLDS
    else:
        labels = [episode.labels[-1] for episode in people.train]
        folds = np.lexsort((rng.random(len(labels)), labels)).argsort() % FOLDS
    for fold in range(FOLDS):
        train = [episode for episode, f in zip(people.train, folds, strict=True) if f != fold]
        test = [episode for episode, f in zip(people.train, folds, strict=True) if f == fold]
        yield replace(people, train=train, test=test)
        if np.sum(folds <= fold) >= FEWEST_HELD_OUT:
            return


def calibrate(episodes: list[Episode], logits: Logits) -> tuple[float, float]:
    """The least log loss that a temperature can give, and that temperature."""
    z = np.concatenate(logits)
    labels = np.concatenate([episode.labels for episode in episodes])
    weights = np.concatenate([episode.weights for episode in episodes])

    def loss(log_temperature: float) -> float:
        log_p = log_softmax(z / np.exp(log_temperature), axis=1)
        return -np.average(log_p[np.arange(len(z)), labels], weights=weights)

    best = minimize_scalar(loss, bounds=(-4, 10), method="bounded", options={"xatol": 0.02})
    return float(best.fun), float(np.exp(best.x))


def search(rival: Rival, people: PeopleSet) -> dict[str, Any]:
    episodes: list[Episode] = []
    held_out: dict[Setting, Logits] = defaultdict(list)
    for split in held_out_splits(people):
        episodes += split.test
        for setting, logits in rival.predict(split, rival.settings(people), 0):
            held_out[setting] += logits
    results = {setting: calibrate(episodes, logits) for setting, logits in held_out.items()}
    best = min(results, key=results.__getitem__)
    loss, temperature = results[best]
    return {"setting": best, "temperature": temperature, "loss": loss, "tried": len(results)}


def test(rival: Rival, people: PeopleSet, choice: dict[str, Any], seed: int) -> dict[str, float]:
    """Learn from all the training episodes with the chosen setting, and score the test split."""
    [(_, logits)] = rival.predict(people, [tuple(choice["setting"])], seed)
    return score(people.test, [softmax(z / choice["temperature"], axis=1) for z in logits])

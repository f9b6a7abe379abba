"""quantum-mind's Gaussian Bayes filter, free to forget old frames and to discount evidence."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from quantum_mind.belief import GaussianBayesFilter

from benchmarks.accuracy.rivals.search import Logits, Rival, Setting
from benchmarks.people_sets import PeopleSet

MEMORIES = (1, 4, 16, 64, 256, 10**9)  # frames
DISCOUNTS = (1.0, 0.1, 0.01, 0.001)  # the longest memory with no discount is the published filter


def predict(
    people: PeopleSet, settings: Sequence[Setting], seed: int
) -> Iterator[tuple[Setting, Logits]]:
    frames = np.concatenate([episode.frames for episode in people.train])
    labels = np.concatenate([episode.labels for episode in people.train])
    model = GaussianBayesFilter(len(people.intents)).fit(frames[:, None], labels)
    # The package gives only a sequence's last belief. Its evidence adds up frame by frame.
    totals = [
        np.cumsum(np.log(model.predict_proba(e.frames[:, None]) + 1e-300) - model.logp, axis=0)
        for e in people.test
    ]
    for memory, discount in settings:
        yield (memory, discount), [model.logp + discount * _recent(z, memory) for z in totals]


def _recent(total: np.ndarray, memory: int) -> np.ndarray:
    recent = total.copy()
    recent[memory:] -= total[:-memory]
    return recent


GAUSSIAN = Rival(
    "quantum-mind's Gaussian filter", lambda _: list(product(MEMORIES, DISCOUNTS)), predict
)

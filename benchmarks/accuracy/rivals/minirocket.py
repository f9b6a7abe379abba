"""sktime's MiniRocket with a ridge classifier, on each episode's prefixes or a stream's windows."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product

import numpy as np
from sklearn.preprocessing import StandardScaler
from sktime.transformations.rocket import MiniRocketMultivariate

from benchmarks.accuracy.rivals.gru import raw_frames
from benchmarks.accuracy.rivals.search import Logits, Rival, Setting
from benchmarks.people_sets import PeopleSet

PENALTIES = (0.001, 0.01, 0.1, 1.0, 10.0)  # of the ridge, for each feature
SHORTEST = 9  # frames that MiniRocket's kernels span
PREFIXES, PREFIX_KERNELS = 20, 9_996
WINDOWS, WINDOW_KERNELS, TRAINING_WINDOWS, STRIDES_A_WINDOW = (16, 96), 2_520, 4_000, 6


def window(x: np.ndarray, end: int, length: int) -> np.ndarray:
    """The `length` frames before `end`, channels first. Frames off either edge repeat the edge."""
    return x[np.arange(end - max(length, SHORTEST), end).clip(0, len(x) - 1)].T


def classify(
    train: list[np.ndarray],
    targets: np.ndarray,
    test: list[np.ndarray],
    kernels: int,
    penalties: Sequence[float],
    seed: int,
) -> np.ndarray:
    """Ridge scores (penalties, test series, intents)."""
    rocket, scaler = MiniRocketMultivariate(kernels, random_state=seed), StandardScaler()
    known = scaler.fit_transform(rocket.fit_transform(np.array(train)).to_numpy())
    unknown = scaler.transform(rocket.transform(np.array(test)).to_numpy())
    prior = targets.mean(axis=0)
    # The singular vectors would serve all penalties at once, but cost more than a few solves.
    gram = (known @ known.T).astype(float) / kernels
    duals = [np.linalg.solve(gram + p * np.eye(len(gram)), targets - prior) for p in penalties]
    return prior + np.array([unknown @ (known.T @ d.astype(np.float32)) / kernels for d in duals])


def on_prefixes(people: PeopleSet, penalties: Sequence[float], seed: int) -> list[Logits]:
    """One classifier for each of `PREFIXES` lengths, whose answer holds until the next."""
    train, test = raw_frames(people)
    targets = np.eye(len(people.intents))[[episode.labels[-1] for episode in people.train]]
    # Closer together early on, where short episodes have all their weight.
    ends = np.unique(np.round(np.linspace(1, max(map(len, train)) ** (2 / 3), PREFIXES) ** 1.5))
    ends = ends.astype(int)
    scores = np.array(
        [
            classify(
                [window(x, end, end) for x in train],
                targets,
                [window(x, end, end) for x in test],
                PREFIX_KERNELS,
                penalties,
                seed,
            )
            for end in ends
        ]
    )
    newest = [np.searchsorted(ends, np.arange(1, len(x) + 1), side="right") - 1 for x in test]
    return [[scores[rows, p, n] for n, rows in enumerate(newest)] for p in range(len(penalties))]


def on_windows(
    people: PeopleSet, length: int, penalties: Sequence[float], seed: int
) -> list[Logits]:
    """One classifier of the last `length` frames, asked `STRIDES_A_WINDOW` times a window."""
    train, test = raw_frames(people)
    rng, lengths = np.random.default_rng(seed), np.array([len(x) for x in train])
    episodes = rng.choice(len(train), TRAINING_WINDOWS, p=lengths / lengths.sum())
    picks = list(zip(episodes, rng.integers(lengths[episodes]), strict=True))
    stride = max(length // STRIDES_A_WINDOW, round(people.rate / 20), 1)
    scores = classify(
        [window(train[n], t + 1, length) for n, t in picks],
        np.eye(len(people.intents))[[people.train[n].labels[t] for n, t in picks]],
        [window(x, t + 1, length) for x in test for t in range(0, len(x), stride)],
        WINDOW_KERNELS,
        penalties,
        seed,
    )
    firsts = np.cumsum([0, *(len(x[::stride]) for x in test[:-1])])
    rows = [first + np.arange(len(x)) // stride for first, x in zip(firsts, test, strict=True)]
    return [[of_penalty[r] for r in rows] for of_penalty in scores]


def predict(
    people: PeopleSet, settings: Sequence[Setting], seed: int
) -> Iterator[tuple[Setting, Logits]]:
    for length, members in groupby(settings, key=lambda setting: setting[0]):
        penalties = [penalty for _, penalty in members]
        if people.stream:
            results = on_windows(people, length, penalties, seed)
        else:
            results = on_prefixes(people, penalties, seed)
        yield from zip(product([length], penalties), results, strict=True)


def settings(people: PeopleSet) -> list[Setting]:
    return list(product(WINDOWS if people.stream else [None], PENALTIES))


MINIROCKET = Rival("MiniRocket on prefixes", settings, predict)

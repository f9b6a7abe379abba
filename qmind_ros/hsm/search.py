"""Choose which questions are incompatible, in what space, and at what ranks."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from qmind_ros.errors import QmindError
from qmind_ros.hsm.classical import order_tests
from qmind_ros.hsm.fitting import EXACT, Fit, Likelihood
from qmind_ros.hsm.poll import Poll
from qmind_ros.hsm.structure import Structure, smallest_structure

MOST_DIMENSION = 32
MOST_PARAMETERS = 400
# A Jacobian takes about parameters × cells × dimension² steps.
MOST_WORK = 2e7
MOST_CANDIDATES = 32
SIGNIFICANT = 0.05
STARTS = 30

_SCREENING_STARTS = 2
_FINALISTS = 3
_MOST_NEIGHBOURS = 8
_SAME_G2 = 0.005

Groups = Sequence[Sequence[int]]


class Candidate(NamedTuple):
    fit: Fit
    parameters: int  # those that the tables can tell apart


def candidate_structures(poll: Poll, incompatible: Groups = ()) -> list[Structure]:
    """Structures at ranks one and two, smallest first, for these groups or any that may fit."""
    structures = {
        (scale, smallest_structure(poll.sizes, groups, scale)): None
        for groups in ([incompatible] if incompatible else _groupings(poll))
        for scale in (1, 2)
    }
    return [s for _, s in sorted(structures, key=lambda pair: (pair[0], pair[1].dimension))]


def search(
    poll: Poll, structures: Sequence[Structure], choose_ranks: bool = True, seed: int = 0
) -> list[Candidate]:
    """Fits of the structures, best first. Of those with the same G², the smallest is best."""
    rng, fits = np.random.default_rng(seed), dict[Structure, Fit]()

    def best() -> Fit:
        least = min(fit.g2 for fit in fits.values())
        ties = [fit for fit in fits.values() if fit.g2 <= min(least + _SAME_G2, 2 * least + EXACT)]
        return min(ties, key=lambda fit: fit.structure.dimension)

    def attempt(some: Sequence[Structure], starts: int) -> None:
        for structure in some:
            if fits and best().g2 < EXACT and structure.dimension >= best().structure.dimension:
                continue
            fit = Likelihood(structure, poll.tables).fit(starts, rng)
            fits[structure] = min(fit, fits.get(structure, fit), key=lambda fit: fit.g2)

    attempt(_within_limits(poll, structures), _SCREENING_STARTS)
    finalists = sorted(fits, key=lambda structure: fits[structure].g2)[:_FINALISTS]
    attempt(finalists, STARTS)
    for finalist in finalists[:2] if choose_ranks else []:
        attempt(list(islice(finalist.neighbours(), _MOST_NEIGHBOURS)), 2 * _SCREENING_STARTS)
    winner = best()
    ranked = sorted(fits.values(), key=lambda fit: (fit is not winner, fit.g2))
    return [Candidate(f, Likelihood(f.structure, poll.tables).free_parameters(rng)) for f in ranked]


def context_free_rates(fit: Fit) -> list[np.ndarray]:
    """‖P_y ψ‖²: how each question would be answered if none came before it."""
    rates = np.linalg.norm(fit.projectors @ fit.states[0], axis=1) ** 2
    return np.split(rates, np.cumsum([len(ranks) for ranks in fit.structure.ranks])[:-1])


def _within_limits(poll: Poll, structures: Sequence[Structure]) -> list[Structure]:
    cells = sum(table.counts.size for table in poll.tables)

    def is_small(structure: Structure) -> bool:
        if structure.dimension > MOST_DIMENSION:
            return False
        parameters = 2 * structure.dimension + structure.angle_count
        return parameters <= min(MOST_PARAMETERS, MOST_WORK / cells / structure.dimension**2)

    if small := list(islice(filter(is_small, structures), MOST_CANDIDATES)):
        return small
    raise QmindError(
        f"The model is too large to fit. It may have {MOST_DIMENSION} dimensions and "
        f"{MOST_PARAMETERS} parameters, or fewer for a large table. Merge answers, split the file, "
        "or make more of the questions incompatible."
    )


def _groupings(poll: Poll) -> Iterator[Groups]:
    """The pairs whose order matters, or may, and each partition that splits none that does."""
    tests = order_tests(poll)
    pairs = [test.questions for test in tests if test.p < SIGNIFICANT]
    for suspects in filter(None, (pairs, [test.questions for test in tests])):
        yield _cliques(suspects, len(poll.questions))
    for parts in _partitions(len(poll.questions)):
        groups = [part for part in parts if len(part) > 1]
        if groups and all(any(set(pair) <= set(group) for group in groups) for pair in pairs):
            yield groups


def _cliques(pairs: Sequence[tuple[int, ...]], count: int) -> Groups:
    cliques: list[tuple[int, ...]] = []
    for size in range(count, 1, -1):
        for group in combinations(range(count), size):
            is_clique = all(pair in pairs for pair in combinations(group, 2))
            if is_clique and not any(set(group) <= set(larger) for larger in cliques):
                cliques.append(group)
    return sorted(cliques)


def _partitions(count: int) -> Iterator[list[tuple[int, ...]]]:
    if count == 0:
        yield []
        return
    for parts in _partitions(count - 1):
        for index, part in enumerate(parts):
            yield [*parts[:index], (*part, count - 1), *parts[index + 1 :]]
        yield [*parts, (count - 1,)]

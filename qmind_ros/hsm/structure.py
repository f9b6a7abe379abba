"""The space of a model: which questions are compatible, and the ranks of their projectors."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Structure:
    """A Kronecker product of factors, one for each group of mutually incompatible questions.

    A question acts on the factors of its groups, as U·diag(S)·U† ⊗ I. So two questions commute
    exactly when they share no group.
    """

    groups: tuple[tuple[int, ...], ...]
    dimensions: tuple[int, ...]  # of each group's factor
    ranks: tuple[tuple[int, ...], ...]  # of each question's projectors, on its own factors

    @property
    def dimension(self) -> int:
        return math.prod(self.dimensions)

    @property
    def angle_count(self) -> int:
        return 2 * sum(len(rows) for rows, _ in self._free_entries)

    def factors(self, question: int) -> list[int]:
        return [factor for factor, group in enumerate(self.groups) if question in group]

    def with_ranks(self, question: int, ranks: Sequence[int]) -> "Structure":
        changed = (*self.ranks[:question], tuple(ranks), *self.ranks[question + 1 :])
        return replace(self, ranks=changed)

    def neighbours(self) -> Iterator["Structure"]:
        """The structures in which one answer has given one rank to another."""
        for question, ranks in enumerate(self.ranks):
            for giver, taker in np.ndindex(len(ranks), len(ranks)):
                if giver != taker and ranks[giver] > 1:
                    moved = [r - (y == giver) + (y == taker) for y, r in enumerate(ranks)]
                    yield self.with_ranks(question, moved)

    def unitaries(self, angles: np.ndarray) -> list[np.ndarray]:
        """(..., s, s) U = exp(−iH) for each question, from (..., angle_count) entries of the H."""
        unitaries, used = [], 0
        entries = angles[..., ::2] + 1j * angles[..., 1::2]
        for ranks, (rows, columns) in zip(self.ranks, self._free_entries, strict=True):
            generator = np.zeros((*angles.shape[:-1], sum(ranks), sum(ranks)), dtype=complex)
            generator[..., rows, columns] = entries[..., used : used + len(rows)]
            used += len(rows)
            values, vectors = np.linalg.eigh(generator, UPLO="U")
            unitaries.append(vectors * np.exp(-1j * values)[..., None, :] @ _dagger(vectors))
        return unitaries

    def projectors(self, unitaries: Sequence[np.ndarray]) -> np.ndarray:
        """(..., all answers, D, D), question by question, on the whole space."""
        projectors = []
        for unitary, ranks, (inner, same_outer) in zip(
            unitaries, self.ranks, self._embeddings, strict=True
        ):
            rows = unitary[..., inner, :]
            for end, rank in zip(np.cumsum(ranks), ranks, strict=True):
                basis = rows[..., end - rank : end]
                projectors.append(basis @ _dagger(basis) * same_outer)
        return np.stack(projectors, axis=-3)

    @cached_property
    def _embeddings(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each basis vector's index on a question's factors, and which agree on all the others."""
        digits = np.indices(self.dimensions).reshape(len(self.dimensions), -1)
        embeddings = []
        for question in range(len(self.ranks)):
            own = self.factors(question)
            inner = np.ravel_multi_index(tuple(digits[own]), [self.dimensions[f] for f in own])
            others = np.delete(digits, own, axis=0)
            embeddings.append((inner, (others[:, :, None] == others[:, None, :]).all(axis=0)))
        return embeddings

    @cached_property
    def _free_entries(self) -> list[tuple[np.ndarray, ...]]:
        """The entries of each H that matter: those between the bases of two different answers.

        The first question to have a factor to itself defines that factor's basis, so has none.
        """
        entries, fixed = [], set()
        for question, ranks in enumerate(self.ranks):
            answer = np.repeat(np.arange(len(ranks)), ranks)
            free = answer[:, None] < answer
            if len(own := self.factors(question)) == 1 and own[0] not in fixed:
                fixed.add(own[0])
                free[:] = False
            entries.append(np.nonzero(free))
        return entries


def smallest_structure(
    sizes: Sequence[int], incompatible: Sequence[Sequence[int]], scale: int = 1
) -> Structure:
    """The least space for questions with `sizes` answers, each shared factor `scale` times larger.

    Questions in none of the `incompatible` groups get factors of their own, after those.
    """
    grouped = {question for group in incompatible for question in group}
    groups = [*map(tuple, incompatible), *((q,) for q in range(len(sizes)) if q not in grouped)]
    owned = [[f for f, group in enumerate(groups) if q in group] for q in range(len(sizes))]
    dimensions = [max([2, *(sizes[q] for q in group if len(owned[q]) == 1)]) for group in groups]
    for size, own in zip(sizes, owned, strict=True):
        while math.prod(dimensions[factor] for factor in own) < size:
            dimensions[min(own, key=dimensions.__getitem__)] += 1
    scaled = [n * (scale if len(g) > 1 else 1) for n, g in zip(dimensions, groups, strict=True)]
    return with_even_ranks(sizes, groups, scaled)


def with_even_ranks(
    sizes: Sequence[int], groups: Sequence[Sequence[int]], dimensions: Sequence[int]
) -> Structure:
    ranks = []
    for question, size in enumerate(sizes):
        span = math.prod(n for n, g in zip(dimensions, groups, strict=True) if question in g)
        ranks.append(tuple(span // size + (answer < span % size) for answer in range(size)))
    return Structure(tuple(map(tuple, groups)), tuple(dimensions), tuple(ranks))


def _dagger(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)

"""The probability of a sequence of answers, ‖Pₙ…P₁ψ‖², for many sequences and models at once."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

# The indices of (question, option), in the order in which they were asked.
Transcript = tuple[tuple[int, int], ...]


class AnswerSequences:
    """Sequences of answers to questions with `sizes` answers, laid out to share their prefixes.

    With `lapses`, an answer may also be a random one that leaves the state alone, so that a
    sequence's probability is a sum over the subsequences that were meant.
    """

    def __init__(self, histories: Sequence[Transcript], sizes: Sequence[int], lapses: bool) -> None:
        terms = [
            (index, meant, len(history) - count, _chance_of_lapses(history, meant, sizes))
            for index, history in enumerate(histories)
            for count in (range(len(history) + 1) if lapses else [len(history)])
            for meant in combinations(history, count)
        ]
        owners, meant, lapsed, chances = zip(*terms, strict=True)
        prefixes = {chain[:length] for chain in meant for length in range(len(chain) + 1)}
        chains = sorted(prefixes, key=lambda chain: (len(chain), chain))
        place = {chain: index for index, chain in enumerate(chains)}
        offsets = np.cumsum([0, *sizes])
        self._levels = [
            np.array([(place[c[:-1]], offsets[c[-1][0]] + c[-1][1]) for c in chains if len(c) == n])
            for n in range(1, len(chains[-1]) + 1)
        ]
        self._chain_of_term = np.array([place[chain] for chain in meant])
        self._first_terms = np.searchsorted(owners, np.arange(len(histories)))
        self._meant, self._lapsed = np.array([len(chain) for chain in meant]), np.array(lapsed)
        self._chances = np.array(chances)

    def probabilities(
        self, states: np.ndarray, projectors: np.ndarray, lapse: np.ndarray
    ) -> np.ndarray:
        """(B, sequences, Z) from states (B, Z, D), projectors (B, answers, D, D) and lapse (B,)."""
        vectors = states.swapaxes(1, 2)[:, None]
        for parents, answers in (level.T for level in self._levels):
            vectors = np.concatenate([vectors, projectors[:, answers] @ vectors[:, parents]], 1)
        norms = (vectors.real**2 + vectors.imag**2).sum(axis=2)
        weights = (1 - lapse[:, None]) ** self._meant * lapse[:, None] ** self._lapsed
        terms = norms[:, self._chain_of_term] * (weights * self._chances)[..., None]
        return np.add.reduceat(terms, self._first_terms, axis=1)


def _chance_of_lapses(history: Transcript, meant: Transcript, sizes: Sequence[int]) -> float:
    return float(np.prod([sizes[q] for q, _ in meant]) / np.prod([sizes[q] for q, _ in history]))

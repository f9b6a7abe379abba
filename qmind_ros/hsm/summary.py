"""Both models of a poll, side by side, as plain data."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from qmind_ros.hsm.classical import fit_joint, order_tests
from qmind_ros.hsm.poll import Poll
from qmind_ros.hsm.search import Candidate, context_free_rates, search
from qmind_ros.hsm.structure import Structure


def summarise(poll: Poll, structures: Sequence[Structure], choose_ranks: bool) -> dict:
    joint, candidates = fit_joint(poll), search(poll, structures, choose_ranks)
    best = candidates[0]
    saturated = sum(table.counts.size - 1 for table in poll.tables)
    g2 = {"hsm": best.fit.g2, "joint": joint.g2}
    parameters = {"hsm": best.parameters, "joint": joint.parameters}
    aic = {name: g2[name] + 2 * parameters[name] for name in g2}
    spare = {name: saturated - parameters[name] for name in g2}
    return {
        "g2": g2,
        "parameters": {**parameters, "saturated": saturated},
        "aic": aic,
        "p": {name: float(chdtrc(max(spare[name], 1), g2[name])) for name in g2},
        "preferred": "hsm" if aic["hsm"] < aic["joint"] - 0.01 else "joint",
        "rates": {
            "hsm": _named_rates(poll, context_free_rates(best.fit)),
            "joint": _named_rates(poll, joint.rates),
        },
        "order_effects": [
            {**test._asdict(), "questions": [poll.questions[q] for q in test.questions]}
            for test in order_tests(poll)
        ],
        "candidates": [_named_candidate(poll, candidate) for candidate in candidates],
    }


def _named_rates(poll: Poll, rates: Sequence[np.ndarray]) -> dict[str, dict[str, float]]:
    return {
        question: dict(zip(values, shares.tolist(), strict=True))
        for question, values, shares in zip(poll.questions, poll.values, rates, strict=True)
    }


def _named_candidate(poll: Poll, candidate: Candidate) -> dict:
    structure = candidate.fit.structure
    shared = [group for group in structure.groups if len(group) > 1]
    return {
        "incompatible": [[poll.questions[question] for question in group] for group in shared],
        "dimensions": list(structure.dimensions),
        "ranks": dict(zip(poll.questions, map(list, structure.ranks), strict=True)),
        "g2": candidate.fit.g2,
        "parameters": candidate.parameters,
        "aic": candidate.fit.g2 + 2 * candidate.parameters,
    }

"""What HSM is measured against: one joint distribution, and tests of question order."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from qmind_ros.errors import QmindError
from qmind_ros.hsm.fitting import deviances
from qmind_ros.hsm.poll import Poll

MOST_JOINT_CELLS = 20_000


class JointFit(NamedTuple):
    g2: float
    parameters: int  # those that the tables can tell apart
    rates: list[np.ndarray]  # of each question's answers


class OrderTest(NamedTuple):
    """For two questions that were asked in both orders."""

    questions: tuple[int, ...]
    g2: float  # of the hypothesis that order makes no difference
    degrees: int
    p: float
    qq: float | None  # the change in how often two binary answers agree, which HSM says is 0
    qq_p: float | None


def fit_joint(poll: Poll) -> JointFit:
    """Every table as a margin of one distribution, by expectation-maximisation."""
    sizes = poll.sizes
    if math.prod(sizes) > MOST_JOINT_CELLS:
        raise QmindError(
            f"These questions have {math.prod(sizes):,} combinations of answers, and the limit is "
            f"{MOST_JOINT_CELLS:,}. Merge answers, or split the file."
        )
    answers = np.indices(sizes).reshape(len(sizes), -1)
    counts = np.concatenate([table.counts.ravel() for table in poll.tables])
    totals = np.concatenate([np.full(t.counts.size, t.counts.sum()) for t in poll.tables])
    offsets = np.cumsum([0, *(table.counts.size for table in poll.tables)])
    cells = offsets[:-1, None] + [
        np.ravel_multi_index(tuple(answers[list(table.questions)]), table.counts.shape)
        for table in poll.tables
    ]
    joint = np.full(cells.shape[1], 1 / cells.shape[1])
    for _ in range(min(20_000, 10**9 // cells.size)):
        margins = np.bincount(cells.ravel(), np.tile(joint, len(cells)), len(counts))
        growth = (counts / margins.clip(min=1e-300))[cells].sum(axis=0) / counts.sum()
        # By convexity, G² is now within this of its least.
        if 2 * counts.sum() * (growth.max() - 1) < 1e-3:
            break
        joint *= growth
    rates = [np.bincount(row, joint) for row in answers]
    return JointFit(float(deviances(counts, totals * margins).sum()), _joint_rank(poll), rates)


def order_tests(poll: Poll) -> list[OrderTest]:
    tables = {table.questions: table.counts for table in poll.tables}
    return [
        _test_order(pair, np.array([counts, tables[pair[::-1]].T]))
        for pair, counts in tables.items()
        if pair < pair[::-1] and pair[::-1] in tables
    ]


def _joint_rank(poll: Poll) -> int:
    """A term for each answer, and for each pair of answers to two questions asked together."""
    pairs = {frozenset(table.questions) for table in poll.tables if len(table.questions) == 2}
    free = [size - 1 for size in poll.sizes]
    return sum(free) + sum(math.prod(free[question] for question in pair) for pair in pairs)


def _test_order(pair: tuple[int, ...], orders: np.ndarray) -> OrderTest:
    people, pooled = orders.sum(axis=(1, 2)), orders.sum(axis=0) / orders.sum()
    g2 = float(deviances(orders, people[:, None, None] * pooled).sum())
    degrees = max(int(np.count_nonzero(pooled)) - 1, 1)
    qq = qq_p = None
    if pooled.shape == (2, 2):
        agreed, overall = np.trace(orders, axis1=1, axis2=2) / people, np.trace(pooled)
        qq, variance = float(agreed[0] - agreed[1]), overall * (1 - overall) * (1 / people).sum()
        qq_p = float(chdtrc(1, qq**2 / variance)) if variance > 0 else 1.0
    return OrderTest(pair, g2, degrees, float(chdtrc(degrees, g2)), qq, qq_p)

"""How `COBRA.fit` learns: Adam from several starts, chosen on validation loss."""

import math
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.evidence import weigh
from qmind_ros.belief.filter import RunningFilter
from qmind_ros.belief.fit.adam import descend
from qmind_ros.belief.fit.architecture import Architecture
from qmind_ros.belief.fit.gaussian import gaussian_evidence
from qmind_ros.belief.kernels.passes import LEAST_PROBABILITY
from qmind_ros.belief.sequences import Batch, first_frames

VALIDATION_SHARE = 0.2
FEWEST_TO_JUDGE = 5  # validation sequences, to tell whether training helped at all
START_ANGLES = (0.1, 0.5, 0.25, 1.0)  # typical size of the random generator, restart by restart
RESTING_ANGLE = 0.02


class Schedule(NamedTuple):
    steps: int
    batch: int
    rate: float
    l2: float
    restarts: int
    seed: int


def penalised_loss(
    architecture: Architecture, theta: np.ndarray, batch: Batch, l2: float
) -> tuple[float, np.ndarray]:
    loss, gradient = architecture.loss_and_gradient(theta, batch)
    return loss + l2 * float(theta @ theta), gradient + 2 * l2 * theta


def best_restart(architecture: Architecture, data: Batch, schedule: Schedule) -> np.ndarray:
    """θ of the best restart, or the Gaussian start if none beats it by a standard error."""
    random = np.random.default_rng(schedule.seed)
    order, held = random.permutation(len(data)), int(VALIDATION_SHARE * len(data))
    training, validation = data.select(order[held:]), data.select(order[: held or None])

    def gradient_at(theta: np.ndarray) -> np.ndarray:
        batch = training
        if len(training) > schedule.batch:
            batch = training.select(random.choice(len(training), schedule.batch, replace=False))
        return penalised_loss(architecture, theta, batch, schedule.l2)[1]

    fitted = []
    for index in range(schedule.restarts):
        start = _start(architecture, training, START_ANGLES[index % len(START_ANGLES)], random)
        fitted.append(descend(gradient_at, start, schedule.steps, schedule.rate))
    losses = [_losses(architecture, theta, validation) for theta in fitted]
    best = int(np.sum(losses, axis=1).argmin())

    resting = _start(architecture, training, RESTING_ANGLE, random)
    leads = _losses(architecture, resting, validation) - losses[best]
    if held >= FEWEST_TO_JUDGE and leads.mean() < leads.std(ddof=1) / math.sqrt(held):
        return _start(architecture, data, RESTING_ANGLE, random)
    return fitted[best]


def _start(
    architecture: Architecture, data: Batch, angle: float, random: np.random.Generator
) -> np.ndarray:
    theta, d = np.zeros(architecture.size), architecture.dimension
    blocks = architecture.blocks(theta)
    slopes, biases = gaussian_evidence(data.frames[:, :-1], data.labels, d)
    blocks["linear"][:] = np.column_stack([slopes, biases.sum(axis=1)])
    counts = np.bincount(data.labels[data.bounds[:-1]], minlength=d) + 1
    blocks["log_prior"][:] = np.log(counts / counts.mean())
    # H = 0 is a saddle, so the symmetry is broken at random.
    spread = angle / math.sqrt(d * architecture.features)
    blocks["generators"][:] = random.normal(0.0, spread, blocks["generators"].shape)
    return theta


def _losses(architecture: Architecture, theta: np.ndarray, data: Batch) -> np.ndarray:
    """Each sequence's share of the cross-entropy."""
    evidence, dynamics = architecture.member(theta)
    logits, context, _ = weigh(evidence, data.frames)
    probs, _ = RunningFilter(dynamics).advance(logits, context, first_frames(data.bounds))
    surprise = -np.log(probs[np.arange(len(probs)), data.labels] + LEAST_PROBABILITY)
    return np.add.reduceat(data.weights * surprise, data.bounds[:-1])

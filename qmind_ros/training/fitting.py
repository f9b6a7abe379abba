"""Fitting one member to some episodes, and reading others with it.

Most of a fit goes into the evidence, which the cheap Bayes limit learns as well as any. So that is
fitted first, and each variant goes on from there for a few steps.
"""

from collections.abc import Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.evidence import weigh
from qmind_ros.belief.filter import RunningFilter, Trace
from qmind_ros.belief.fit.adam import descend
from qmind_ros.belief.fit.architecture import Architecture, Member
from qmind_ros.belief.inference import join_traces
from qmind_ros.belief.parameters import MOST_DIMENSIONS
from qmind_ros.belief.sequences import chunks, first_frames, rows_between
from qmind_ros.training.augmentation import augment, kept_units
from qmind_ros.training.features import FeatureSet
from qmind_ros.training.options import Variant
from qmind_ros.training.starts import first_gain, start
from qmind_ros.training.windows import Windows

FIRST_STEPS, FURTHER_STEPS = 280, 120
FURTHER_PACE = 0.5  # of the learning rate, for what has been learned before
HIDDEN_UNITS = 64
CONTEXT_SIGNALS = 4
RAW_BETA = 2.0

_NETWORK = ("linear", "context", "hidden", "output")
USUAL_RATE = 0.05
RAW_RATES = {"generators": 0.03}
ENCODED_RATES = RAW_RATES | dict.fromkeys([*_NETWORK, "states"], 0.01)
ENCODED_DECAY = dict.fromkeys([*_NETWORK, "generators"], 0.3)
# Raw frames get no augmentation. Instead the Gaussian start weighs as much as this many frames.
RAW_PULL = {
    "linear": 200,
    "log_prior": 200,
    "generators": 20,
    "logit_leak": 1,
    "logit_tempering": 1,
}


class Job(NamedTuple):
    data: FeatureSet
    episodes: np.ndarray
    variant: Variant
    forgetting: bool
    seed: tuple[int, ...]


class Fit(NamedTuple):
    member: Member
    learned: dict[str, np.ndarray]  # θ by block, for another fit to go on from


def groundwork(variant: Variant) -> Variant:
    """What is fitted before this variant. A learned readout has no Bayes limit to start from."""
    if variant.spare_dimensions is not None:
        return variant
    return replace(variant, limit="bayes", description="")


def fit_member(job: Job, earlier: Fit | None, stopped: Event | None = None) -> Fit:
    data, episodes, variant, forgetting, seed = job
    random = np.random.default_rng((*seed, earlier is not None))
    architecture = _architecture(data, variant, forgetting)
    windows = Windows(data, episodes, random)
    rows, _ = rows_between(data.bounds[episodes], data.bounds[episodes + 1])
    rows = rows[data.labels[rows] >= 0]
    anchor = start(architecture, data, rows, random)
    pull = _by_block(architecture, {} if variant.encoder else RAW_PULL) / len(rows)

    def gradient_at(theta: np.ndarray) -> np.ndarray:
        if stopped and stopped.is_set():
            raise CancelledError
        batch = windows.draw()
        augment(batch, data.encoder, random)
        kept = kept_units(batch, architecture.hidden, random)
        gradient = architecture.loss_and_gradient(theta, batch, kept)[1]
        return gradient if variant.encoder else gradient + pull * (theta - anchor)

    rate = _by_block(architecture, ENCODED_RATES if variant.encoder else RAW_RATES, USUAL_RATE)
    decay = _by_block(architecture, ENCODED_DECAY if variant.encoder else {})
    theta = anchor.copy()
    for name, block in earlier.learned.items() if earlier else ():
        architecture.blocks(theta)[name][:] = block
        architecture.blocks(rate)[name][:] *= FURTHER_PACE
    theta = descend(gradient_at, theta, FURTHER_STEPS if earlier else FIRST_STEPS, rate, decay)
    learned = {name: block for name, block in architecture.blocks(theta).items() if block.size}
    return Fit(architecture.member(theta), learned)


def as_fit(member: Member, job: Job) -> Fit:
    """A member of a model file, for `job` to go on from."""
    architecture = _architecture(job.data, job.variant, job.forgetting)
    return Fit(member, architecture.blocks_of(member, first_gain(job.data.encoder)))


def read_episodes(member: Member, data: FeatureSet, episodes: np.ndarray) -> Trace:
    """The uncalibrated beliefs over these episodes, end to end."""
    rows, bounds = rows_between(data.bounds[episodes], data.bounds[episodes + 1])
    running, fresh, parts = RunningFilter(member.dynamics), first_frames(bounds), []
    for part in chunks(len(rows), data.encoder.width):
        logits, context, _ = weigh(member.evidence, data.features[rows[part]].astype(float))
        parts.append(running.advance(logits, context, fresh[part]))
    return join_traces(parts)


def _architecture(data: FeatureSet, variant: Variant, forgetting: bool) -> Architecture:
    spare = variant.spare_dimensions
    return Architecture(
        data.intents,
        data.encoder.width,
        signals=CONTEXT_SIGNALS if variant.encoder else len(data.encoder.value_mean),
        limit=variant.limit,
        beta=None if variant.encoder else RAW_BETA,
        hidden=HIDDEN_UNITS if variant.encoder else 0,
        forgets=forgetting,
        readout_dimension=None if spare is None else min(data.intents + spare, MOST_DIMENSIONS),
    )


def _by_block(
    architecture: Architecture, values: Mapping[str, float], otherwise: float = 0.0
) -> np.ndarray:
    vector = np.empty(architecture.size)
    for name, block in architecture.blocks(vector).items():
        block[:] = values.get(name, otherwise)
    return vector

"""Fitting one member to some episodes, and reading others with it."""

import math
from concurrent.futures import CancelledError
from threading import Event

import numpy as np

from qmind_ros.belief.adam import descend
from qmind_ros.belief.architecture import Architecture
from qmind_ros.belief.encoding import chunks
from qmind_ros.belief.ensemble import Trace
from qmind_ros.belief.filtering import Filters
from qmind_ros.belief.gaussian import gaussian_evidence
from qmind_ros.belief.member import Member
from qmind_ros.belief.sequences import first_frames, rows_between
from qmind_ros.training.dataset import Encoded
from qmind_ros.training.options import Variant
from qmind_ros.training.recipe import R
from qmind_ros.training.windows import Windows

RAW_BETA = 2.0


def fit_member(
    data: Encoded,
    episodes: np.ndarray,
    variant: Variant,
    forgetting: bool,
    seed: tuple[int, ...],
    stopped: Event | None = None,
) -> Member:
    random = np.random.default_rng(seed)
    architecture, windows = (
        _architecture(data, variant, forgetting),
        Windows(data, episodes, random),
    )

    def gradient_at(theta: np.ndarray) -> np.ndarray:
        if stopped and stopped.is_set():
            raise CancelledError
        batch, kept = windows.draw(), None
        if architecture.hidden and R.dropout:
            kept = random.random((architecture.hidden, len(batch)), np.float32) >= R.dropout
            kept = np.repeat(kept / np.float32(1 - R.dropout), np.diff(batch.bounds), axis=1)
        return architecture.loss_and_gradient(theta, batch, kept)[1]

    start = _start(architecture, data, episodes, random)
    rate, decay = np.full((2, architecture.size), [[R.lr_s], [0.0]])
    rates, decays = architecture.blocks(rate), architecture.blocks(decay)
    for name in ("linear", "context", "hidden", "output"):
        rates[name][:] = R.lr if variant.encoder else R.raw_lr
        decays[name][:] = R.decay if variant.encoder else R.raw_decay
    if variant.encoder:
        rates["linear"][:] *= R.linear
    rates["generators"][:], decays["generators"][:] = (
        R.lr_h,
        R.decay_h if variant.encoder else R.raw_decay,
    )
    rates["states"][:] = 0.01
    return architecture.member(descend(gradient_at, start, R.steps, rate, decay))


def read_episodes(members: list[Member], data: Encoded, episodes: np.ndarray) -> Trace:
    """The uncalibrated beliefs over these episodes, end to end."""
    rows, bounds = rows_between(data.bounds[episodes], data.bounds[episodes + 1])
    running, fresh = Filters(members).start(), first_frames(bounds)
    parts = [
        running.advance(data.features[rows[part]].astype(float), fresh[part])
        for part in chunks(len(rows))
    ]
    return Trace(*map(np.concatenate, zip(*parts, strict=True)))


def _architecture(data: Encoded, variant: Variant, forgetting: bool) -> Architecture:
    spare = variant.spare_dimensions
    return Architecture(
        data.outcomes,
        data.encoder.width,
        signals=R.signals if variant.encoder else len(data.encoder.value_mean),
        limit=variant.limit,
        beta=None if variant.encoder else RAW_BETA,
        hidden=R.hidden if variant.encoder else 0,
        forgets=forgetting,
        readout_dimension=None if spare is None else data.outcomes + spare,
    )


def _start(
    architecture: Architecture, data: Encoded, episodes: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    theta = np.zeros(architecture.size)
    blocks, d = architecture.blocks(theta), architecture.dimension
    rows, _ = rows_between(data.bounds[episodes], data.bounds[episodes + 1])
    rows = rows[data.labels[rows] >= 0]
    totals = np.bincount(data.labels[rows], data.weights[rows], d) + 0.01 * data.weights[rows].sum()
    blocks["log_prior"][:] = np.log(totals / totals.mean())

    spreads = {
        "generators": R.angle / math.sqrt(d * (1 + architecture.signals)),
        "context": 1 / math.sqrt(architecture.features),
        "hidden": 1 / math.sqrt(architecture.features),
        "output": 0.1,
        "states": 0.03,
    }
    for name, spread in spreads.items():
        blocks[name][:] = random.normal(0.0, spread, blocks[name].shape)
    for state in range(d if len(blocks["states"]) else 0):
        blocks["states"][state % data.outcomes, state, 2 * state] += 1.0

    if architecture.hidden:
        frames_remembered = max(1.0, R.memory * data.encoder.rate)
        if architecture.forgets:
            blocks["logit_tempering"][:] = blocks["log_gain"][:] = -math.log(frames_remembered)
            blocks["logit_leak"][:] = R.leak
        else:
            blocks["output"][:] /= frames_remembered
    else:
        m, inputs = len(data.encoder.value_mean), data.encoder.inputs
        slopes, biases = gaussian_evidence(
            data.features[rows, :m].astype(float), data.labels[rows], d
        )
        blocks["linear"][:, :m] = slopes
        blocks["linear"][:, -inputs:] = biases @ np.eye(inputs)[data.encoder.input_of_value]
        blocks["logit_tempering"][:] = -math.log(max(10, data.encoder.rate))
        blocks["logit_leak"][:] = R.leak - 1
        blocks["log_gain"][:] = -1
    return theta

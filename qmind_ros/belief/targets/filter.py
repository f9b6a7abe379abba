"""From scenes to a density matrix over their targets: the geometry, the network and the filter."""

from typing import NamedTuple

import numpy as np

from qmind_ros.belief.kernels import geometry, pairs, records
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.targets.parameters import SIGNALS, TargetNetwork
from qmind_ros.belief.targets.scenes import Scenes
from qmind_ros.belief.threads import on_one_thread

MOST_FORGOTTEN = 2.0  # memories in a frame; more would only make the logits huge


class TargetTrace(NamedTuple):
    probs: np.ndarray  # (rows + T,): each frame's targets, and then its `none`
    bounds: np.ndarray  # of the frames, in `probs`
    coherence: np.ndarray  # (T,)


class Activations(NamedTuple):
    layers: list[np.ndarray]  # each (V · rows, units), from the features to the output
    chosen: np.ndarray  # (rows,): the row of the view that speaks most for the target


class RunningTargets:
    """One person's belief, which each call carries on."""

    def __init__(self, network: TargetNetwork, views: int) -> None:
        self._network, self._memories = network, new_memories(views)
        self.rho, self._context = np.ones((1, 1), complex), np.zeros((0, SIGNALS))
        self._work = new_work()
        self._filter = compiled(pairs.filter_targets, allocates=True)

    def advance(self, scenes: Scenes) -> TargetTrace:
        """The Born probabilities, before any calibration."""
        return self.advance_with_units(scenes)[0]

    def advance_with_units(self, scenes: Scenes) -> tuple[TargetTrace, np.ndarray]:
        """The same, and the network's last hidden layer for each target."""
        _check_previous(scenes, len(self._context))
        weighed, activations = weigh_targets(self._network, scenes, encode(scenes, self._memories))
        frames = len(scenes.fresh)
        bounds = scenes.bounds + np.arange(frames + 1)
        trace = TargetTrace(np.empty(bounds[-1]), bounds, np.empty(frames))
        order, state = (scenes.bounds, scenes.previous, scenes.fresh), (self.rho, self._context)
        with on_one_thread():  # or a frame with 60 targets takes twenty times as long
            self.rho, self._context = self._filter(
                weighed, *order, *state, self._work, trace.probs, trace.coherence
            )
        return trace, activations.layers[-2].take(activations.chosen, axis=0)


def calibrated(trace: TargetTrace, power: float) -> TargetTrace:
    probs, firsts = trace.probs**power, trace.bounds[:-1]
    probs /= np.add.reduceat(probs, firsts).repeat(trace.bounds[1:] - firsts)
    return TargetTrace(probs, trace.bounds, trace.coherence)


def encode(scenes: Scenes, memories: np.ndarray, dtype: type = float) -> np.ndarray:
    """(V, rows, features)"""
    frames, rows = len(scenes.fresh), scenes.bounds[-1]
    wanted = (frames, len(memories), geometry.VIEW_WIDTH), (frames,), (rows, 3), (frames + 1,)
    shapes = scenes.views.shape, scenes.periods.shape, scenes.places.shape, scenes.bounds.shape
    if shapes != wanted or len(scenes.previous) != rows:
        raise ValueError(f"Scenes must have the shapes {wanted}, not {shapes}.")
    features = np.zeros((len(memories), rows, geometry.FEATURES))
    compiled(geometry.encode_targets)(*scenes[:5], memories, features)
    return features.astype(dtype, copy=False)


def weigh_targets(
    network: TargetNetwork, scenes: Scenes, features: np.ndarray
) -> tuple[pairs.Weighed, Activations]:
    """Of two hands or two rays, the one that speaks more for a target gives its evidence."""
    views, rows, width = features.shape
    layers = [features.reshape(-1, width)]
    for weights in network.layers:
        units = layers[-1].dot(weights.T.astype(features.dtype, copy=False))
        layers.append(units if weights is network.output_layer else np.maximum(units, 0, out=units))
    # A view that lacks a cue is vague, which must not outbid a hand that is seen to rest.
    cues_seen = features.take(geometry.CUE_FLAGS, axis=2).sum(axis=2)
    bids = layers[-1][:, 0].reshape(views, rows) + 1e3 * cues_seen
    chosen = bids.argmax(axis=0) * rows + np.arange(rows)
    output = layers[-1].take(chosen, axis=0).astype(float, copy=False)
    # With this gain, steady evidence leads to the network's own log-odds at any rate.
    gain = np.expm1(np.minimum(scenes.periods / network.memory_seconds, MOST_FORGOTTEN))
    weighed = pairs.Weighed(
        output[:, 0] * gain.repeat(scenes.counts),
        np.tanh(output[:, 1:]),
        gain / (1 + gain),
        -np.expm1(scenes.periods / -(network.coherence_seconds or 1e-300)),
        network.exponent,
    )
    return weighed, Activations(layers, chosen)


def new_memories(views: int) -> np.ndarray:
    return np.zeros((views, *geometry.MEMORY_SHAPE))


def new_work() -> np.ndarray:
    work = records.allocate(1, records.pairs_type(2 * SIGNALS))
    work["one"] = records.identity(2 * SIGNALS)
    return work


def _check_previous(scenes: Scenes, carried: int) -> None:
    """The kernels check no index."""
    if not scenes.fresh[0] and scenes.previous[: scenes.bounds[1]].max(initial=-1) >= carried:
        raise ValueError("These scenes do not follow the last ones.")

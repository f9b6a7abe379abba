"""A `TargetNetwork` as one unconstrained vector θ, and the exact gradient of its loss."""

import math
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.kernels import pairs
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.targets.filter import (
    MOST_FORGOTTEN,
    Activations,
    encode,
    new_memories,
    new_work,
    weigh_targets,
)
from qmind_ros.belief.targets.parameters import TargetNetwork
from qmind_ros.belief.targets.scenes import Scenes, join_scenes


class Example(NamedTuple):
    """Labelled scenes: one episode, or a batch of them."""

    scenes: Scenes
    labels: np.ndarray  # (T,) a place among the frame's targets and `none`; −1 where unknown
    weights: np.ndarray  # (T,)

    def cut(self, start: int, end: int) -> "Example":
        return Example(self.scenes.cut(start, end), self.labels[start:end], self.weights[start:end])


def join_examples(examples: list[Example]) -> Example:
    scenes, labels, weights = zip(*examples, strict=True)
    return Example(join_scenes(scenes), np.concatenate(labels), np.concatenate(weights))


def to_vector(network: TargetNetwork) -> np.ndarray:
    times = np.log([network.memory_seconds, network.coherence_seconds or 1.0])
    return np.concatenate([*network.layers, network.coupling, times], axis=None)


def from_vector(theta: np.ndarray, like: TargetNetwork) -> TargetNetwork:
    """A network with the shapes of `like`, and in the same classical limit if that is in one."""
    shapes = [array.shape for array in (*like.layers, like.coupling)]
    *blocks, times = np.split(theta, np.cumsum([math.prod(shape) for shape in shapes]))
    first, second, output, coupling = map(np.reshape, blocks, shapes)
    memory, coherence = np.exp(times).tolist()
    rotates, is_coherent = like.kind != "bayes", like.kind == "full"
    return TargetNetwork(first, second, output, coupling * rotates, memory, coherence * is_coherent)


def loss_and_gradient(
    network: TargetNetwork, batch: Example, precision: type = np.float32
) -> tuple[float, np.ndarray]:
    """The weighted cross-entropy of the labels, and its derivative by θ."""
    scenes = batch.scenes
    features = encode(scenes, new_memories(scenes.views.shape[1]), precision)
    weighed, activations = weigh_targets(network, scenes, features)
    bar = pairs.Weighed(*map(np.zeros_like, weighed))
    order = scenes.bounds, scenes.previous, scenes.fresh
    differentiate = compiled(pairs.differentiate_targets, allocates=True)
    loss = differentiate(weighed, *order, batch.labels, batch.weights, new_work(), bar)

    # The logits are gain · output, where gain = e^x − 1 and λ = 1 − e^−x for x = period / memory.
    kept, x = 1 - weighed.tempering, scenes.periods / network.memory_seconds
    x_rate = np.where(x < MOST_FORGOTTEN, -x, 0.0)  # by the log of the memory
    gain = (weighed.tempering / kept).repeat(scenes.counts)
    memory_bar = (bar.tempering * kept) @ x_rate + (bar.logits * weighed.logits) @ (
        x_rate / weighed.tempering
    ).repeat(scenes.counts)
    coherence_bar = -(bar.dephasing * (1 - weighed.dephasing)) @ scenes.periods
    times_bar = [memory_bar, coherence_bar / (network.coherence_seconds or 1.0)]

    real, imaginary = bar.exponent.real, bar.exponent.imag
    coupling_bar = 0.5 * (real - real.T - imaginary - imaginary.T) * (network.kind != "bayes")
    output_bar = np.column_stack([bar.logits * gain, bar.context * (1 - weighed.context**2)])
    layers_bar = _through_network(network, activations, output_bar.astype(precision))
    return loss, np.concatenate([*layers_bar, coupling_bar, times_bar], axis=None)


def _through_network(
    network: TargetNetwork, activations: Activations, units_bar: np.ndarray
) -> list[np.ndarray]:
    layers_bar: list[np.ndarray] = []
    for weights, every in zip(network.layers[::-1], activations.layers[-2::-1], strict=True):
        inputs = every if len(every) == len(units_bar) else every[activations.chosen]
        layers_bar.insert(0, units_bar.T @ inputs)
        if weights is not network.first_layer:
            units_bar = units_bar @ weights.astype(inputs.dtype)
            units_bar *= inputs > 0
    return layers_bar

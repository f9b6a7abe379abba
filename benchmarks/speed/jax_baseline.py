"""The speed baseline for training: the COBRA loss under jax.jit, differentiated by JAX, in float64.

Which way of writing it is fastest depends on the dimension, so `gradient_seconds` times three and
returns the best. Compile time is not counted.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from benchmarks.timing import best_seconds

jax.config.update("jax_enable_x64", True)

Product = Callable[[Array, Array], Array]


def broadcast_product(a: Array, b: Array) -> Array:
    return (a[..., :, :, None] * b[..., None, :, :]).sum(axis=-2)


def rotation_by_eigh(generator: Array, product: Product) -> Array:
    values, vectors = jnp.linalg.eigh(generator)
    return product(vectors * jnp.exp(-1j * values)[..., None, :], vectors.mT.conj())


def rotation_by_series(generator: Array, product: Product) -> Array:
    a, one = -1j * generator / 16, jnp.eye(generator.shape[-1])
    a2 = product(a, a)
    a3 = product(a2, a)
    tail = one / 6 + a / 24 + a2 / 120 + product(a3, one / 720 + a / 5040 + a2 / 40320)
    rotation = one + a + a2 / 2 + product(a3, tail)
    for _ in range(4):
        rotation = product(rotation, rotation)
    return rotation


WAYS = [
    (rotation_by_eigh, jnp.matmul),
    (rotation_by_series, jnp.matmul),
    (rotation_by_series, broadcast_product),
]


def loss(theta: dict[str, Array], x: Array, y: Array, rotate: Callable, product: Product) -> Array:
    frames, d = x.swapaxes(0, 1), len(theta["b"])
    generators = theta["H"] + theta["H"].mT + 1j * (theta["H"] - theta["H"].mT)
    g = jax.nn.sigmoid(theta["g"])

    def step(rho: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        frame, previous = pair
        u = rotate(
            generators[0] + jnp.tensordot(jnp.tanh(2 * previous), generators[1:], 1), product
        )
        logits = frame @ theta["W"].T + theta["b"]
        weights = jnp.exp((logits - logits.max(axis=-1, keepdims=True)) / 2)
        measurement = product(u * weights[:, None, :], u.mT.conj())
        rho = product(product(measurement, rho), measurement)
        rho = rho / jnp.trace(rho, axis1=1, axis2=2).real[:, None, None] * (1 - g + g * jnp.eye(d))
        return rho, jnp.diagonal(rho, axis1=1, axis2=2).real

    start = jnp.broadcast_to(jnp.diag(jax.nn.softmax(theta["prior"])) + 0j, (len(x), d, d))
    _, probs = jax.lax.scan(step, start, (frames, jnp.concatenate([0 * frames[:1], frames[:-1]])))
    t = jnp.arange(1, len(frames) + 1)
    return -(t / t.sum()) @ jnp.log(probs[:, jnp.arange(len(y)), y]).mean(axis=1)


def gradient_seconds(x: np.ndarray, y: np.ndarray, d: int) -> float:
    rng, m = np.random.default_rng(0), x.shape[2]
    theta = {
        "H": jnp.array(rng.normal(size=(m + 1, d, d)) * 0.05),
        "W": jnp.array(rng.normal(size=(d, m)) * 0.1),
        "b": jnp.zeros(d),
        "prior": jnp.zeros(d),
        "g": jnp.zeros(()),
    }
    gradient = jax.jit(jax.value_and_grad(loss), static_argnums=(3, 4))
    return min(
        best_seconds(lambda way=way: jax.block_until_ready(gradient(theta, x, y, *way)))
        for way in WAYS
    )

"""The memory that kernels work in. Its shapes are part of its type, so they are constants."""

import functools

import numpy as np

_CACHE_LINE = 64


@functools.cache
def frame_type(d: int) -> np.dtype:
    """What one update computes, which is what its gradient needs."""
    matrices = [
        "rho",  # the belief after the update
        "measurement",  # M = V† diag(w) V
        "measured",  # S = M ρ M
    ]
    vectors = [
        "weights",  # w
        "population",  # s = diag(S)
        "log_population",
        "gain",  # s^(−λ) / Σ s^(1−λ), which tempers and normalises s
        "amplitude",  # √gain
    ]
    return _padded(
        [
            ("rotation", _series_type(d)),  # V = exp(iG) = U†, for the context's generator G
            *[(name, complex, (d, d)) for name in matrices],
            *[(name, float, (d,)) for name in vectors],
        ]
    )


@functools.cache
def filter_type(d: int) -> np.dtype:
    """One running filter: its newest frame, scratch space, and the constants of `Dynamics`."""
    return _padded(
        [
            ("frame", frame_type(d)),
            ("one", complex, (d, d)),
            ("scratch", complex, (d, d)),
            ("logits", float, (d,)),
            *_constants(d),
            ("whole_prior", float, (d,)),  # of which `prior` is the part that is present
            ("absent", np.uint8, (d,)),
            ("rotates", bool),
            ("masked", bool),
        ]
    )


@functools.cache
def adjoint_type(d: int) -> np.dtype:
    """The loss's derivative by each quantity of the same name."""
    matrices = ["rho", "measured", "measurement", "scratch"]
    return _padded(
        [
            ("rotation", _series_type(d)),
            *[(name, complex, (d, d)) for name in matrices],
            *[(name, float, (d,)) for name in ("logits", "population", "gain")],
            *_constants(d),
        ]
    )


@functools.cache
def pairs_type(d: int) -> np.dtype:
    """Room for one small exponential, and its derivative along a direction."""
    series = [(name, _series_type(d)) for name in ("series", "direction")]
    return _padded([*series, ("one", complex, (d, d)), ("scratch", complex, (d, d))])


def allocate(count: int, kind: np.dtype) -> np.ndarray:
    """Zeroed records that start on a cache line, so that no vector load straddles two."""
    memory = np.zeros(count * kind.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(count, kind, memory, offset=-memory.ctypes.data % _CACHE_LINE)


@functools.cache
def identity(d: int) -> np.ndarray:
    return np.eye(d, dtype=complex)


def _constants(d: int) -> list[tuple]:
    return [("prior", float, (d,)), ("dephasing", float), ("leak", float), ("tempering", float)]


def _series_type(d: int) -> np.dtype:
    """The terms of result = exp(a), where root = exp(scale · a) is squared `squarings` times."""
    names = ["a", "a2", "a3", "low", "left", "right", "root", "result"]
    matrices = [(name, complex, (d, d)) for name in names]
    return _padded([*matrices, ("scale", float), ("squarings", int)])


def _padded(fields: list[tuple]) -> np.dtype:
    size = np.dtype(fields, align=True).itemsize
    padding = ("padding", np.uint8, (_CACHE_LINE - size % _CACHE_LINE,))
    return np.dtype([*fields, padding], align=True)

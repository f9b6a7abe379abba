"""The recurrences behind `Encoder`'s features."""

import math

import numpy as np

from qmind_ros.belief.kernels.jit import kernel
from qmind_ros.belief.parameters import CLIP, ENERGY_BANDS, ENERGY_FLOOR


def encode_frames(
    band_rates: np.ndarray,  # the share of a new sample in each exponential average
    energy_rates: np.ndarray,
    input_of_value: np.ndarray,  # (m,)
    constants: np.ndarray,  # (m, 3 + 2 rows): mean, scale, share of its input; row means; scales
    seconds: float,  # between frames
    memory: np.ndarray,  # (m, rows + 1), carried on: frames seen, first value, averages, energies
    clock: np.ndarray,  # (1,), carried on: seconds since the episode began
    values: np.ndarray,  # (n, m), NaN where missing
    fresh: np.ndarray,  # (n,): whether the frame is an episode's first
    features: np.ndarray,  # (n, width), written
) -> None:
    m, rows = values.shape[1], memory.shape[1] - 1
    for t in range(len(values)):
        out = features[t]
        clock[0] = 0.0 if fresh[t] else clock[0] + seconds
        for column in range(len(out)):
            out[column] = 0.0
        present = 0
        for j in range(m):
            if fresh[t]:
                memory[j, 0] = 0.0
            if not math.isfinite(values[t, j]):
                continue
            present += 1
            out[rows * m + 1 + input_of_value[j]] += constants[j, 2]
            out[j] = x = _clip((values[t, j] - constants[j, 0]) * constants[j, 1])
            if len(band_rates):
                _remember(x, band_rates, energy_rates, memory[j], out[j::m])
            for row in range(1, rows):
                centred = out[row * m + j] - constants[j, 3 + row]
                out[row * m + j] = _clip(centred * constants[j, 3 + rows + row])
        if len(band_rates):
            # It levels off, so that an hour is no stranger to the model than a minute.
            out[rows * m] = 2.0 * clock[0] / (clock[0] + 2.0) * present / m


@kernel
def _remember(
    x: float, band_rates: np.ndarray, energy_rates: np.ndarray, memory: np.ndarray, out: np.ndarray
) -> None:
    """Update one value's memory, and write its features from row 1 on."""
    seen = memory[0] = memory[0] + 1.0
    if seen == 1.0:
        memory[1] = x
        for k in range(2, len(memory)):
            memory[k] = 0.0
    out[1] = x - memory[1]
    faster, row = x, 2
    for rate in band_rates:
        # Until an average has a past it is the plain mean, so the first sample does not linger.
        memory[row] += max(rate, 1.0 / seen) * (x - memory[row])
        out[row], faster = faster - memory[row], memory[row]
        row += 1
    for band in range(ENERGY_BANDS):
        energy = out[2 + band] ** 2
        for rate in energy_rates:
            memory[row] += max(rate, 1.0 / seen) * (energy - memory[row])
            out[row] = math.log(memory[row] + ENERGY_FLOOR)
            row += 1


@kernel
def _clip(x: float) -> float:
    return -CLIP if x < -CLIP else CLIP if x > CLIP else x if x == x else 0.0

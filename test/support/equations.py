"""The filter's equations, written plainly, as the oracle for its kernels."""

import numpy as np
from scipy.linalg import expm


def random_parameters(random, d, m, size=0.5):
    matrices = random.normal(size=(m + 1, d, d)) + 1j * random.normal(size=(m + 1, d, d))
    return {
        "H": size * (matrices + matrices.conj().swapaxes(1, 2)) / 2,
        "W": 0.5 * random.normal(size=(d, m)),
        "b": 0.5 * random.normal(size=d),
        "prior": random.dirichlet(np.full(d, 3.0)),
        "g": random.uniform(0.05, 0.95),
    }


def plain_trace(x, H, W, b, prior, g, beta=2.0, leak=0.0, tempering=0.0, measurements=None):
    """ρ after each frame of one sequence."""
    rho, previous, rhos = np.diag(prior), np.zeros(x.shape[1]), []
    for frame in x:
        rotation = expm(-1j * (H[0] + np.tensordot(np.tanh(beta * previous), H[1:], 1)))
        measurement = rotation @ np.diag(np.exp((W @ frame + b) / 2)) @ rotation.conj().T
        rho = measurement @ rho @ measurement
        rho = (1 - g) * rho + g * np.diag(np.diag(rho))
        temper = np.diag(np.diag(rho).real ** (-tempering / 2))
        rho = temper @ rho @ temper
        rho = (1 - leak) * rho / np.trace(rho) + leak * np.diag(prior)
        rhos.append(rho)
        previous = frame
        if measurements is not None:
            measurements.append(measurement)
    return np.array(rhos)

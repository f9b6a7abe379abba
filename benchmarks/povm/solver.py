"""Time the POVM solver against scipy's L-BFGS, on the same problems and to the same error.

python -m benchmarks.povm.solver
"""

from contextlib import suppress
from functools import partial
from itertools import product, starmap

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_seconds, print_table
from qmind_ros.povm.solver import POVM, TOLERANCE

PROBLEMS = 8
REPEATS = 5


def random_states(rng, classes, dimension, rank=4, epsilon=1e-2):
    """σ_x = p_x (B_x B_xᵀ + εI) / trace, as a classifier head makes them."""
    factors = rng.normal(size=(classes, dimension, rank))
    states = factors @ factors.swapaxes(1, 2) + epsilon * np.eye(dimension)
    priors = rng.dirichlet(np.full(classes, 5.0))
    return states * (priors / np.trace(states, axis1=1, axis2=2))[:, None, None]


def logarithm(matrices):
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.log(values)[..., None, :]) @ vectors.swapaxes(-1, -2)


def solve_by_lbfgs(sigma, tolerance):
    """The same objective and stopping rule, with the exact gradient, from log Σσ − log τ."""
    dimension = sigma.shape[-1]
    identity, logarithms, last = np.eye(dimension), logarithm(sigma), {}

    def objective(flat):
        # Scaled by d, so that the gradient is I − ΣM and the curvature is near one.
        multiplier = flat.reshape(dimension, dimension)
        values, vectors = np.linalg.eigh(logarithms - multiplier)
        powers = dimension * np.exp(values)
        last["operators"] = (vectors * powers[:, None, :]) @ vectors.swapaxes(1, 2)
        gradient = (identity - last["operators"].sum(axis=0)).ravel()
        if gradient @ gradient <= tolerance**2:
            raise StopIteration
        return powers.sum() + multiplier.trace(), gradient

    start = logarithm(dimension * sigma.sum(axis=0)).ravel()
    with suppress(StopIteration):
        minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 0})
    return last["operators"]


def compare(tolerance, dimension, classes):
    rng = np.random.default_rng(0)
    newton, lbfgs, steps, difference = np.zeros((4, PROBLEMS))
    for index in range(PROBLEMS):
        sigma = random_states(rng, classes, dimension)
        ours = partial(POVM, sigma, tolerance=tolerance)
        theirs = partial(solve_by_lbfgs, sigma, tolerance)
        steps[index] = ours().steps
        difference[index] = np.abs(ours().operators - theirs()).max()
        newton[index], lbfgs[index] = best_seconds(ours, REPEATS), best_seconds(theirs, REPEATS)
    return (
        f"{tolerance:.0e}",
        dimension,
        classes,
        f"{steps.mean():.1f}",
        f"{1e3 * newton.mean():.2f}",
        f"{1e3 * lbfgs.mean():.2f}",
        f"{lbfgs.sum() / newton.sum():.1f}×",
        f"{difference.max():.0e}",
    )


def main():
    header = ["Error", "d", "K", "Steps", "Newton, ms", "L-BFGS, ms", "Speed-up", "Difference in M"]
    print_table(header, starmap(compare, product((TOLERANCE, 1e-5), (8, 16), (4, 10, 30, 100))))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

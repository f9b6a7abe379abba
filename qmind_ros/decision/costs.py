"""The action of least expected cost."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qmind_ros.errors import QmindError


def min_cost_action(probs: ArrayLike, cost: ArrayLike) -> NDArray[np.intp]:
    """argmin_a Σ_z cost[a, z] · probs[z], for each belief. A tie goes to the earlier action.

    `probs` is (N, d) or (d,), and `cost` is (actions, d). The result is (N,), or (1,).
    """
    beliefs = np.atleast_2d(np.asarray(probs, dtype=float))
    table = np.asarray(cost, dtype=float)
    if table.ndim != 2 or not len(table) or table.shape[1] != beliefs.shape[-1]:
        raise QmindError(
            f"cost has the shape {table.shape}. Give it a row for each action, "
            f"and a column for each of the {beliefs.shape[-1]} hypotheses."
        )
    if not (np.isfinite(beliefs).all() and np.isfinite(table).all()):
        raise QmindError("probs and cost must be finite. Give a forbidden action a large cost.")
    return (beliefs @ table.T).argmin(axis=-1)

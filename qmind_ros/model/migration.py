"""Bringing a model file of format 1 up to format 2, with as much of a guard as it allows."""

from typing import Any

import numpy as np

from qmind_ros.belief.parameters import ENERGY_FLOOR, ENERGY_ROWS, RANGE_MARGIN, Examples, main_axes
from qmind_ros.model.archive import Arrays
from qmind_ros.model.ensemble_arrays import example_arrays
from qmind_ros.sensing.layout import Layout

# By Cantelli's inequality, at most a tenth of the frames lie this many deviations below the mean.
_RESTLESS_DEVIATIONS = 3.0
_USUAL_HOLD_SECONDS = 0.5


def from_format_1(old: Arrays, description: dict[str, Any]) -> tuple[Arrays, dict[str, Any]]:
    layout = Layout.from_json(description["layout"])
    added = {**_guard(old, layout), "warm_up": np.empty(0), "fingerprints": np.empty(0, np.uint64)}
    second_layer = old.take("second_layer", (None, None, None))
    _, d, hidden = second_layer.shape
    first_layer = old.take("first_layer", (None, None, None))
    # It has no examples, but can learn on the job along the directions that its weights read.
    projection = main_axes(np.concatenate(first_layer))
    added |= example_arrays(Examples.none(projection, len(old.take("base_rates", (None,)))))
    added["policy_promised"] = np.array(False)  # it may have been calibrated on one person
    if not hidden:  # the context was β times the identity, in rows of the first layer
        beta = first_layer[:1, d : d + 1, :1].sum()
        added |= {"linear_weights": first_layer[:, :d], "beta": np.array(beta)}
    rotates = old.take("generators", (None,) * 4, dtype=complex).any()
    is_coherent = (old.take("dephasing", (None,)) < 1).any()
    parts = {
        "encoder": "time scales" if len(old.take("time_scales", (None,))) else "standardised",
        "evidence": "network" if hidden else "linear",
        "filter": "bayes" if not rotates else "full" if is_coherent else "incoherent",
    }
    return Arrays({**old, **added}), {**description, "parts": parts}


def _guard(old: Arrays, layout: Layout) -> dict[str, np.ndarray]:
    """Format 1 has each value's range and, with an encoder, how much it usually moves."""
    m, inputs = len(layout.feature_names), len(layout.inputs)
    low, high = old.take("value_range", (2, m), -np.inf, np.inf)
    margin = np.where(high > low, RANGE_MARGIN * (high - low), np.inf)
    mean, scale = (old.take(name, (None, m)) for name in ("feature_mean", "feature_scale"))
    above_stillness = ((mean - np.log(ENERGY_FLOOR)) * scale)[1:][-ENERGY_ROWS:]
    is_restless = above_stillness.max(axis=0, initial=0.0) > _RESTLESS_DEVIATIONS
    has_restless = np.bincount(layout.input_of_feature, is_restless, inputs) > 0
    return {
        "value_bounds": np.array([low - margin, high + margin]),
        "value_step": np.full(m, np.inf),
        "value_hold": np.full(m, np.inf),
        "input_hold": np.where(has_restless, _USUAL_HOLD_SECONDS * layout.rate, np.inf),
        "input_zeros": np.ones(inputs, bool),
    }

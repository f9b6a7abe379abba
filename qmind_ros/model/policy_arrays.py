"""A policy as named arrays, and back."""

from typing import Any

import numpy as np

from qmind_ros.decision.answers import AnswerModel, HsmAnswers, TableAnswers, option_offsets
from qmind_ros.decision.policy import (
    MOST_ANSWER_DIMENSIONS,
    MOST_STEPS,
    MOST_TRIALS,
    NO_DOUBT_LIMIT,
    RISK_EDGES,
    Pace,
    Policy,
    Snapshots,
)
from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.model.archive import Arrays, require


def policy_to_arrays(policy: Policy) -> dict[str, Any]:
    values = {
        **policy.pace._asdict(),
        **policy.snapshots._asdict(),
        **{f"answer_{name}": value for name, value in vars(policy.answers).items()},
        "stops": policy.stops,
        "doubt_limit": policy.doubt_limit,
        "promised": policy.controls_risk,
    }
    return {f"policy_{name}": value for name, value in values.items() if name != "answer_offsets"}


def policy_from_arrays(arrays: Arrays, spec: DecisionSpec) -> Policy:
    d = len(spec.intents)
    times = arrays.take("policy_times", (range(1, MOST_STEPS + 1),), 0, 1e9)
    require((np.diff(times) > 0).all(), "policy_times does not rise")
    steps = arrays.take("policy_steps", (range(MOST_TRIALS + 1),), 0, len(times), int)
    grid = len(steps), len(times)
    return Policy(
        Pace(
            float(arrays.take("policy_period", (), 1e-9, 1e9)),
            float(arrays.take("policy_typical", (), 1e-9, 1e9)),
            bool(arrays.take("policy_streams", (), dtype=bool)),
        ),
        Snapshots(
            times,
            arrays.take("policy_probabilities", (*grid, d), -1e-6, 1.001, np.float32),
            arrays.take("policy_labels", grid, -1, d - 1, np.int32),
            steps,
        ),
        arrays.take("policy_stops", (2, len(times), len(RISK_EDGES) + 1), dtype=bool),
        _read_answers(arrays, spec),
        float(arrays.take("policy_doubt_limit", (), 0, NO_DOUBT_LIMIT)),
        bool(arrays.take("policy_promised", (), dtype=bool)),
    )


def _read_answers(arrays: Arrays, spec: DecisionSpec) -> AnswerModel:
    offsets, d = option_offsets(spec), len(spec.intents)
    options = int(offsets[-1])
    if "policy_answer_states" not in arrays:
        shape = (1, 1 + options), options, d
        return TableAnswers(offsets, arrays.take("policy_answer_chances", shape, 1e-30, 1))
    sizes = range(1, MOST_ANSWER_DIMENSIONS + 1)
    states = arrays.take("policy_answer_states", (d, sizes), 0, 2, complex)
    size = states.shape[1]
    projectors = arrays.take("policy_answer_projectors", (options, size, size), 0, 2, complex)
    require(np.allclose(np.linalg.norm(states, axis=1), 1), "policy_answer_states are not states")
    is_hermitian = np.allclose(projectors, projectors.conj().swapaxes(1, 2))
    require(is_hermitian, "policy_answer_projectors are not Hermitian")
    lapse = float(arrays.take("policy_answer_lapse", (), 1e-9, 1))
    return HsmAnswers(offsets, states, projectors, lapse)

"""Keeping max_error, by conformal risk control over whole episodes.

The robot commits only while its doubt, P(the action is wrong), is below a limit λ. With L_i(λ) = 1
if episode i goes wrong at λ or at any stricter limit, the largest λ with
(Σ L_i(λ) + 1) / (n + 1) ≤ max_error keeps the expected error of a new episode within max_error.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qmind_ros.decision.fit.simulation import play
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.policy import NO_DOUBT_LIMIT, Policy
from qmind_ros.decision.spec import MOST_ASKS, DecisionSpec
from qmind_ros.decision.target_decider import decider_class

LIMITS = (1e-4, 0.002, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.14, 0.2, 0.3, NO_DOUBT_LIMIT)


def episodes_needed(max_error: float) -> int:
    return math.ceil(1 / max_error - 1 - 1e-9)


def failing_limits(
    spec: DecisionSpec, policy: Policy, trials: Sequence[HeldOut], rng: np.random.Generator
) -> list[float]:
    """For each trial, the strictest limit at which it goes wrong; infinity if there is none."""
    kind = decider_class(spec)
    policy = replace(policy, controls_risk=True)
    deciders = {limit: kind(spec, replace(policy, doubt_limit=limit)) for limit in LIMITS}
    failing = []
    for trial in trials:
        luck, strictest, doubt = rng.random(MOST_ASKS), math.inf, math.inf
        for limit in reversed(LIMITS):
            # A limit above every doubt of the last run would only repeat that run.
            if limit <= doubt + 1e-12:
                result = play(deciders[limit], trial, luck)
                doubt = result.doubt
            if result.wrong:
                strictest = limit
        failing.append(strictest)
    return failing


def loosest_limit(failing: Sequence[float], max_error: float) -> float:
    """The loosest limit that keeps max_error, or 0, at which the robot never commits."""
    errors = np.searchsorted(np.sort(failing), LIMITS, side="right")
    kept = np.array(LIMITS)[errors + 1 <= max_error * (len(failing) + 1) + 1e-9]
    return float(kept.max(initial=0))

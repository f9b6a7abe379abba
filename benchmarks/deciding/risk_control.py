"""Does `max_error: 0.05` hold? Over random splits of held-out episodes, and on the test episodes.

python -m benchmarks.deciding.risk_control CACHE [SPLITS]

Training's beliefs are kept in the folder CACHE, so only the first run is slow.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.deciding.beliefs import EPISODIC, Beliefs, load_beliefs
from benchmarks.timing import print_table
from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.decision.fit.simulation import simulate_policy
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.spec import DecisionSpec

MAX_ERROR, DELAY_SHARE = 0.05, 0.3
MOST_CALIBRATING, MOST_CHECKED = 60, 30


def shares(spec: DecisionSpec, training: list[HeldOut], test: list[HeldOut], seed: int) -> list:
    """The shares of `test` that went wrong, that ended undecided, and that were asked about."""
    results = simulate_policy(spec, learn_policy(spec, training, seed=seed), test, seed + 1_000_000)
    return np.mean([(o.wrong, not o.action, o.asks > 0) for o in results], axis=0)


def measure(beliefs: Beliefs, splits: int) -> list[str]:
    spec, pool = beliefs.spec(DELAY_SHARE, MAX_ERROR), beliefs.held_out
    size, results = min(MOST_CALIBRATING, 2 * len(pool) // 3), []
    for seed in range(splits):
        drawn = [pool[i] for i in np.random.default_rng([1, seed]).permutation(len(pool))]
        results.append(shares(spec, drawn[:size], drawn[size : size + MOST_CHECKED], seed))
    wrong, undecided, asked = np.transpose(results)
    unpromised, promised = (
        np.mean([shares(each, pool, beliefs.test, seed) for seed in range(3)], axis=0)
        for each in (replace(spec, max_error=None), spec)
    )
    return [
        str(size),
        f"{wrong.mean():.1%} ± {wrong.std() / np.sqrt(splits):.1%}",
        *(
            f"{share:.1%}"
            for share in (undecided.mean(), asked.mean(), unpromised[0], *promised[:2])
        ),
    ]


def main(cache: Path, splits: int = 200) -> None:
    header = ["Set", "Calibrated on", "Splits: wrong", "undecided", "asked"]
    header += ["Test: wrong with no promise", "wrong", "undecided"]
    print_table(header, ([n, *measure(load_beliefs(n, 0, cache), splits)] for n in EPISODIC))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))

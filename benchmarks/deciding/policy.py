"""Total cost of the policy, against the best confidence threshold and the best fixed time.

python -m benchmarks.deciding.policy CACHE [SEED...]

Training's beliefs are kept in the folder CACHE, so only the first run is slow.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.deciding.beliefs import EPISODIC, Beliefs, load_beliefs
from benchmarks.timing import print_table
from qmind_ros.decision.answers import stated_answers
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.decision.fit.simulation import TrialResult, play
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.planning import Planner
from qmind_ros.decision.spec import DecisionSpec

DELAY_SHARES = (0.1, 0.3)
THRESHOLDS = np.concatenate([np.linspace(0, 0.99, 100), 1 - np.geomspace(0.005, 1e-4, 6)])
DRAWS = 20
FOLDS = 5


def rival_costs(spec: DecisionSpec, episodes: list[HeldOut], frames: int) -> list[np.ndarray]:
    """The mean cost of each threshold, and of each fixed frame.

    On stopping, or at the episode's last frame, a rival acts or asks by the policy's own planner.
    """
    planner, by_threshold, by_frame = Planner(spec, stated_answers(spec)), [], []
    for elapsed, beliefs, labels, *_ in episodes:
        costs = planner.regrets(beliefs, spec.asking.most_asks)[:, labels[0]]
        costs += spec.delay_cost * elapsed
        reached = np.searchsorted(np.maximum.accumulate(beliefs.max(axis=1)), THRESHOLDS)
        by_threshold.append(costs.take(reached, mode="clip"))
        by_frame.append(costs.take(np.arange(frames), mode="clip"))
    return [np.mean(by_threshold, axis=0), np.mean(by_frame, axis=0)]


def policy_cost(spec: DecisionSpec, beliefs: Beliefs) -> tuple[float, float]:
    """The real decider's mean cost, and the share of episodes that ended before it committed."""
    decider, rng = Decider(spec, learn_policy(spec, beliefs.held_out)), np.random.default_rng(0)
    planner, answers = Planner(spec, decider.policy.answers), decider.policy.answers

    def total(result: TrialResult, episode: HeldOut) -> float:
        """An episode that ends undecided is settled on its last frame, as the rivals' are."""
        if result.action:
            return result.cost
        belief = episode.probabilities[-1]
        for question, option in result.answers:
            belief = belief * answers.following((), question)[option]
        asks_left = spec.asking.most_asks - result.asks
        return result.cost + planner.regrets(belief[None], asks_left)[0, episode.labels[0]]

    means = []
    for episode in beliefs.test:
        # Evenly spread luck gives each episode its fair share of wrong answers.
        lucks = [(rng.permutation(DRAWS) + rng.random()) / DRAWS for _ in range(2)]
        first, *others = np.transpose(lucks)
        results = [play(decider, episode, first)]
        if results[0].asks:
            results += [play(decider, episode, luck) for luck in others]
        means.append(np.mean([(total(o, episode), not o.action) for o in results], axis=0))
    return tuple(np.mean(means, axis=0))


def measure(beliefs: Beliefs, delay_share: float) -> list[float]:
    spec, frames = beliefs.spec(delay_share), max(len(e.labels) for e in beliefs.held_out)
    tuning, scoring = (rival_costs(spec, episodes, frames) for episodes in beliefs)
    rivals = [test[train.argmin()] for train, test in zip(tuning, scoring, strict=True)]
    return [*rivals, *policy_cost(spec, beliefs)]


def folds(beliefs: Beliefs) -> Iterator[Beliefs]:
    """The training episodes alone, each part in turn standing in for the test."""
    order = np.random.default_rng(0).permutation(len(beliefs.held_out))
    for part in np.array_split(order, FOLDS):
        yield Beliefs(
            *([beliefs.held_out[i] for i in each] for each in (np.setdiff1d(order, part), part))
        )


def rows(runs: dict[str, list[Beliefs]]) -> Iterator[list[object]]:
    for share in DELAY_SHARES:
        means = {name: np.mean([measure(run, share) for run in runs[name]], 0) for name in runs}
        means["**Mean**"] = np.mean(list(means.values()), axis=0)
        for name, (*rivals, policy, undecided) in means.items():
            costs = [f"{cost:.3f}" for cost in (*rivals, policy)]
            changes = [f"{policy / rival - 1:+.1%}" for rival in rivals]
            yield [share, name, *costs, *changes, f"{undecided:.1%}"]


def main(cache: Path, seeds: list[int]) -> None:
    header = ["Delay", "Set", "Threshold", "Fixed time", "Policy"]
    header += ["Against threshold", "Against fixed time", "Ended undecided"]
    runs = {name: [load_beliefs(name, seed, cache) for seed in seeds] for name in EPISODIC}
    print("On the test episodes:")
    print_table(header, rows(runs))
    print("\nCross-validated on the training episodes:")
    print_table(header, rows({n: [f for run in runs[n] for f in folds(run)] for n in runs}))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), [int(seed) for seed in sys.argv[2:]] or [0])

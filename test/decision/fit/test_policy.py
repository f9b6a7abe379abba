import re
from pathlib import Path

import numpy as np
import pytest
from support.deciding import ACTS, WITH_ASK, arrays_of, drifting, from_arrays, spec_of, streaming

from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.decision.fit.risk_control import LIMITS, loosest_limit
from qmind_ros.decision.fit.simulation import simulate_policy
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.errors import QmindError


def outcomes_of(text, training, test):
    spec = spec_of(text)
    return simulate_policy(spec, learn_policy(spec, training, people=4), test)


def mean(results, name):
    return np.mean([getattr(result, name) for result in results])


def test_watching_costs_less_than_asking_at_once_or_waiting_to_the_end():
    test = drifting(300, seed=1, signal=0.5)
    results = outcomes_of(WITH_ASK + "delay_cost: 0.1", drifting(300, signal=0.5), test)
    asking_at_once, waiting_to_the_end = 0.2 + 0.05, 0.1 * 2
    assert mean(results, "cost") < min(asking_at_once, waiting_to_the_end)
    assert np.mean([bool(result.action) for result in results]) > 0.98


def test_dearer_delay_brings_earlier_commitments():
    training, test = drifting(200), drifting(60, seed=1)
    seconds = [
        mean(outcomes_of(ACTS + f"delay_cost: {cost}", training, test), "seconds")
        for cost in (0.01, 0.3, 3)
    ]
    assert seconds[0] > seconds[1] > seconds[2]


def test_it_asks_early_when_watching_teaches_nothing():
    results = outcomes_of(WITH_ASK, drifting(100, signal=0.01), drifting(20, 1, signal=0.01))
    assert mean(results, "asks") == 1
    assert mean(results, "seconds") < 0.3


def test_the_scale_of_the_costs_changes_nothing():
    hundredfold = ACTS.replace(": 1", ": 128") + "  ask: 25.6\n"
    small, large = (learn_policy(spec_of(text), drifting(80)) for text in (WITH_ASK, hundredfold))
    assert (small.stops == large.stops).all()


@pytest.mark.parametrize("keys", [ACTS, WITH_ASK + "max_error: 0.2\ndelay_cost: 0\ndeadline: 1"])
@pytest.mark.parametrize(
    "episodes",
    [
        [],
        drifting(1),
        drifting(8, frames=1),
        [episode._replace(labels=np.full(40, -1)) for episode in drifting(10)],
        [e._replace(labels=np.where(e.elapsed < 1, -1, e.labels)) for e in drifting(10)],
        [*drifting(5), HeldOut(np.empty(0), np.empty((0, 3)), np.empty(0, int))],
        streaming(2),
    ],
    ids=["none", "one", "single frames", "no labels", "late labels", "an empty one", "streams"],
)
def test_thin_data_still_gives_a_stored_policy_that_commits_when_sure(keys, episodes):
    spec = spec_of(keys)
    policy = from_arrays(arrays_of(learn_policy(spec, episodes)), spec)
    results = simulate_policy(spec, policy, drifting(3, signal=4, frames=100))
    assert [(bool(o.action), o.wrong) for o in results[-1:]] == [(True, False)]


def test_a_stored_policy_decides_the_same():
    spec, test = spec_of(WITH_ASK + "max_error: 0.1"), drifting(20, seed=1)
    policy = learn_policy(spec, drifting(40, boldness=2))
    stored = from_arrays(arrays_of(policy), spec)
    assert simulate_policy(spec, stored, test) == simulate_policy(spec, policy, test)


def test_every_missing_or_damaged_array_is_refused_by_name():
    spec = spec_of(WITH_ASK)
    arrays = arrays_of(learn_policy(spec, drifting(5)))
    for name, array in arrays.items():
        others = {key: value for key, value in arrays.items() if key != name}
        for damage in ({}, {name: array[None]}, {name: np.full(array.shape, np.nan)}):
            with pytest.raises(ValueError, match=name):
                from_arrays(others | damage, spec)


def test_the_limit_on_doubt_counts_the_unseen_episode_as_an_error():
    assert loosest_limit([np.inf] * 19, 0.05) == LIMITS[-1]
    assert loosest_limit([np.inf] * 18, 0.05) == 0
    assert loosest_limit([np.inf] * 37 + [0.1, 0.3], 0.05) == 0.2


def test_the_promise_holds_although_the_beliefs_are_overconfident():
    def error_rate(keys, seed):
        training, test = (drifting(n, seed + n, frames=16, boldness=3) for n in (60, 100))
        return mean(outcomes_of(WITH_ASK + keys, training, test), "wrong")

    assert error_rate("", 0) > 0.15
    rates = [error_rate("max_error: 0.1", seed) for seed in range(25)]
    assert np.mean(rates) <= 0.1 + 2 * np.std(rates) / np.sqrt(len(rates))


def test_a_model_that_is_surely_wrong_never_commits_and_says_so():
    wrong = [e._replace(labels=(e.labels + 1) % 3) for e in drifting(30, signal=4)]
    spec = spec_of(ACTS + "max_error: 0.05")
    policy = learn_policy(spec, wrong, people=4)
    assert "never commit" in policy.notes[-1]
    assert not any(result.action for result in simulate_policy(spec, policy, wrong))


@pytest.mark.parametrize(
    ("episodes", "people"), [(drifting(18), 4), (drifting(99), 3), (streaming(4), 4)]
)
def test_what_cannot_be_calibrated_is_kept_by_asking_or_else_refused(episodes, people):
    policy = learn_policy(spec_of(WITH_ASK + "max_error: 0.05"), episodes, people=people)
    assert not policy.controls_risk
    assert "asks before each commitment" in policy.notes[-1]
    coarse = "questions: {q: {text: Stay, options: {yes: [give, take], no: leave}}}\n"
    for actions in (ACTS, WITH_ASK + coarse):
        with pytest.raises(QmindError, match=r"no way to keep max_error .* Add a row `ask`"):
            learn_policy(spec_of(actions + "max_error: 0.05"), episodes, people=people)


def test_a_rehearsal_tells_a_fallback_from_an_error():
    blind = drifting(20, signal=0.01)
    results = outcomes_of(ACTS + "fallback: rest", blind, blind)
    assert {(o.action, o.fallback, o.wrong) for o in results} == {("rest", True, False)}


def test_the_examples_in_the_manual_are_valid():
    page = (Path(__file__).parents[3] / "docs" / "deciding.md").read_text()
    text = "".join(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL))
    spec = spec_of(text, ("handover", "retrieve", "withdraw"))
    assert [question.name for question in spec.questions] == ["for_me", "finished", "which"]
    assert learn_policy(spec, drifting(30), people=4).controls_risk

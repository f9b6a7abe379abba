import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.deciding import ACTS, WITH_ASK, spec_of

from qmind_ros.decision.answers import stated_answers
from qmind_ros.decision.costs import min_cost_action
from qmind_ros.errors import QmindError

COST = [[0, 6, 10], [1.5, 0, 0], [0.8, 0.8, 0.8]]


def test_min_cost_action_gives_one_index_for_each_belief():
    assert min_cost_action([[0.97, 0.02, 0.01], [0.7, 0.2, 0.1]], COST).tolist() == [0, 2]
    assert min_cost_action([0.1, 0.8, 0.1], COST).tolist() == [1]


@given(st.integers(0, 1000), st.integers(1, 6), st.integers(1, 6))
def test_no_action_is_cheaper_than_the_chosen_one(seed, actions, d):
    rng = np.random.default_rng(seed)
    belief, cost = rng.dirichlet(np.ones(d)), rng.normal(size=(actions, d))
    expected = [sum(c * p for c, p in zip(row, belief, strict=True)) for row in cost]
    assert expected[min_cost_action(belief, cost)[0]] == min(expected)


@pytest.mark.parametrize("probs", [[0.5, 0.5], [np.nan, 0.5, 0.5]])
def test_min_cost_action_refuses_what_is_not_a_belief_over_the_columns(probs):
    with pytest.raises(QmindError):
        min_cost_action(probs, COST)


def test_costs_follow_the_order_of_the_intents_and_a_number_is_a_row():
    spec = spec_of("actions:\n  go: {leave: 3, give: 1, take: 2e0}\n  Ask: 1.5")
    assert (spec.actions, spec.acts) == (("go", "ask"), ("go",))
    assert spec.costs.tolist() == [[1, 2, 3], [1.5, 1.5, 1.5]]


def test_a_question_adds_what_the_ask_row_costs_beyond_acting_rightly():
    spec = spec_of("actions: {a: {x: -1, y: 5}, b: {x: 5, y: -1}, ask: 0}", ("x", "y"))
    assert spec.prices.tolist() == [[1, 1]]


def test_options_say_who_would_choose_them():
    spec = spec_of(
        WITH_ASK + "asking: {accuracy: 0.9}\nquestions:\n"
        "  mine: {text: For me, options: {yes: give, no: [take]}}\n"
        "  which: {text: Which, cost: 0.5}"
    )
    assert spec.questions[0].options == ("yes", "no")
    assert spec.prices[:, 0].tolist() == [0.2, 0.5]
    assert stated_answers(spec).following((), 0)[0] == pytest.approx([0.9, 0.1, 0.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("actions: {go: {give: 0, take: 1}}", "actions.go: there is no cost under 'leave'"),
        ("actions: {go: {giv: 0}}", "Did you mean 'give'"),
        ("actions: {go: [0, 1, 2]}", "name the intent of each cost"),
        ("actions: {ask: 1}", "no action to commit to"),
        (ACTS + "max_error: 5", "line 5, max_error: 5 is out of range"),
        (ACTS + "delay_cost: -1", "line 5, delay_cost"),
        (ACTS + "asking: {timeout: 2}", "nothing to ask"),
        (WITH_ASK + "fallback: ask", "line 6, fallback: 'ask' is not an action to commit to"),
        (WITH_ASK + "asking: {timeot: 2}", "Did you mean 'timeout'"),
        (ACTS + "questions:\n  q: {text: Hm}", "line 6, questions.q: the key 'cost' is missing"),
        (WITH_ASK + "questions:\n  q: {cost: 1}", "questions.q: the key 'text' is missing"),
        (WITH_ASK + "questions: [q]", "line 6, questions: expected"),
        (WITH_ASK + "questions: {q: {text: Hm, options: [a]}}", "q.options: a question needs"),
        (WITH_ASK + "questions: {q: {text: Hm, options: [a, A]}}", "only in letter case"),
        (WITH_ASK + "questions: {q: {text: Hm, options: {a: tak}}}", "options.a: 'tak' is not"),
    ],
)
def test_a_mistake_is_named_by_line_and_key(text, message):
    with pytest.raises(QmindError, match=message):
        spec_of(text)

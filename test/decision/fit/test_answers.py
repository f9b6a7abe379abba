from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import bags
from support.deciding import (
    ACTS,
    UNSURE,
    WITH_ASK,
    Scene,
    arrays_of,
    drifting,
    from_arrays,
    spec_of,
)
from support.sensing import task_with

from qmind_ros.bags.dialogues import read_dialogues
from qmind_ros.bags.recording import Episode, Recording
from qmind_ros.decision.answers import Dialogue, HsmAnswers, TableAnswers, draw_answer
from qmind_ros.decision.events import Answer, Question
from qmind_ros.decision.fit.answers import choose_answers
from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.decision.planning import Planner
from qmind_ros.messages.results import MessageMaker

TWO_QUESTIONS = (
    ACTS
    + """questions:
  staying: {text: Are you staying, options: {yes: [give, take], no: leave}, cost: 0.05}
  giving: {text: Is it for me, options: {yes: give, no: [take, leave]}, cost: 0.06}
"""
)
SPEC = spec_of(TWO_QUESTIONS)
OFFSETS = np.array([0, 2, 4])


def previous_answer_people(seed):
    chances = np.random.default_rng(seed).dirichlet([0.7, 0.7], size=(5, 2, 3))
    return TableAnswers(OFFSETS, chances.swapaxes(2, 3).reshape(5, 4, 3))


def hsm_people():
    def rays(angles):
        return np.array([[np.cos(angle), np.sin(angle)] for angle in angles], dtype=complex)

    projectors = [np.outer(ray, ray) for ray in rays([0, np.pi / 2, 0.5, 0.5 + np.pi / 2])]
    return HsmAnswers(OFFSETS, rays([0.2, 1.0, 2.1]), np.array(projectors), 0.05)


def talk(people, count):
    rng, dialogues = np.random.default_rng(0), []
    for intent in rng.integers(3, size=count).tolist():
        history = ()
        for question in rng.permutation(2).tolist():
            history += ((question, draw_answer(people, history, question, intent, rng.random())),)
        dialogues.append(Dialogue(intent, history))
    return dialogues


def plain_value(people, belief, history):
    values = [(SPEC.regrets @ belief).min()]
    for question in {0, 1} - {asked for asked, _ in history}:
        value = SPEC.questions[question].cost
        for option, chances in enumerate(people.following(history, question)):
            chance = chances @ belief
            longer = (*history, (question, option))
            value += chance * plain_value(people, chances * belief / chance, longer)
        values.append(value)
    return min(values)


@given(st.integers(0, 1000))
def test_the_plan_has_the_value_of_the_plain_recursion(seed):
    people, belief = previous_answer_people(seed), np.random.default_rng(seed).dirichlet([2] * 3)
    regrets = Planner(SPEC, people).regrets(belief[None], 2)[0]
    assert regrets @ belief == pytest.approx(plain_value(people, belief, ()))


def test_the_next_question_depends_on_the_last_answer():
    for first_answer, questions, action in (("no", 1, "rest"), ("yes", 2, "offer")):
        scene = Scene(TWO_QUESTIONS)
        scene.answer(scene.show_until_asked((0.25, 0.25, 0.5)), first_answer)
        scene.show((0.25, 0.25, 0.5), 2)
        scene.answer(scene.questions("open")[-1], "no")
        scene.show((0.25, 0.25, 0.5), 2)
        assert [q.name for q in scene.questions("open")] == ["staying", "giving"][:questions]
        assert scene.decision.committed_action == action


def test_an_answer_that_the_task_calls_impossible_leaves_a_belief():
    scene = Scene(WITH_ASK + "asking: {accuracy: 1}")
    scene.answer(scene.show_until_asked(UNSURE), "leave")
    scene.show((0.5, 0.5, 0.0))
    assert scene.decision.probabilities == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize("people", [hsm_people(), previous_answer_people(3)], ids=lambda p: p.name)
def test_cross_validation_finds_the_kind_of_people_and_the_model_file_keeps_it(people):
    policy = learn_policy(SPEC, drifting(30), talk(people, 400))
    stored = from_arrays(arrays_of(policy), SPEC).answers
    assert stored.name == people.name
    assert people.name in policy.notes[0]
    assert stored.following((), 1) == pytest.approx(people.following((), 1), abs=0.15)


def test_a_few_dialogues_teach_how_often_people_are_right():
    dialogues = [Dialogue(0, ((0, option),)) for option in (0, 0, 0, 1, 2) * 4]
    model, losses = choose_answers(spec_of(WITH_ASK), dialogues)
    assert (model.name, losses) == ("order-blind", {})
    assert 0.6 < model.following((), 0)[2, 2] < 0.7


def test_a_question_of_unknown_meaning_is_pointed_out():
    spec = spec_of(WITH_ASK + "questions: {mood: {text: All well, options: [yes, no]}}")
    assert "'mood'" in learn_policy(spec, drifting(5)).notes[0]


def asked(second, name, state="open", answer="", id=None):
    return Question(
        bags.at(second), id or second, "", 0, name, "?", ("yes", "no"), 2, state, answer
    )


def said(second, id, option, person=""):
    return Answer(bags.at(second), id, person, option)


def dialogues_in(folder, events):
    """Of a person who gives for 10 s, then takes for 10 s, and then has no label."""
    maker = MessageMaker(bags.STORE.types.__getitem__, np.array)
    messages = [
        (f"/qmind/{type(e).__name__.lower()}", (e.stamp_ns - bags.START_NS) / 1e9, maker.event(e))
        for e in events
    ]
    path = bags.write_bag(folder / "bag", messages)
    stamps, empty = np.array([bags.at(second) for second in range(30)]), np.zeros((30, 3))
    episode = Episode("", 0, stamps, empty, np.repeat([0, 1, -1], 10), empty)
    recording = Recording(path, [episode], [], start_ns=events[0].stamp_ns)
    return read_dialogues(path, replace(task_with(), decision=SPEC), recording), recording.warnings


def test_a_bag_gives_one_dialogue_for_each_intent_and_counts_each_answer_once(tmp_path):
    events = [
        *(asked(1, "staying"), said(2, 1, "Yes"), asked(2, "staying", "answered", "yes", id=1)),
        *(asked(4, "giving"), said(5, 4, "yes"), said(5.5, 4, "no")),
        *(asked(12, "giving"), asked(13, "giving", "answered", "no", id=12)),
    ]
    expected = [Dialogue(0, ((0, 0), (1, 0))), Dialogue(1, ((1, 1),))]
    assert dialogues_in(tmp_path, events) == (expected, [])


def test_answers_that_the_robot_would_ignore_or_cannot_place_are_left_out(tmp_path):
    events = [
        *(asked(1, "staying"), said(2, 1, "yes", "someone"), said(4, 1, "yes")),
        *(asked(5, "giving"), asked(6, "giving", "cancelled", id=5), said(6.5, 5, "no")),
        *(asked(8, "renamed"), said(9, 8, "no"), asked(22, "giving"), said(23, 22, "no")),
    ]
    dialogues, warnings = dialogues_in(tmp_path, events)
    assert dialogues == []
    assert "no question 'renamed'" in warnings[0]
    assert "no label" in warnings[1]

"""Behaviour that fits no intent, and keeping max_error for people whom no calibration covers."""

import numpy as np
import pytest
from support import targets
from support.deciding import ACTS, GIVE, INTENTS, WITH_ASK, Scene, drifting, spec_of, streaming

from qmind_ros.decision.events import NONE_OF_THESE, Outcome
from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.decision.fit.simulation import simulate_policy
from qmind_ros.errors import QmindError

PROMISE = WITH_ASK + "max_error: 0.05\nasking: {cooldown: 0}\n"


def serve(scene, episode, person="", meant="give"):
    """One episode that looks like `give`. Says whether the robot asked."""
    scene.frame, asked = 0, len(scene.questions("open"))
    answered = asked
    for _ in range(12):
        scene.show(GIVE, people=(person,), episode=episode)
        if len(opened := scene.questions("open")) > answered:
            scene.answer(opened[-1], meant)
            answered += 1
    scene.show(GIVE, people=(person,), episode=episode, episode_ended=True)
    return answered > asked


def test_a_sure_belief_that_fits_no_intent_brings_a_question_with_none_of_these():
    scene = Scene()
    question = scene.show_until_asked(GIVE, novel=True)
    assert question.options == (*INTENTS, NONE_OF_THESE)
    scene.show(GIVE, 0.5)
    scene.answer(question, "Neither!")
    scene.show(GIVE, 3)
    assert not scene.commitments and scene.decision.state == "undecided"
    assert scene.questions("answered")[0].answer == NONE_OF_THESE


def test_an_answer_outweighs_a_sure_belief_that_fits_no_intent():
    scene = Scene()
    scene.answer(scene.show_until_asked(GIVE, novel=True), "take")
    scene.show(GIVE, novel=True)
    assert [each.action for each in scene.commitments] == ["offer"]


@pytest.mark.parametrize("task", [WITH_ASK, ACTS])
def test_a_familiar_moment_in_minutes_of_novelty_moves_nothing(task):
    scene = Scene(task)
    for _ in range(12):
        scene.show(GIVE, 8, novel=True)
        scene.show(GIVE, 2)
    assert not scene.commitments and "fits no intent" in scene.decision.reason


def test_the_fallback_still_comes_at_the_deadline():
    scene = Scene(ACTS + "deadline: 1\nfallback: rest")
    scene.show(GIVE, 2, novel=True)
    assert [(c.action, c.fallback, c.elapsed) for c in scene.commitments] == [("rest", True, 1)]


def test_the_robot_asks_until_it_has_earned_trust_and_then_only_to_audit():
    scene = Scene(PROMISE, people=1)
    asked = [serve(scene, episode) for episode in range(1, 125)]
    assert all(asked[:24]) and 0 < sum(asked[24:]) < 20
    assert len(scene.commitments) == 124
    scene.decider.forget(None)
    assert all(serve(scene, episode) for episode in range(125, 135))


def test_one_person_does_not_speak_for_a_stranger_but_several_do():
    scene, episodes = Scene(PROMISE, people=1), iter(range(1, 999))
    for person in "abc":
        assert all(serve(scene, next(episodes), person) for _ in range(24))
    assert serve(scene, next(episodes), "d")
    assert sum(serve(scene, next(episodes), f"new {number}") for number in range(20)) < 8


def test_corrections_take_trust_away():
    scene = Scene(PROMISE, people=1)
    for episode in range(1, 31):
        serve(scene, episode)
    for episode in range(31, 34):
        serve(scene, episode, meant="take")
        scene.decider.on_outcome(Outcome(0, intent="take"), scene.now_ns)
    before = len(scene.commitments)
    assert all(serve(scene, episode, meant="take") for episode in range(34, 44))
    assert {each.action for each in scene.commitments[before:]} == {"offer"}


def test_the_promise_holds_for_a_stranger_who_is_often_misread():
    spec, stranger = spec_of(PROMISE), drifting(400, seed=1, signal=1)
    for each in stranger[::4]:
        each.labels[:] = (each.labels + 1) % 3
    trained = drifting(100, signal=1)
    naive, careful = (
        simulate_policy(spec, learn_policy(spec, trained, people=people), stranger)
        for people in (4, 1)
    )
    assert np.mean([each.wrong for each in naive]) > 0.2
    assert np.mean([each.wrong for each in careful]) <= 0.05
    assert np.mean([each.served for each in careful]) > 0.85


def test_a_stream_starts_cautious_too():
    scene = Scene(PROMISE, streaming(4))
    scene.show(GIVE, 1)
    assert scene.questions("open") and not scene.commitments


def test_changed_costs_make_the_robot_earn_trust_or_are_refused():
    scene = Scene(PROMISE)
    assert not serve(scene, 1)
    assert "asks until" in scene.decider.change_costs("ask: 0.3")[0]
    assert serve(scene, 2)
    assert scene.decider.change_costs("") == [] and not serve(scene, 3)
    with pytest.raises(QmindError, match="can ask nothing"):
        Scene(ACTS + "max_error: 0.1").decider.change_costs("delay_cost: 3")


def test_the_built_in_model_keeps_max_error_by_asking():
    model, (target, place) = targets.day_one(targets.TASK + "max_error: 0.05\n"), (3, (0.5, 0.3, 0))
    path = targets.shaken(targets.travel(np.array([0.05, 0, 0.1]), np.array(place), 2.0))
    messages = targets.scene_messages(path, {target: place, 4: (0.5, -0.3, 0)})
    _, unanswered = targets.play(model, messages)
    _, answered = targets.play(model, messages, answer=lambda _: str(target))
    assert targets.questions(unanswered) and not targets.commitments(unanswered)
    assert [each.target for each in targets.commitments(answered)] == [str(target)]

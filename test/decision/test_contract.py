"""What the robot is told of its commitments, and what becomes of answers and outcomes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.deciding import GIVE, TAKE, UNSURE, WITH_ASK, Scene, spec_of

from qmind_ros.decision.events import ActiveCommitments, Outcome
from qmind_ros.decision.understanding import meant_option
from qmind_ros.errors import QmindError

MILLIMETRES = {"unfamiliar": True, "input_faults": ("hand: too far",)}


def active(scene):
    return [event for event in scene.events if isinstance(event, ActiveCommitments)][-1]


def endings(scene):
    return [(ended.commitment.action, ended.how) for ended in active(scene).ended]


def report(scene, **fields):
    scene.events += scene.decider.on_outcome(Outcome(scene.now_ns, **fields), scene.now_ns)


@pytest.fixture
def committed():
    scene = Scene()
    scene.show(GIVE, 0.5, episode=7)
    assert list(active(scene).commitments) == scene.commitments != []
    return scene


def test_the_end_of_an_episode_empties_active_with_no_retraction(committed):
    committed.show(GIVE, episode=7, episode_ended=True)
    assert (active(committed).commitments, endings(committed)) == (
        (),
        [("receive", "episode_ended")],
    )
    assert (len(committed.commitments), committed.decision.committed_action) == (1, "")


def test_an_interrupted_episode_is_retracted_under_the_same_id(committed):
    committed.show(GIVE, episode=7, episode_ended=True, interrupted=True)
    made, retracted = committed.commitments
    assert (retracted.id, retracted.retracted) == (made.id, True)
    assert endings(committed) == [("receive", "interrupted")]


def test_a_commitment_outlives_an_occlusion_but_not_the_episode_gap(committed):
    committed.wait(1.9)
    assert active(committed).commitments
    committed.wait(1.2)
    assert endings(committed) == [("receive", "interrupted")]


@pytest.mark.parametrize(
    ("fields", "how"),
    [
        ({}, "confirmed"),
        ({"episode": 7, "intent": "give"}, "confirmed"),
        ({"intent": "take"}, "wrong"),
        ({"wrong": True}, "wrong"),
    ],
)
def test_an_outcome_closes_the_commitment_for_good_with_no_retraction(committed, fields, how):
    report(committed, **fields)
    committed.show(GIVE, 5, episode=7)
    assert (active(committed).commitments, endings(committed)) == ((), [("receive", how)])
    assert (len(committed.commitments), committed.decision.committed_action) == (1, "")


def test_after_an_outcome_another_intent_gets_a_commitment_of_its_own(committed):
    report(committed)
    committed.show(TAKE, 1, episode=7)
    assert [(c.action, c.retracted, c.id) for c in committed.commitments[1:]] == [
        ("offer", False, 2)
    ]


def test_an_outcome_may_come_after_the_episode(committed):
    committed.show(GIVE, episode=7, episode_ended=True)
    report(committed, wrong=True)
    assert endings(committed) == [("receive", "wrong")]


@pytest.mark.parametrize("fields", [{"person": "other"}, {"episode": 6}, {"intent": "dance"}])
def test_an_outcome_that_fits_nothing_is_counted_and_closes_nothing(committed, fields):
    report(committed, **fields)
    assert active(committed).commitments
    assert committed.decider.ignored_outcomes.total() == 1


def test_a_decider_that_joins_late_does_not_repeat_what_another_may_have_done():
    scene = Scene()
    scene.frame = 60
    scene.show(GIVE, 3)
    assert scene.commitments == []
    scene.show(TAKE, 1)
    assert [each.action for each in scene.commitments] == ["offer"]


@pytest.mark.parametrize("belief", [GIVE, UNSURE])
def test_unfamiliar_input_brings_no_commitment_and_no_question(belief):
    scene = Scene(WITH_ASK + "deadline: 2")
    scene.show(belief, 10, **MILLIMETRES)
    assert (scene.commitments, scene.questions("open")) == ([], [])
    assert (scene.decision.state, scene.decision.reason) == (
        "unfamiliar",
        "unlike training: hand: too far",
    )


def test_unfamiliar_input_cancels_a_question_and_still_brings_the_fallback():
    scene = Scene(WITH_ASK + "deadline: 8\nfallback: rest")
    scene.show_until_asked()
    scene.show(GIVE, 10, **MILLIMETRES)
    assert len(scene.questions("cancelled")) == 1
    assert [(each.action, each.fallback) for each in scene.commitments] == [("rest", True)]


def test_nothing_is_committed_until_the_sensors_have_settled():
    scene = Scene()
    scene.show(GIVE, 2, settling=True)
    assert scene.commitments == []
    scene.show(GIVE)
    assert len(scene.commitments) == 1


@pytest.mark.parametrize("returns", [True, False])
def test_an_answer_from_out_of_view_is_acted_on_or_its_question_cancelled(returns):
    scene = Scene()
    question = scene.show_until_asked()
    scene.wait(0.3)
    scene.answer(question, "take")
    scene.wait(1)
    scene.show(UNSURE, episode_ended=not returns)
    assert [each.action for each in scene.commitments] == ["offer"] * returns
    assert (len(scene.questions("answered")), len(scene.questions("cancelled"))) == (
        returns,
        not returns,
    )


@pytest.mark.parametrize("said", ["Take.", "the second one", "2", "option two, please", "Grab it!"])
def test_an_answer_is_understood_as_people_say_it(said):
    scene = Scene(WITH_ASK + "asking: {synonyms: {take: [grab it, fetch]}}")
    scene.answer(scene.show_until_asked(), said)
    scene.show(UNSURE)
    assert [question.answer for question in scene.questions("answered")] == ["take"]


@pytest.mark.parametrize("said", ["not the second one", "give or take", "the one", "4", "", "?"])
def test_the_robot_is_told_of_an_answer_that_was_not_understood(said):
    scene = Scene()
    scene.answer(question := scene.show_until_asked(), said)
    assert [(q.id, q.answer) for q in scene.questions("not_understood")] == [(question.id, said)]
    scene.answer(question, "leave")
    scene.show(UNSURE)
    assert scene.decision.committed_action == "rest"


@pytest.mark.parametrize(
    ("said", "options", "meant"),
    [
        ("O1.", ["o1", "o2"], "o1"),
        ("1", ["bin_2", "bin_1"], None),
        ("first", ["second", "first"], "first"),
        ("hand over", ["hand_over", "wait"], "hand_over"),
        ("1.", ["-1", "1"], "1"),
        ("c.", ["C++", "C#"], None),
        ("cafe\u0301", ["caf\u00e9", "tea"], "caf\u00e9"),
    ],
)
def test_a_name_comes_before_a_place_and_what_is_ambiguous_is_not_guessed(said, options, meant):
    assert meant_option(said, options, {}) == meant


@given(st.lists(st.text(min_size=1).map(str.strip), min_size=2, max_size=12), st.text())
def test_any_words_give_an_option_or_none(options, said):
    assert meant_option(said, options, {}) in (*options, None)


@pytest.mark.parametrize(
    ("synonyms", "words"),
    [("{tak: [x]}", "Did you mean 'take'"), ("{take: [x], give: [X]}", "would mean both")],
)
def test_a_synonym_that_cannot_work_is_refused(synonyms, words):
    with pytest.raises(QmindError, match=words):
        spec_of(WITH_ASK + f"asking: {{synonyms: {synonyms}}}")

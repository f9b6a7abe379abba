import numpy as np
import pytest
from support.deciding import ACTS, GIVE, TAKE, UNSURE, WITH_ASK, Scene, drifting, streaming

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.costs import min_cost_action
from qmind_ros.decision.decider import MOST_PEOPLE
from qmind_ros.errors import QmindError


def test_it_watches_at_first_although_asking_is_the_cheapest_row():
    scene = Scene()
    scene.show(UNSURE, 0.2)
    assert (scene.decision.action, scene.decision.state) == ("ask", "watching")
    assert not scene.questions("open")


def test_every_decision_has_the_minimum_cost_action_and_a_reason():
    scene = Scene()
    spec = scene.decider.spec
    for belief in drifting(1, seed=5)[0].probabilities:
        scene.show(belief.tolist())
        assert scene.decision.action == spec.actions[min_cost_action(belief, spec.costs)[0]]
        assert scene.decision.expected_costs == pytest.approx(spec.costs @ belief)
        assert scene.decision.reason


def test_a_clear_intent_brings_one_commitment():
    scene = Scene()
    scene.show(GIVE, 5)
    (commitment,) = scene.commitments
    assert (commitment.action, commitment.intent) == ("receive", "give")
    assert commitment.confidence == pytest.approx(GIVE[0])
    assert (scene.decision.state, scene.decision.committed_action) == ("committed", "receive")


def test_a_flicker_retracts_nothing_but_a_change_of_mind_does():
    scene = Scene()
    scene.show(GIVE, 1)
    scene.show(TAKE, 0.2)
    scene.show((0.4, 0.6, 0.0), 2)
    assert len(scene.commitments) == 1
    scene.show(TAKE, 1)
    said = [(c.action, c.retracted) for c in scene.commitments]
    assert said == [("receive", False), ("receive", True), ("offer", False)]


def test_an_answer_is_counted_once_and_kept_for_the_episode():
    scene = Scene()
    question = scene.show_until_asked()
    assert question.options == ("give", "take", "leave")
    scene.answer(question, " Take ")
    scene.answer(question, "take")
    scene.show(UNSURE, 10)
    posterior = np.array(UNSURE) * [0.025, 0.95, 0.025]
    assert scene.decision.probabilities == pytest.approx(posterior / posterior.sum())
    assert [c.action for c in scene.commitments] == [scene.decision.action] == ["offer"]
    assert [q.answer for q in scene.questions("answered")] == ["take"]
    scene.show(UNSURE, episode=1, elapsed=0.0)
    assert (scene.decision.probabilities, scene.decision.committed_action) == (UNSURE, "")


@pytest.mark.parametrize("fault", [{"id": 7}, {"person": "someone"}, {"option": "dance"}])
def test_a_misaddressed_answer_is_ignored_and_counted(fault):
    scene = Scene()
    fields = {"option": "take"} | fault
    scene.answer(scene.show_until_asked(), **fields)
    scene.show(UNSURE)
    assert (scene.decision.state, scene.decision.probabilities) == ("asking", UNSURE)
    assert scene.decider.ignored.total() == 1


def test_a_late_answer_is_ignored_even_if_no_timer_has_fired():
    scene = Scene()
    question = scene.show_until_asked()
    scene.now_ns += 5 * 10**9
    scene.answer(question, "take")
    scene.show(UNSURE)
    assert [q.id for q in scene.questions("timed_out")] == [question.id]
    assert scene.decision.probabilities == UNSURE


def test_with_no_answer_it_cools_down_asks_again_and_then_falls_back():
    scene = Scene(WITH_ASK + "fallback: rest\nasking: {timeout: 1, cooldown: 2, most_asks: 2}")
    scene.show(UNSURE, 20)
    first, second = scene.questions("open")
    assert (second.stamp_ns - first.stamp_ns) / 1e9 == pytest.approx(3)
    assert [(c.action, c.fallback) for c in scene.commitments] == [("rest", True)]
    scene.show((0.75, 0.25, 0.0), 2)
    assert len(scene.commitments) == 1
    scene.show(GIVE, 1)
    assert scene.decision.committed_action == "receive"


def test_a_question_is_cancelled_when_the_intent_becomes_clear():
    scene = Scene()
    scene.show_until_asked()
    scene.show(GIVE)
    assert len(scene.questions("cancelled")) == len(scene.commitments) == 1


def test_the_end_of_an_episode_cancels_its_question_and_commits_nothing():
    scene = Scene()
    scene.show_until_asked()
    scene.show(GIVE, episode_ended=True)
    scene.wait(10)
    assert len(scene.questions("cancelled")) == 1
    assert (scene.decision.state, scene.commitments) == ("ended", [])


def test_people_are_asked_one_at_a_time():
    scene = Scene()
    first = scene.show_until_asked(people=("a", "b"))
    scene.show(UNSURE, 2, people=("a", "b"))
    assert len(scene.questions("open")) == 1
    scene.answer(first, "give")
    second = scene.show_until_asked(people=("a", "b"))
    assert (first.person, second.person) == ("a", "b")
    assert first.id != second.id
    assert [(c.person, c.action) for c in scene.commitments] == [("a", "receive")]


def test_nothing_is_committed_after_beliefs_stop_whatever_the_answer():
    scene = Scene(WITH_ASK + "fallback: rest\ndeadline: 6")
    scene.answer(scene.show_until_asked(), "give")
    scene.wait(4)
    assert (len(scene.questions("answered")), len(scene.questions("cancelled"))) == (0, 1)
    count = len(scene.events)
    scene.wait(60)
    assert (scene.decision.state, scene.commitments, len(scene.events)) == ("stale", [], count)


@pytest.mark.parametrize("fault", [{"age": 1.5}, {"missing_inputs": ("hand", "gaze")}])
def test_a_stale_belief_moves_nothing_until_a_fresh_one_comes(fault):
    scene = Scene()
    scene.show(GIVE, 3, **fault)
    assert (scene.decision.state, scene.commitments) == ("stale", [])
    scene.show(GIVE, missing_inputs=("gaze",))
    assert len(scene.commitments) == 1


def test_no_timeout_fires_when_the_clock_starts():
    decider = Scene().decider
    for frame in range(100):
        (decision,) = decider.on_estimate(Estimate(10**18, "", 0, frame / 20, UNSURE), 0)
    assert "/clock" in decision.reason
    assert decider.tick(10**18) == []


def test_a_clock_that_jumps_back_cancels_the_question():
    scene = Scene()
    scene.show_until_asked()
    scene.wait(-100)
    assert len(scene.questions("cancelled")) == 1


def test_a_restarted_belief_node_begins_a_new_episode():
    scene = Scene()
    scene.show(GIVE, 1)
    scene.show(UNSURE, elapsed=0.0)
    assert scene.decision.committed_action == ""


@pytest.mark.parametrize(
    ("keys", "action"), [("", "receive"), ("fallback: rest", "rest"), ("max_error: 0.05", "")]
)
def test_the_deadline_ends_the_matter(keys, action):
    scene = Scene(WITH_ASK + "deadline: 1\n" + keys, drifting(10))
    scene.show(UNSURE, 1.1)
    assert scene.decision.committed_action == action
    assert scene.decision.state == ("committed" if action else "undecided")
    assert len(scene.questions("open")) == len(scene.questions("cancelled"))


def test_a_task_with_no_ask_row_never_asks():
    scene = Scene(ACTS)
    scene.show(UNSURE, 5)
    assert (len(scene.commitments), scene.questions("open")) == (1, [])


def test_in_a_stream_an_old_answer_does_not_hide_the_next_intent():
    scene = Scene(episodes=streaming(4))
    scene.answer(scene.show_until_asked(), "give")
    scene.show(UNSURE, 1)
    assert scene.decision.committed_action == "receive"
    scene.show((0.04, 0.95, 0.01), 10)
    assert scene.decision.committed_action == "offer"


def test_a_higher_delay_cost_set_while_running_makes_it_ask_at_once():
    scene = Scene()
    scene.decider.change_costs("{delay_cost: 5, ask: 0.1}")
    scene.show(UNSURE)
    assert (scene.decision.state, scene.decision.expected_costs[-1]) == (
        "asking",
        pytest.approx(0.1),
    )


def test_bad_costs_are_refused_and_the_old_ones_stay():
    scene = Scene()
    with pytest.raises(QmindError, match="Did you mean 'offer'"):
        scene.decider.change_costs("{ask: 0.1, ofer: 1}")
    scene.show(UNSURE)
    assert scene.decision.expected_costs[-1] == pytest.approx(0.2)


@pytest.mark.parametrize("belief", [(0.5, 0.5), (float("nan"), 0.5, 0.5), (0, 0, 0)])
def test_a_belief_that_is_not_one_is_refused(belief):
    with pytest.raises(QmindError, match="3 probabilities"):
        Scene().show(belief)


def test_people_who_vanish_do_not_pile_up():
    scene = Scene()
    scene.show(UNSURE, people=[str(number) for number in range(MOST_PEOPLE + 50)])
    assert len(scene.decider.tick(scene.now_ns + 10**10)) == MOST_PEOPLE


def test_closing_withdraws_the_question_and_every_commitment():
    scene = Scene()
    scene.show(GIVE, 1, people=("a",))
    scene.show_until_asked(people=("b",))
    scene.events += scene.decider.close(scene.now_ns)
    assert [(c.person, c.retracted) for c in scene.commitments] == [("a", False), ("a", True)]
    assert (len(scene.questions("cancelled")), scene.decision.state) == (1, "stale")
    assert scene.decider.close(scene.now_ns) == []


def test_in_a_stream_it_does_not_keep_asking_someone_who_never_answers():
    scene = Scene(WITH_ASK + "fallback: rest", streaming(4))
    scene.show(UNSURE, 120)
    assert len(scene.questions("open")) == 2
    assert [c.action for c in scene.commitments] == ["rest"]

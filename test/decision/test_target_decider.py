"""Questions and commitments among targets, from beliefs that are written by hand."""

import numpy as np
import pytest
from support.targets import TASK, commitments, day_one, questions

from qmind_ros.belief.estimate import Estimate, Targets
from qmind_ros.decision.events import CANCELLED, Answer, Commitment, Outcome, Question
from qmind_ros.errors import QmindError


class Robot:
    def __init__(self, task=TASK):
        self.decider, self.frames, self.events = day_one(task).make_decider(), 0, []

    def believe(self, seconds, x=0.0, ended_at="", **beliefs):
        """`none` has the rest. Each target stands at its first letter's number."""
        poses = np.array([[x, ord(name[0]), 0, 0, 0, 0, 1] for name in beliefs], float)
        targets, before = Targets(tuple(beliefs), poses, "map"), len(self.events)
        probabilities = [*beliefs.values(), 1 - sum(beliefs.values())]
        for _ in range(round(20 * seconds)):
            self.frames += 1
            estimate = Estimate(
                self.now_ns, "", 1, self.frames / 20, probabilities, targets=targets
            )
            estimate = estimate._replace(episode_ended=bool(ended_at), arrived=ended_at)
            self.events += self.decider.on_estimate(estimate, self.now_ns)
        return self.events[before:]

    def until_asked(self, **beliefs):
        while not (asked := questions(self.believe(0.05, **beliefs))):
            assert self.frames < 400
        return asked[0]

    def answer(self, option):
        self.decider.on_answer(Answer(0, questions(self.events)[-1].id, "", option), self.now_ns)

    @property
    def now_ns(self):
        return self.frames * 50_000_000

    @property
    def active(self):
        return self.decider.ledger.active(self.now_ns)


def test_a_commitment_stays_with_its_target_as_the_list_changes_and_follows_its_pose():
    robot = Robot()
    (made,) = commitments(robot.believe(1, a=0.005, b=0.99))
    assert (made.target, made.intent, made.target_pose.frame) == ("b", "b", "map")
    robot.believe(1, x=5.0, c=0.5, b=0.3, d=0.1)
    (standing,) = robot.active.commitments
    assert (standing.id, standing.target_pose.pose[:2]) == (made.id, (5.0, ord("b")))
    robot.believe(1, c=0.99, b=0.001)
    assert [each.target for each in robot.active.commitments] == ["c"]
    assert robot.active.ended[0].commitment.target == "b"


def test_a_choice_offers_the_likeliest_with_their_poses():
    question = Robot().until_asked(a=0.3, b=0.001, c=0.5, d=0.198)
    assert question.options == ("c", "a", "d", "none")
    assert [chr(int(place.pose[1])) for place in question.option_poses] == ["c", "a", "d"]


@pytest.mark.parametrize(("said", "taken"), [("Yes!", ["a"]), ("this one", ["a"]), ("no", [])])
def test_one_likely_target_brings_this_one(said, taken):
    robot, beliefs = Robot(), {"a": 0.7} | dict.fromkeys("bcdef", 0.0598)
    assert robot.until_asked(**beliefs).text == "This one?"
    robot.answer(said)
    assert [each.target for each in commitments(robot.believe(0.5, **beliefs))] == taken


def test_someone_who_stops_to_answer_gets_what_they_name_and_keeps_it():
    robot = Robot()
    robot.until_asked(a=0.7, b=0.299)
    robot.believe(1, a=0.02, b=0.001)
    robot.answer("b")
    robot.believe(20, a=0.002, b=0.001)
    assert [each.target for each in robot.active.commitments] == ["b"]


def test_with_no_answer_the_robot_does_not_guess():
    events = Robot().believe(30, a=0.7, b=0.299)
    assert len(questions(events)) == 2 and not commitments(events)


def test_a_question_about_a_target_that_vanishes_is_cancelled():
    robot = Robot()
    robot.until_asked(a=0.5, b=0.499)
    events = robot.believe(0.05, a=0.5)
    assert [each.state for each in events if isinstance(each, Question)] == [CANCELLED]


def test_a_withdrawn_hand_retracts_and_the_next_reach_commits_anew():
    robot = Robot()
    robot.believe(1, a=0.99)
    assert [e.retracted for e in robot.believe(1, a=0.01) if isinstance(e, Commitment)] == [True]
    assert len(commitments(robot.believe(1, a=0.99))) == 1


@pytest.mark.parametrize(("meant", "how"), [("a", "confirmed"), ("b", "wrong")])
def test_an_outcome_or_an_arrival_closes_the_commitment(meant, how):
    reported, arrived = Robot(), Robot()
    for robot in (reported, arrived):
        robot.believe(1, a=0.99, b=0.001)
    reported.decider.on_outcome(Outcome(0, intent=meant), reported.now_ns)
    assert not commitments(reported.believe(1, a=0.99, b=0.001))
    arrived.believe(0.05, ended_at=meant, a=0.99, b=0.001)
    for robot in (reported, arrived):
        assert [(e.how, e.commitment.retracted) for e in robot.active.ended] == [(how, False)]


def test_the_deadline_counts_from_when_the_person_sets_out():
    robot = Robot(TASK + "  hold: 0.5\ndeadline: 1\nfallback: hold\n")
    assert not commitments(robot.believe(10, a=0.01, b=0.01))
    (made,) = commitments(robot.believe(2, a=0.4, b=0.4))
    assert (made.action, made.target, made.fallback) == ("hold", "", True)


def test_max_error_and_costs_apply_to_targets():
    assert not commitments(Robot(TASK + "max_error: 0.01\n").believe(5, a=0.96, b=0.001))
    robot = Robot()
    robot.decider.change_costs("{assist: {right: -1, wrong: 9}, ask: 3}")
    decision = robot.believe(0.05, a=0.8, b=0.1)[-1]
    assert (decision.actions, decision.intents) == (("assist", "ask"), ("a", "b", "none"))
    assert decision.expected_costs == pytest.approx([1.0, 3.0])
    with pytest.raises(QmindError, match="as the task does"):
        robot.decider.change_costs("{assist: 1}")


def test_a_belief_over_fixed_intents_is_refused():
    decider = day_one().make_decider()
    with pytest.raises(QmindError, match="no targets"):
        decider.on_estimate(Estimate(0, "", 1, 0.0, [0.5, 0.5]), 0)

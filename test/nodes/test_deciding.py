"""From motion to commitment, through a real belief node and a real decision node."""

import json
import signal

import pytest
from qmind_ros.msg import Belief, Commitment, Decision, Question
from support.interfaces import provide
from support.live import Reports, Scene

from qmind_ros.belief.estimate import Estimate
from qmind_ros.nodes.diagnostics import ERROR
from qmind_ros.nodes.runtime import LATCHED, MESSAGES, message_class

PATIENT = "asking: {timeout: 1.0, most_asks: 1}\nfallback: go_ahead\nactions:"


@pytest.fixture
def asked(ros, reworded):
    scene = Scene(ros, reworded("actions:", PATIENT))
    scene.hesitate(until=lambda: scene.questions)
    assert (scene.questions[0].state, scene.commitments) == (Question.OPEN, [])
    return scene


def test_an_ambiguous_motion_a_question_and_its_answer_give_one_commitment(ros, asked):
    assert asked.questions[0].options == ["left", "right", "ahead"]
    asked.answer("right")
    asked.answer("left")
    asked.hesitate(until=lambda: asked.commitments)
    for _ in range(3):
        asked.step()
    assert [(each.action, each.retracted) for each in asked.commitments] == [("go_right", False)]
    assert [question.state for question in asked.questions] == ["open", "answered"]
    late_joiner = ros.collect(Commitment, "commitment", LATCHED)
    assert ros.wait_for(lambda: late_joiner) == asked.commitments


def test_with_no_answer_the_robot_falls_back_and_a_late_one_is_ignored(asked):
    asked.hesitate(until=lambda: len(asked.questions) == 2)
    assert asked.questions[1].state == Question.TIMED_OUT
    asked.answer("right")
    asked.hesitate(until=lambda: asked.commitments)
    asked.step()
    assert [(each.action, each.fallback) for each in asked.commitments] == [("go_ahead", True)]
    values = asked.reports.wait_for("decisions").values
    assert [each.value for each in values if "ignored" in each.key] == ["1"]


def test_nothing_is_committed_once_the_belief_node_is_killed(ros, asked):
    asked.belief_node.stop(signal.SIGKILL)
    asked.answer("right")
    ros.wait_for(lambda: asked.clock.set(60) or asked.decisions[-1].state == Decision.STALE)
    ros.spin(0.3)
    assert "belief node" in asked.decisions[-1].reason
    assert asked.commitments == []


def test_a_clear_motion_is_committed_to_repeated_as_an_hri_intent_and_withdrawn(ros, small):
    environment = provide("hri_actions_msgs")
    intents = ros.collect(message_class("hri_actions_msgs/msg/Intent"), "/intents")
    scene = Scene(ros, small.model, environment, intent_topic="/intents")
    scene.reach_left()
    assert scene.decisions[-1].committed_action == "go_left"
    assert ros.transition("decision_node", "deactivate")
    ros.wait_for(lambda: len(intents) == len(scene.commitments) == 2)
    assert [(each.action, each.retracted) for each in scene.commitments] == [
        ("go_left", False),
        ("go_left", True),
    ]
    assert [each.intent for each in intents] == ["go_left", "__intent_stop_activity__"]
    assert json.loads(intents[1].data)["object"] == "go_left"
    assert (intents[0].modality, intents[0].source) == ("__modality_motion__", "__unknown_agent__")
    assert json.loads(intents[0].data)["recipient"] == intents[0].source


def test_costs_change_while_running_and_foreign_beliefs_are_refused(ros, small):
    ros.start("decision_node", model=small.model)
    decisions, beliefs = ros.collect(Decision, "decision"), ros.publisher(Belief, "belief")
    ros.wait_for(beliefs.get_subscription_count)
    ros.wait_for_publisher("decision")

    def publish(intents):
        now_ns = ros.node.get_clock().now().nanoseconds
        beliefs.publish(MESSAGES.belief(Estimate(now_ns, "", 1, 0.0, [0.5, 0.25, 0.25]), intents))

    def decide():
        decisions.clear()
        publish(["left", "right", "ahead"])
        last = ros.wait_for(lambda: [d for d in decisions if d.state != Decision.STALE])[-1]
        return last.action, list(last.expected_costs)

    assert decide() == ("ask", pytest.approx([0.5, 0.75, 0.75, 0.2]))
    assert ros.set_parameter("decision_node", "costs", "{ask: 2}").successful
    assert not ros.set_parameter("decision_node", "costs", "{go_left: {left: 0}}").successful
    assert decide() == ("go_left", pytest.approx([0.5, 0.75, 0.75, 2.0]))
    status = Reports(ros).wait_for("decisions", "same model", lambda: publish(["a", "b", "c"]))
    assert status.level == ERROR

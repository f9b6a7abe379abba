"""What a robot sees of real nodes on the public topics, as they and it stop and start."""

import signal
import time

import pytest
from action_msgs.msg import GoalStatus
from qmind_ros.action import ReadIntent
from qmind_ros.msg import Commitment, Decision, EpisodeEnd, Outcome, Question
from rclpy.action import ActionClient
from support.live import Scene

from qmind_ros.nodes.diagnostics import ERROR, WARN
from qmind_ros.nodes.runtime import LATCHED


@pytest.fixture
def committed(ros, small):
    scene = Scene(ros, small.model)
    scene.reach_left()
    assert ros.wait_for(lambda: scene.standing) == ros.wait_for(lambda: scene.commitments)
    return scene


def test_a_robot_that_restarts_gets_what_stands_and_nothing_that_has_ended(ros, committed):
    ends = ros.publisher(EpisodeEnd, "episode_end")
    ros.wait_for(ends.get_subscription_count)
    for _ in range(5):
        ros.spin(0.2)
        ends.publish(EpisodeEnd())
        ros.wait_for(lambda: not committed.standing)
        committed.seconds += 2
        committed.reach_left()
        ros.wait_for(lambda: committed.standing)
    ros.spin(0.2)
    late = ros.collect(Commitment, "commitment", LATCHED)
    ros.wait_for(lambda: late)
    ros.spin(0.5)
    assert late == committed.standing == committed.commitments[-1:]
    assert len({each.id for each in committed.commitments}) == len(committed.commitments) == 6
    assert [ended.how for ended in committed.active[-1].ended] == ["episode_ended"] * 5


def test_a_slow_subscriber_loses_nothing_when_the_history_is_dropped(ros, committed):
    slow = ros.collect(Commitment, "commitment")
    ros.wait_for_publisher("commitment")
    committed.belief_node.stop()
    time.sleep(1)
    assert [each.retracted for each in ros.wait_for(lambda: slow)] == [True]


def test_an_outcome_closes_the_commitment_and_active_is_repeated(ros, committed):
    outcomes = ros.publisher(Outcome, "outcome")
    ros.wait_for(outcomes.get_subscription_count)
    outcomes.publish(Outcome())
    ros.wait_for(lambda: not committed.standing)
    count = len(committed.active)
    ros.wait_for(lambda: len(committed.active) >= count + 2, seconds=10)
    assert [(e.commitment, e.how) for e in committed.active[-1].ended] == [
        (*committed.commitments, "confirmed")
    ]


@pytest.mark.parametrize("names", [["belief"], ["decision"], ["belief", "decision"]], ids=str)
def test_ctrl_c_always_retracts(ros, committed, names):
    for name in names:
        getattr(committed, f"{name}_node").popen.send_signal(signal.SIGINT)
    ros.wait_for(lambda: not committed.standing and len(committed.commitments) > 1, seconds=10)
    assert [each.retracted for each in committed.commitments] == [False, True]


def test_a_killed_belief_node_ends_the_commitment_though_the_clock_stands_still(ros, committed):
    committed.belief_node.stop(signal.SIGKILL)
    ros.wait_for(lambda: not committed.standing, seconds=10)
    assert committed.active[-1].ended[0].how == "interrupted"


def test_a_restarted_decision_node_says_that_nothing_stands_and_repeats_nothing(ros, committed):
    for _ in range(5):
        committed.step(y=1)
    committed.decision_node.stop(signal.SIGKILL)
    committed.start("decision_node")
    ros.wait_for(lambda: not committed.standing)
    clock = committed.clock
    committed.reports.wait_for("decisions", "Listening", lambda: clock.set(committed.seconds))
    for _ in range(20):
        committed.step(y=1)
    assert (committed.standing, len(committed.commitments)) == ([], 1)
    committed.seconds += 2
    committed.reach_left()
    assert ros.wait_for(lambda: committed.standing)[0].id != committed.commitments[0].id


@pytest.mark.parametrize("name", ["belief_node", "decision_node"])
def test_a_second_node_is_named_and_there_is_one_commitment(ros, small, name):
    scene = Scene(ros, small.model)
    scene.start(name)
    assert scene.reports.wait_for("decisions", f"a second {name}").level == ERROR
    scene.reach_left()
    ros.spin(1.2)
    assert [each.action for each in scene.commitments] == ["go_left"]
    assert scene.standing == scene.commitments


def test_nodes_with_different_models_of_the_same_intents_commit_to_nothing(ros, small, reworded):
    scene = Scene(ros, small.model)
    other = str(reworded("ask: 0.2", "ask: 0.3"))
    assert ros.set_parameter("decision_node", "model", other).successful
    status = scene.reports.wait_for("decisions", "the same model", lambda: scene.send(y=1))
    assert (status.level, scene.commitments, scene.decisions) == (ERROR, [], [])


def test_millimetres_are_named_in_the_decision_and_in_diagnostics(ros, small):
    scene = Scene(ros, small.model)
    for name in ("familiarity", "decisions"):
        status = scene.reports.wait_for(name, "hand.point.y", lambda: scene.step(y=800))
        assert status.level == WARN
    assert scene.decisions[-1].state == Decision.UNFAMILIAR
    assert (scene.commitments, scene.questions) == ([], [])


class Goals:
    def __init__(self, ros):
        self._ros, self.feedback = ros, []
        self._client = ActionClient(ros.node, ReadIntent, "read_intent")
        ros.wait_for(self._client.server_is_ready)
        ros.wait_for_publisher("read_intent/_action/feedback")

    def done(self, future):
        self._ros.wait_for(future.done)
        return future.result()

    def send(self, **fields):
        goal = ReadIntent.Goal(**fields)
        return self.done(self._client.send_goal_async(goal, lambda m: self.feedback.append(m)))

    def result(self, goal):
        return self.done(goal.get_result_async())


def test_goals_succeed_time_out_and_are_cancelled_side_by_side(ros, small):
    scene, goals = Scene(ros, small.model), Goals(ros)
    anyone, timed, cancelled, left_open = (
        goals.send(),
        goals.send(person="absent", timeout=0.5),
        *(goals.send(person="absent") for _ in range(2)),
    )
    assert not goals.send(timeout=-1.0).accepted
    scene.step()
    assert ros.wait_for(lambda: goals.feedback)[0].feedback.decision.state == Decision.WATCHING
    goals.done(cancelled.cancel_goal_async())
    scene.reach_left()
    results = [goals.result(goal) for goal in (anyone, goals.send(), timed, cancelled)]
    assert [(each.status, each.result.committed) for each in results] == [
        *[(GoalStatus.STATUS_SUCCEEDED, True)] * 2,
        (GoalStatus.STATUS_ABORTED, False),
        (GoalStatus.STATUS_CANCELED, False),
    ]
    assert [each.result.commitment for each in results[:2]] == scene.commitments * 2
    assert results[2].result.message == "The time is up."
    last = left_open.get_result_async()
    ros.spin(0.2)
    assert scene.decision_node.stop() == 0
    assert "has stopped" in goals.done(last).result.message


def test_it_can_be_told_to_ask_only_while_a_goal_is_open(ros, small):
    scene, goals = Scene(ros, small.model, ask_only_for_goals=True), Goals(ros)
    scene.hesitate(until=lambda: scene.decisions and "no read_intent" in scene.decisions[-1].reason)
    assert scene.questions == []
    goal = goals.send()
    scene.hesitate(until=lambda: scene.questions)
    goals.done(goal.cancel_goal_async())
    goals.result(goal)
    scene.hesitate(until=lambda: len(scene.questions) > 1)
    assert [each.state for each in scene.questions] == [Question.OPEN, Question.CANCELLED]
    assert scene.commitments == []

"""The real trainer node, from its parameters and through its action."""

import signal

import pytest
from action_msgs.msg import GoalStatus
from qmind_ros.action import Train
from rclpy.action import ActionClient
from support.models import INTENTS

from qmind_ros.model.storage import load_model


@pytest.fixture
def out(tmp_path):
    """A model file from an earlier training, alone in its folder."""
    path = tmp_path / "models/model.npz"
    path.parent.mkdir()
    path.write_text("the old model")
    return path


def test_it_trains_once_from_its_parameters_and_exits(ros, small, out):
    pattern = f"{small.bags[0]}, {small.bags[1].parent}/*reaches_1*"
    node = ros.start(
        "trainer_node", bags=pattern, task=small.task, out=out, variant="raw-bayes", jobs=1
    )
    assert node.wait() == 0, node.output
    assert load_model(out).task.intents == INTENTS


def test_bad_input_gives_a_message_and_a_failure(ros, small, out):
    node = ros.start("trainer_node", bags=["absent_bag"], task=small.task, out=out)
    assert node.wait() == 1
    assert "absent_bag" in node.output
    assert out.read_text() == "the old model"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_half_written_file(ros, small, out, number):
    node = ros.start(
        "trainer_node", bags=list(map(str, small.bags)), task=small.task, out=out, jobs=1
    )
    ros.wait_for(lambda: "%" in node.output)
    node.popen.send_signal(number)
    assert node.stop(number) == 130
    assert [file.read_text() for file in out.parent.iterdir()] == ["the old model"]


def test_the_action_gives_feedback_cancels_fails_and_succeeds(ros, small, out):
    ros.start("trainer_node", task=small.task, out=out, jobs=1)
    client, feedback = ActionClient(ros.node, Train, "train"), []
    ros.wait_for(client.server_is_ready)
    ros.wait_for_publisher("train/_action/feedback")

    def outcome(future):
        ros.wait_for(future.done)
        return future.result()

    def send(**fields):
        goal = Train.Goal(**{"bags": list(map(str, small.bags[:2])), **fields})
        return outcome(client.send_goal_async(goal, lambda each: feedback.append(each.feedback)))

    goal = send()
    ros.wait_for(lambda: any(each.progress > 0 for each in feedback))
    assert not send().accepted
    outcome(goal.cancel_goal_async())
    assert outcome(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED
    assert out.read_text() == "the old model"

    failure = outcome(send(task="absent.yaml").get_result_async())
    assert failure.status == GoalStatus.STATUS_ABORTED
    assert "absent.yaml" in failure.result.message

    result = outcome(send(variant="raw-bayes").get_result_async()).result
    assert result.success
    assert load_model(result.model).task.intents == INTENTS
    assert all(0 <= each.progress <= 1 and each.stage for each in feedback)
    client.destroy()

"""What arrives over DDS, and on /clock, at a real belief node."""

import itertools
import time

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, PoseStamped
from qmind_ros.msg import Belief, EpisodeEnd
from std_srvs.srv import Trigger
from support.bags import at
from support.live import Hand, Reports, SimulatedTime, point, process_status, reach_left

from qmind_ros.messages.results import stamp_ns
from qmind_ros.nodes.diagnostics import ERROR, OK, WARN
from qmind_ros.nodes.runtime import BEST_EFFORT, MESSAGES


def probabilities(beliefs):
    return np.array([belief.probabilities for belief in beliefs])


def keep_publishing(hand, **position):
    """A `meanwhile` that moves on by one frame each time it is called."""
    frames = itertools.count()
    return lambda: hand.publisher.publish(point(next(frames) / 20, **position))


def test_each_frame_gives_a_belief_in_the_namespace(ros, reworded):
    ros.start("belief_node", "-r", "__ns:=/robot", model=reworded("/hand", "hand"))
    beliefs = Hand(ros, "/robot/hand", "/robot/belief").connect().play(reach_left())
    assert [stamp_ns(belief) for belief in beliefs] == [at(frame / 20) for frame in range(20)]
    last = beliefs[-1]
    assert last.intents == ["left", "right", "ahead"]
    assert last.probabilities[0] > 0.8
    assert (last.header.frame_id, last.position.y) == ("base_link", 0.95)


@pytest.mark.parametrize("publisher_comes", ["first", "last"])
def test_a_best_effort_publisher_is_received(ros, small, publisher_comes):
    ros.start("belief_node", "-r", "/hand:=/remapped", model=small.model)
    if publisher_comes == "last":
        assert ros.state("belief_node") == "active"
    hand = Hand(ros, "/remapped", qos=BEST_EFFORT).connect()
    status = Reports(ros).wait_for("input hand", "Receiving /hand", keep_publishing(hand))
    assert status.level == OK
    assert ros.wait_for(lambda: hand.frames)


def test_a_topic_that_is_absent_of_another_type_or_silent_is_named(ros, small):
    node, reports = ros.start("belief_node", model=small.model), Reports(ros)
    assert reports.wait_for("input hand", "Nothing publishes /hand").level == ERROR
    other = ros.publisher(PoseStamped, "/hand")
    status = reports.wait_for("input hand", "/hand has the type geometry_msgs/msg/PoseStamped")
    assert "needs geometry_msgs/msg/PointStamped" in status.message
    ros.node.destroy_publisher(other)
    Hand(ros).connect().play([point(0)])
    ros.wait_for(lambda: reports.wait_for("input hand", "/hand is silent").level == WARN)
    assert "Nothing publishes /hand" in node.output


def test_diagnostics_give_rate_drops_update_time_and_unfamiliar_input(ros, small):
    ros.start("belief_node", model=small.model)
    hand, reports = Hand(ros).connect(), Reports(ros)
    in_millimetres = keep_publishing(hand, x=800)
    assert "hand.point.x" in reports.wait_for("familiarity", "Unlike", in_millimetres).message
    values = {v.key: v.value for v in reports.wait_for("input hand", "", in_millimetres).values}
    assert float(values["rate (Hz)"]) > 0
    assert float(values["age (s)"]) < 1
    values = {v.key: v.value for v in reports.wait_for("updates", "", in_millimetres).values}
    assert float(values["mean update time (ms)"]) > 0
    repeated = reports.wait_for("input hand", "dropped", lambda: hand.publisher.publish(point(1e3)))
    assert "repeated" in repeated.message


def test_zero_stamps_take_the_receive_time(ros, small):
    ros.start("belief_node", model=small.model)
    hand, before = Hand(ros).connect(), time.time_ns()
    assert before < stamp_ns(hand.play([point(None)])[0]) < time.time_ns()


def test_with_no_clock_yet_it_says_so_and_nothing_times_out_when_it_starts(ros, small):
    node = ros.start("belief_node", model=small.model, use_sim_time=True)
    hand, clock, reports = Hand(ros).connect(), SimulatedTime(ros), Reports(ros)
    hand.play(reach_left()[:10])
    assert reports.wait_for("node", "no /clock").level == WARN
    reports.wait_for("node", "Active.", lambda: clock.set(0.5))
    hand.play(reach_left()[10:])
    assert [(belief.episode, belief.episode_ended) for belief in hand.beliefs] == [(1, False)] * 20
    assert "no /clock" in node.output
    ros.wait_for(lambda: clock.set(2.5) or hand.beliefs[-1].episode_ended)


def test_a_looping_bag_with_clock_at_1_khz_gives_the_same_beliefs_again(ros, small):
    ros.start("belief_node", model=small.model, use_sim_time=True)
    hand, clock = Hand(ros).connect(), SimulatedTime(ros)
    ros.wait_for(clock.publisher.get_subscription_count)
    for lap in range(2):
        for millisecond in range(1000):
            clock.set(millisecond / 1000)
            if millisecond % 50 == 0:
                hand.publisher.publish(reach_left()[millisecond // 50])
            if (lap, millisecond) == (1, 220):
                hand.publisher.publish(reach_left()[-1])  # a straggler from the first lap
            time.sleep(0.001)
    ros.wait_for(lambda: len(hand.frames) >= 40)
    assert [belief.episode for belief in hand.frames] == [1] * 20 + [2] * 20
    assert (probabilities(hand.frames[:20]) == probabilities(hand.frames[20:])).all()


def test_the_reset_service_and_an_episode_message_each_end_the_episode(ros, small):
    ros.start("belief_node", model=small.model, use_sim_time=True)
    records, ends = ros.collect(EpisodeEnd, "episode_end"), ros.publisher(EpisodeEnd, "episode_end")
    hand = Hand(ros).connect()
    first = hand.play(reach_left(0))
    assert ros.call(Trigger, "reset", repeatable=False).success
    ros.wait_for(lambda: records and hand.beliefs[-1].episode_ended)
    second = hand.play(reach_left(1))
    ends.publish(EpisodeEnd(header=MESSAGES.header(at(1.95))))
    ros.wait_for(lambda: hand.beliefs[-1].episode_ended)
    third = hand.play(reach_left(2))
    assert [beliefs[0].episode for beliefs in (first, second, third)] == [1, 2, 3]
    assert (probabilities(first) == probabilities(third)).all()


def test_200_people_come_and_go_with_no_growth(ros, reworded):
    model = reworded("/hand", '"/humans/{person}/hand"')
    node = ros.start("belief_node", model=model, discovery_rate=20)
    beliefs, reports, memory = ros.collect(Belief, "belief"), Reports(ros), []
    ros.wait_for_publisher("belief")
    for group in range(10):
        people = {f"id{group}_{member}" for member in range(20)}
        hands = [ros.publisher(PointStamped, f"/humans/{person}/hand") for person in people]
        ros.wait_for(lambda hands=hands: all(hand.get_subscription_count() for hand in hands))
        for hand in hands:
            hand.publish(point(group))
        ros.wait_for(lambda people=people: people <= {belief.person for belief in beliefs})
        for hand in hands:
            ros.node.destroy_publisher(hand)
        memory.append(process_status(node, "VmRSS"))
    ros.wait_for(lambda: sum(belief.episode_ended for belief in beliefs) == 200)
    ros.wait_for(lambda: reports.value("people", "subscriptions") == "0")
    assert reports.wait_for("input hand", "No one is in view").level == OK
    assert memory[-1] < 1.05 * memory[3]

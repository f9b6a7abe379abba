"""Changes to a belief node, and round it, while messages flow."""

import threading
import time
from contextlib import contextmanager

from geometry_msgs.msg import PointStamped
from qmind_ros.msg import Belief
from support.live import Hand, point

from qmind_ros.nodes.runtime import BEST_EFFORT


@contextmanager
def flowing(publisher):
    stopped = threading.Event()

    def flow():
        frame = 0
        while not stopped.wait(0.001):
            publisher.publish(point((frame := frame + 1) / 20, y=frame % 20 / 20))

    (thread := threading.Thread(target=flow)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def test_bursts_of_best_effort_publishers_are_all_heard(ros, reworded):
    node = ros.start("belief_node", model=reworded("/hand", '"/{person}/hand"'), discovery_rate=50)
    beliefs = ros.collect(Belief, "belief")
    with flowing(Hand(ros, "/steady/hand").connect().publisher):
        for burst in range(4):
            people = {f"p{burst}_{number}" for number in range(12)}
            # Each is subscribed to as reliable first, and so must be subscribed to again.
            first = [ros.publisher(PointStamped, f"/{person}/hand") for person in people]
            ros.wait_for(lambda first=first: all(each.get_subscription_count() for each in first))
            hands = [ros.publisher(PointStamped, f"/{p}/hand", BEST_EFFORT) for p in people]

            def heard(hands=hands, people=people):
                for hand in hands:
                    hand.publish(point(beliefs[-1].elapsed + 1 if beliefs else 0))
                return people <= {belief.person for belief in beliefs}

            ros.wait_for(heard)
            for each in first + hands:
                ros.node.destroy_publisher(each)
    assert node.running


def test_swaps_and_deactivations_end_every_episode(ros, small, reworded):
    node = ros.start("belief_node", model=small.model)
    hand, models = Hand(ros).connect(), [str(reworded("ask: 0.2", "ask: 0.3")), str(small.model)]

    def flow_on():
        count = len(hand.beliefs)
        ros.wait_for(lambda: len(hand.beliefs) > count + 30)

    with flowing(hand.publisher):
        for model in models * 2:
            assert ros.set_parameter("belief_node", "model", model).successful
            flow_on()
            assert ros.transition("belief_node", "deactivate")
            time.sleep(0.05)
            assert ros.transition("belief_node", "activate")
            flow_on()
        assert ros.transition("belief_node", "deactivate")
    ros.wait_for(lambda: hand.beliefs[-1].episode_ended)
    ends = [True, *(belief.episode_ended for belief in hand.beliefs)]
    begins = [belief.elapsed == 0 and not belief.episode_ended for belief in hand.beliefs]
    assert begins == ends[:-1]
    assert node.running

"""A `Belief` made with the generated class, which the packed ones are held to."""

from geometry_msgs.msg import Point
from qmind_ros.msg import Belief

from qmind_ros.nodes.runtime import MESSAGES


def belief_message(estimate, intents):
    x, y, z = map(float, estimate.position or (0, 0, 0))
    return Belief(
        header=MESSAGES.header(estimate.stamp_ns, estimate.position_frame),
        person=estimate.person,
        episode=estimate.episode,
        elapsed=float(estimate.elapsed),
        intents=list(intents),
        probabilities=list(map(float, estimate.probabilities)),
        coherence=float(estimate.coherence),
        entropy=float(estimate.entropy),
        missing_inputs=list(estimate.missing_inputs),
        episode_ended=estimate.episode_ended,
        has_position=estimate.position is not None,
        position=Point(x=x, y=y, z=z),
    )

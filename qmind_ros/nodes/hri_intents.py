"""Commitments as ROS4HRI intents, for robots whose mission controller listens for those."""

import json

from rclpy.node import Node

from qmind_ros.decision.events import Commitment
from qmind_ros.nodes.runtime import advertise, message_class

# Constants of hri_actions_msgs/Intent.
_STOP_ACTIVITY = "__intent_stop_activity__"
_UNKNOWN_AGENT = "__unknown_agent__"
_USUAL_PRIORITY = 128


class IntentOutput:
    def __init__(self, node: Node, topic: str) -> None:
        self._type = message_class("hri_actions_msgs/msg/Intent")
        # Its main field is `action` in some releases, and `intent` in others.
        self._field = "intent" if hasattr(self._type, "intent") else "action"
        self._publisher = advertise(node, self._type, topic)

    def publish(self, commitment: Commitment) -> None:
        """The action is the intent's name. A retraction asks the robot to stop that activity."""
        data = {"person_intent": commitment.intent, "episode": commitment.episode}
        if commitment.retracted:
            data["object"] = commitment.action
        message = self._type(
            data=json.dumps(data),
            source=commitment.person or _UNKNOWN_AGENT,
            modality="motion",
            priority=_USUAL_PRIORITY,
            confidence=float(commitment.confidence),
        )
        setattr(message, self._field, _STOP_ACTIVITY if commitment.retracted else commitment.action)
        self._publisher.publish(message)

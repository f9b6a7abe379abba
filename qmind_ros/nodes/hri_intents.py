"""Commitments as ROS4HRI intents, for robots whose mission controller listens for those."""

import json
from typing import Any

from rclpy.node import Node

from qmind_ros.decision.events import Commitment
from qmind_ros.nodes.runtime import advertise, message_class

_USUAL_PRIORITY = 128


class IntentOutput:
    def __init__(self, node: Node, topic: str) -> None:
        self._type: Any = message_class("hri_actions_msgs/msg/Intent")
        self._publisher = advertise(node, self._type, topic)

    def publish(self, commitment: Commitment) -> None:
        """The action is the intent's name. A retraction asks the robot to stop that activity."""
        kind, person = self._type, commitment.person or self._type.UNKNOWN_AGENT
        data = {"person_intent": commitment.intent, "episode": commitment.episode}
        if commitment.target and not commitment.retracted:
            data["object"] = commitment.target
        if commitment.retracted:
            data["object"] = commitment.action
        elif commitment.action != kind.PLACE_OBJECT:  # whose recipient is the support
            data["recipient"] = person
        message = kind(
            intent=kind.STOP_ACTIVITY if commitment.retracted else commitment.action,
            data=json.dumps(data),
            source=person,
            modality=kind.MODALITY_MOTION,
            priority=_USUAL_PRIORITY,
            confidence=float(commitment.confidence),
        )
        self._publisher.publish(message)

"""A subscription that can be closed while messages flow, and that garbage cannot kill."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile

from qmind_ros.nodes.decoding import decoder
from qmind_ros.nodes.runtime import RELIABLE, with_overrides

_GARBAGE_SECONDS = 10.0  # between warnings


class Listener:
    """`callback` gets messages as rosbags objects, just as training saw them."""

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        callback: Callable[[Any], object],
        qos: QoSProfile = RELIABLE,
        overridable: bool = True,
    ) -> None:
        self._node, self._callback, self._is_open = node, callback, True
        self._type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self._decode = decoder(self._type_name)
        # The events executor crashes if an entity with event handlers is destroyed (rclpy #1644).
        no_events = SubscriptionEventCallbacks(use_default_callbacks=False)
        create = partial(
            node.create_subscription,
            kind,
            topic,
            self._take,
            raw=True,
            event_callbacks=no_events,
            callback_group=MutuallyExclusiveCallbackGroup(),  # the node's own never forgets one
        )
        self.subscription = with_overrides(create, topic, qos) if overridable else create(qos)

    @property
    def topic(self) -> str:
        """In full, and remapped."""
        return self.subscription.topic_name

    def close(self) -> None:
        self._is_open = False  # the executor may already hold messages for it
        self._callback = _ignore  # it keeps this listener too, and must not keep a model's engine
        self._node.destroy_subscription(self.subscription)

    def _take(self, content: bytes) -> None:
        if not self._is_open:
            return
        if (message := self._decode(content)) is not None:
            self._callback(message)
            return
        self._node.get_logger().warning(
            f"A message of {self.topic} was dropped: it is not a {self._type_name} as that is "
            "defined here. Check that the publisher has the same version of it, and writes text "
            "as UTF-8.",
            throttle_duration_sec=_GARBAGE_SECONDS,
        )


def _ignore(_: Any) -> None:
    pass

"""A replay as an MCAP bag, with the topics and types that the nodes publish."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)

from qmind_ros.bags.writer import new_bag
from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import ActiveCommitments, Answer, Commitment, Event, Outcome
from qmind_ros.messages.definitions import own_typestore
from qmind_ros.messages.results import TOPICS, MessageMaker
from qmind_ros.model.model import Model
from qmind_ros.replay.run import Sink

NAMESPACE = "/qmind"
_LATCHED_DEPTHS: dict[type, int] = {Commitment: 100, ActiveCommitments: 1}


@contextmanager
def bag_sink(path: Path, model: Model) -> Iterator[Sink]:
    store = own_typestore()
    maker, intents = MessageMaker(store.types.__getitem__, np.array), model.task.intents
    with new_bag(path) as writer:
        connections = {
            kind: writer.add_connection(
                f"{NAMESPACE}/{topic}",
                type_name,
                typestore=store,
                offered_qos_profiles=[_qos(kind)],
            )
            for kind, (topic, type_name) in TOPICS.items()
            if kind not in (Answer, Outcome)
        }

        def write(estimate: Estimate | None, events: list[Event]) -> None:
            messages: list[Any] = [(event, maker.event(event)) for event in events]
            if estimate:
                messages.insert(0, (estimate, maker.belief(estimate, intents, model.digest)))
            for result, message in messages:
                connection, time_ns = connections[type(result)], (estimate or result).stamp_ns
                content = store.serialize_cdr(message, connection.msgtype)
                writer.write(connection, max(time_ns, 0), content)

        yield write


def _qos(kind: type) -> Qos:
    """As the nodes publish, so that `ros2 bag play` serves a robot's latched subscriptions."""
    is_latched, never = kind in _LATCHED_DEPTHS, QosTime(0, 0)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=_LATCHED_DEPTHS.get(kind, 1000),
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL if is_latched else QosDurability.VOLATILE,
        deadline=never,
        lifespan=never,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=never,
        avoid_ros_namespace_conventions=False,
    )

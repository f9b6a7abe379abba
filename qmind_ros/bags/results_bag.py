"""A replay as an MCAP bag, with the topics and types that the nodes publish."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from qmind_ros.bags.replay import Sink
from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import Answer, Decision, Event
from qmind_ros.errors import QmindError
from qmind_ros.messages.definitions import own_definitions
from qmind_ros.messages.packing import pack_belief, pack_decision
from qmind_ros.messages.results import TOPICS, MessageMaker

NAMESPACE = "/qmind"
METADATA_VERSION: Final = 8  # Jazzy reads it, as do later releases


@contextmanager
def bag_sink(path: Path, intents: tuple[str, ...]) -> Iterator[Sink]:
    """`path` becomes a lone file if it ends in .mcap, and otherwise a bag's folder."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in own_definitions().items():
        store.register(get_types_from_msg(text, name))
    maker = MessageMaker(store.types.__getitem__, np.array)
    with (
        _new_bag(path) as folder,
        Writer(folder, version=METADATA_VERSION, storage_plugin=StoragePlugin.MCAP) as writer,
    ):
        connections = {
            kind: writer.add_connection(f"{NAMESPACE}/{topic}", type_name, typestore=store)
            for kind, (topic, type_name) in TOPICS.items()
            if kind is not Answer
        }

        def write(estimate: Estimate, events: list[Event]) -> None:
            time_ns = max(estimate.stamp_ns, 0)
            writer.write(connections[Estimate], time_ns, pack_belief(estimate, intents))
            for event in events:
                connection = connections[type(event)]
                data = (
                    pack_decision(event)
                    if type(event) is Decision
                    else store.serialize_cdr(maker.event(event), connection.msgtype)
                )
                writer.write(connection, time_ns, data)

        yield write


@contextmanager
def _new_bag(path: Path) -> Iterator[Path]:
    """Yield a folder to write a bag in, which moves to `path` if the block ends with no error."""
    try:
        if path.exists():
            raise QmindError(f"{path} exists, and a bag is never replaced. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".part", f".{path.name}.", path.parent) as scratch:
            folder = Path(scratch, path.name)
            yield folder
            is_lone = path.suffix.lower() == ".mcap"
            (next(folder.glob("*.mcap")) if is_lone else folder).rename(path)
    except OSError as error:
        raise QmindError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None

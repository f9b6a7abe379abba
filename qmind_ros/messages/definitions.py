"""The text of this package's own message definitions, with no ROS needed."""

from functools import cache
from pathlib import Path

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

_PACKAGE = Path(__file__).parent.parent


@cache
def own_definitions() -> dict[str, str]:
    """The text of each `.msg` file, by type name, such as `qmind_ros/msg/Belief`."""
    # An installation has the files beside the generated classes; a checkout has them at its top.
    files = sorted(_PACKAGE.glob("msg/*.msg")) or sorted(_PACKAGE.parent.glob("msg/*.msg"))
    return {f"qmind_ros/msg/{file.stem}": file.read_text(encoding="utf-8") for file in files}


def own_typestore() -> Typestore:
    """The standard types and ours, to write bags with."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in own_definitions().items():
        store.register(get_types_from_msg(text, name))
    return store

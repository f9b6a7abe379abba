"""Writing a new bag, whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from rosbags.rosbag2 import StoragePlugin, Writer

from qmind_ros.errors import QmindError

METADATA_VERSION: Final = 8  # Jazzy reads it, as do later releases


@contextmanager
def new_bag(path: Path) -> Iterator[Writer]:
    """`path` becomes a lone file if it ends in .mcap, and otherwise a bag's folder."""
    try:
        if path.exists():
            raise QmindError(f"{path} exists, and a bag is never replaced. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".part", f".{path.name}.", path.parent) as scratch:
            folder = Path(scratch, path.name)
            with Writer(folder, version=METADATA_VERSION, storage_plugin=StoragePlugin.MCAP) as bag:
                yield bag
            is_lone = path.suffix.lower() == ".mcap"
            (next(folder.glob("*.mcap")) if is_lone else folder).rename(path)
    except OSError as error:
        raise QmindError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None

"""Where a bag is, and what the user has said about it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from qmind_ros.errors import QmindError

LABELS_SUFFIX = ".labels.csv"
STORAGE_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
ROS1_SUFFIX = ".bag"


@dataclass(frozen=True)
class BagSource:
    path: Path
    intent: str | None = None  # labels the whole bag
    definitions: tuple[Path, ...] = ()  # .msg files or their folders, for types the bag lacks
    scratch: Path | None = None  # where its compressed files stay unpacked between readings


BagLike = BagSource | Path | str


def as_source(bag: BagLike) -> BagSource:
    return bag if isinstance(bag, BagSource) else BagSource(Path(bag))


@contextmanager
def unpacking_once(sources: list[BagSource]) -> Iterator[list[BagSource]]:
    """The same bags, for a job that opens each of them several times."""
    with TemporaryDirectory(prefix="qmind_bags_") as folder:
        yield [replace(each, scratch=Path(folder, str(i))) for i, each in enumerate(sources)]


def storage_files(folder: Path) -> list[Path]:
    """The ROS 2 storage files in a folder, and of a compressed pair only the plain one."""
    try:
        files = {
            path
            for path in folder.iterdir()
            if path.name.lower().endswith(STORAGE_SUFFIXES) and not path.name.startswith(".")
        }
    except OSError as error:
        raise QmindError(f"Cannot read the bag {folder}: {error.strerror}.") from None
    return sorted(path for path in files if path.with_suffix("") not in files)

"""A bag as the user names it: `BAG` or `BAG=INTENT`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from qmind_ros.errors import QmindError

LABELS_SUFFIX = ".labels.csv"
STORAGE_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
ROS1_SUFFIX = ".bag"


@dataclass(frozen=True)
class BagSource:
    path: Path
    intent: str | None = None  # labels the whole bag
    definitions: tuple[Path, ...] = ()  # .msg files or their folders, for types the bag lacks


BagLike = BagSource | Path | str


def as_source(bag: BagLike) -> BagSource:
    return bag if isinstance(bag, BagSource) else BagSource(Path(bag))


def parse_sources(words: Iterable[str], definitions: Iterable[str | Path] = ()) -> list[BagSource]:
    """The bags that `BAG[=INTENT]` words name. A folder of bags stands for all of them."""
    folders = tuple(Path(path).expanduser() for path in definitions)
    sources: dict[Path, BagSource] = {}
    for word in words:
        name, intent = word, None
        if "=" in word and not Path(word).expanduser().exists():
            name, _, intent = word.rpartition("=")
        # A shell pattern such as bags/* brings the label files along.
        if name.lower().endswith(LABELS_SUFFIX):
            continue
        for path in _bags_at(Path(name).expanduser()):
            source = BagSource(path, intent, folders)
            if sources.setdefault(path.resolve(), source).intent != intent:
                raise QmindError(f"{path} is given twice, with different intents. Give it once.")
    if not sources:
        raise QmindError("No bag was given. Name a bag's folder, or a .mcap, .db3 or .bag file.")
    return list(sources.values())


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


def _bags_at(path: Path) -> list[Path]:
    if path.name == "metadata.yaml":
        return [path.parent]
    if not path.is_dir() or (path / "metadata.yaml").exists():
        return [path]
    files = storage_files(path)
    # The pieces of one split recording are NAME_0, NAME_1 and so on.
    pieces = {file.name.rpartition("_")[0] or file.name for file in files}
    labelled_apart = any(path.glob(f"*{LABELS_SUFFIX}"))
    if len(files) == 1 or len(pieces) == 1:
        files = files if labelled_apart else [path]
    folders = [each for each in path.iterdir() if each.is_dir() and storage_files(each)]
    return sorted([*files, *folders, *path.glob(f"*{ROS1_SUFFIX}")]) or [path]

"""The bags that a user means by `BAG` or `BAG=INTENT`."""

import glob
import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from qmind_ros.bags.reader import Bag
from qmind_ros.bags.source import LABELS_SUFFIX, ROS1_SUFFIX, BagSource, storage_files
from qmind_ros.errors import QmindError
from qmind_ros.sensing.frames import SECOND

_PIECE = re.compile(r"(.*)_(\d+)\.\w+(\.zstd)?")  # a recorder splits NAME into NAME_0, NAME_1...
_SEAM_NS = 2 * SECOND  # the most that lies between the pieces of one recording


def parse_sources(words: Iterable[str], definitions: Iterable[str | Path] = ()) -> list[BagSource]:
    """A folder of bags stands for all of them."""
    folders = tuple(Path(path).expanduser() for path in definitions)
    sources: dict[Path, BagSource] = {}
    for word in words:
        name, intent = word, None
        if "=" in word and not Path(word).expanduser().exists():
            name, _, intent = word.rpartition("=")
        # A shell pattern such as bags/* brings the label files along.
        if name.lower().endswith(LABELS_SUFFIX):
            continue
        for path in (bag for match in _matches(name) for bag in _bags_at(match)):
            source = BagSource(path, intent, folders)
            if sources.setdefault(path.resolve(), source).intent != intent:
                raise QmindError(f"{path} is given twice, with different intents. Give it once.")
    if not sources:
        raise QmindError("No bag was given. Name a bag's folder, or a .mcap, .db3 or .bag file.")
    return list(sources.values())


def _matches(name: str) -> list[Path]:
    """A shell leaves BAG*=INTENT alone, and a launch argument or a goal passes through none."""
    path = Path(name).expanduser()
    found = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [Path(each) for each in found if not each.lower().endswith(LABELS_SUFFIX)] or [path]


def _bags_at(path: Path) -> list[Path]:
    if path.name == "metadata.yaml":
        return [path.parent]
    if not path.is_dir() or (path / "metadata.yaml").exists():
        return [path]
    files = storage_files(path)
    labelled_apart = any(path.glob(f"*{LABELS_SUFFIX}"))
    if files and not labelled_apart and (len(files) == 1 or _are_pieces(files, path)):
        files = [path]
    folders = [each for each in path.iterdir() if each.is_dir() and storage_files(each)]
    return sorted([*files, *folders, *path.glob(f"*{ROS1_SUFFIX}")]) or [path]


def _are_pieces(files: list[Path], folder: Path) -> bool:
    """Whether the files are one split recording that has lost its metadata, and not one each."""
    pieces = [found for file in files if (found := _PIECE.fullmatch(file.name))]
    if len(pieces) < len(files) or len({piece[1] for piece in pieces}) > 1:
        return False
    pieces.sort(key=lambda piece: int(piece[2]))
    counts_from_one = int(pieces[0][2]) == 1  # as people do, and no recorder
    if any(piece[3] for piece in pieces):  # their times are not worth unpacking them for
        return not counts_from_one
    spans = []
    for piece in pieces:
        if (folder / piece[0]).stat().st_size:
            with Bag(folder / piece[0]) as bag:
                spans += [(bag.start_ns, bag.end_ns)] if bag.end_ns else []
    seams = [start - end for (_, end), (start, _) in pairwise(spans)]
    # In a recorder's own folder, a long seam only means that the sensors were silent.
    is_recorders = not counts_from_one and pieces[0][1] == folder.resolve().name
    return all(seam > -_SEAM_NS and (is_recorders or seam < _SEAM_NS) for seam in seams)

"""Check where results will go before the work starts, so that neither work nor data is lost."""

import os
from collections.abc import Iterable
from pathlib import Path

from qmind_ros.bags.source import LABELS_SUFFIX, ROS1_SUFFIX, STORAGE_SUFFIXES
from qmind_ros.errors import QmindError

# What only a person or a robot can make again: bags, their labels and metadata, and task files.
_PRECIOUS = (*STORAGE_SUFFIXES, ROS1_SUFFIX, LABELS_SUFFIX, ".yaml", ".yml")


def check_output(path: Path, in_use: Iterable[Path | None] = ()) -> None:
    """Refuse a file that cannot be written, or whose writing would destroy one `in_use`."""
    if problem := _problem(path, {os.path.realpath(other) for other in in_use if other}):
        raise QmindError(f"Cannot write {path}: {problem}")


def _problem(path: Path, in_use: set[str]) -> str:
    if os.path.realpath(path) in in_use:
        return "this command uses it for something else. Choose another name."
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return "it is a folder. Give the name of a file."
    if path.name.lower().endswith(_PRECIOUS):
        return "that is the name of a bag, its labels or a task file. Choose another ending."
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110
        return "it is not a plain file. Give the name of a file."
    folder = next(each for each in path.absolute().parents if os.path.lexists(each))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        return f"{folder} is not a folder that you can write in. Choose another place."
    return ""

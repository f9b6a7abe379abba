"""From what a caller hands in, DataFrames included, to checked arrays and names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.bags.finding import parse_sources
from qmind_ros.bags.source import BagSource
from qmind_ros.belief.estimate import Targets
from qmind_ros.belief.targets.parameters import MOST_TARGETS, NONE
from qmind_ros.errors import QmindError, listed
from qmind_ros.sensing.poses import ORIGIN
from qmind_ros.sensing.source import LARGEST_VALUE

type PathLike = str | os.PathLike[str]
type Paths = PathLike | Iterable[PathLike]
type Places = Mapping[Any, ArrayLike] | ArrayLike


def as_path(path: PathLike, what: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise QmindError(f"`{what}` must be a path, not a {type(path).__name__}.")
    return Path(path).expanduser()


def as_sources(bags: Paths, msg: Paths) -> list[BagSource]:
    words, definitions = _paths(bags, "bags"), _paths(msg, "msg")
    return parse_sources(map(str, words), definitions) if words else []


def column_names(table: Any) -> list[str]:
    """Those of a DataFrame, or of one of its rows; none for an array, or if they are numbers."""
    names = table.columns if hasattr(table, "columns") else getattr(table, "keys", tuple)()
    return [*names] if all(isinstance(name, str) for name in names) else []


def as_values(x: Any, what: str, features: Sequence[str] = (), axes: int = 2) -> np.ndarray:
    """Frames (T, m), or with one axis a frame, NaN where missing. Named columns go by name."""
    if names := _own_columns(column_names(x), features, what):
        x = np.transpose([_numbers(x[name], what) for name in names])
    values = _numbers(x, what)
    if values.ndim != axes or not values.size or len(features) not in (0, values.shape[-1]):
        width = len(features) or "m"
        wanted = f"(frames, {width})" if axes == 2 else f"({width},)"
        raise QmindError(f"{what} must have the shape {wanted}, not {values.shape}.")
    return np.ascontiguousarray(np.where(np.abs(values) < LARGEST_VALUE, values, np.nan))


def as_targets(places: Places) -> Targets:
    """In the order given. With no ids, a target's id is its row."""
    named = isinstance(places, Mapping)
    rows = _numbers([*places.values()] if isinstance(places, Mapping) else places, "targets")
    rows = rows if rows.size else rows.reshape(0, 3)
    if rows.shape[1:] != (3,) or len(rows) > MOST_TARGETS or not np.isfinite(rows).all():
        raise QmindError(f"targets must be up to {MOST_TARGETS} finite places, each x, y and z.")
    ids = tuple(map(str, places if named else range(len(rows))))  # type: ignore[arg-type]
    if len({*ids, NONE}) <= len(ids):
        raise QmindError(f"Each target needs an id of its own, and none may be '{NONE}'.")
    return Targets(ids, np.hstack([rows, np.tile(ORIGIN[3:], (len(rows), 1))]), "")


def as_name(label: Any) -> str:
    """Empty for None and NaN. pandas turns whole numbers into floats where some are missing."""
    if label is None or str(label) in ("nan", "<NA>"):
        return ""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _paths(paths: Paths, what: str) -> list[Path]:
    is_many = isinstance(paths, Iterable) and not isinstance(paths, str)
    return [as_path(each, what) for each in (paths if is_many else [paths])]  # type: ignore


def _numbers(x: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(x, float)
    except (TypeError, ValueError) as error:
        raise QmindError(f"{what} must hold only numbers, in rows of one length: {error}") from None


def _own_columns(columns: list[str], features: Sequence[str], what: str) -> list[str]:
    """The column of each feature, whose name may lack its start: `x` for `hand.point.x`."""
    known, found = set(columns), []
    for feature in features if columns else ():
        endings = (feature.split(".", cut)[-1] for cut in range(feature.count(".") + 1))
        found.append(next((ending for ending in endings if ending in known), ""))
    if any(found) and len({*found} - {""}) < len(features):
        lacking = [f for f, c in zip(features, found, strict=True) if not c or found.count(c) > 1]
        raise QmindError(f"{what} has no column for {listed(lacking)}.")
    return found if any(found) else []

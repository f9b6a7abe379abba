"""Reading an .npz of unknown origin, whose headers may claim any size."""

import io
import math
import zipfile
import zlib
from pathlib import Path

import numpy as np

from qmind_ros.errors import QmindError

MOST_BYTES = 256 * 1024**2  # of the file, and of its arrays once unpacked
MOST_ARRAYS = 256
LARGEST_WEIGHT = 1e6


class Arrays(dict[str, np.ndarray]):
    def take(
        self,
        name: str,
        shape: tuple,
        low: float = -LARGEST_WEIGHT,
        high: float = LARGEST_WEIGHT,
        dtype: type = float,
        infinite: bool = False,
    ) -> np.ndarray:
        """A checked copy. Each axis of `shape` is a length, those that are allowed, or None."""
        require(name in self, f"{name} is missing")
        array = self[name]
        require(array.dtype.kind == np.dtype(dtype).kind, f"{name} has the wrong type")
        fits = array.ndim == len(shape) and all(
            length in allowed if isinstance(allowed, range | tuple) else allowed in (None, length)
            for allowed, length in zip(shape, array.shape, strict=True)
        )
        require(fits, f"{name} has the wrong shape")
        sizes = np.abs(array) if dtype is complex else array
        inside = (infinite | np.isfinite(sizes)) & (sizes >= low) & (sizes <= high)
        require(inside.all(), f"{name} is out of range")
        return np.array(array, dtype, order="C")


def require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def read_arrays(path: Path) -> Arrays:
    too_large = f"{path} is too large for a model file, which has at most {MOST_BYTES >> 20} MB."
    try:
        if path.stat().st_size > MOST_BYTES:
            raise QmindError(too_large)
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            if len(entries) > MOST_ARRAYS or sum(entry.file_size for entry in entries) > MOST_BYTES:
                raise QmindError(too_large)
            return Arrays({Path(e.filename).stem: _read_array(archive, e) for e in entries})
    except QmindError:
        raise
    except OSError as error:
        raise QmindError(
            f"Cannot read the model file {path}: {error.strerror or error}. "
            "Check the path, or make one with `qmind train`."
        ) from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
        raise QmindError(
            f"{path} is damaged, or is not a model file ({error}). "
            "Copy it again, or make one with `qmind train`."
        ) from None


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    """Unlike `np.load`, this allocates what the entry holds, and not what its header claims."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} is not compressed as numpy does it")
    with archive.open(entry) as file:
        content = io.BytesIO(file.read(entry.file_size))
    np.lib.format.read_magic(content)
    try:
        shape, _, dtype = np.lib.format.read_array_header_1_0(content)
    except Exception:  # numpy lets the errors of Python's own parser through
        raise ValueError(f"{entry.filename} has no array header") from None
    if not dtype.itemsize or math.prod(shape) * dtype.itemsize > entry.file_size:
        raise ValueError(f"{entry.filename} is shorter than its header says")
    content.seek(0)
    return np.lib.format.read_array(content, allow_pickle=False)

"""How kernels are compiled, and kept on disk so that a second start compiles nothing."""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba

# Most kernels allocate nothing, and do without reference counts, which cost more than a product.
_njit: Callable[..., Any] = functools.partial(
    cast(Any, numba.njit), _nrt=False, error_model="numpy", nogil=True, no_cfunc_wrapper=True
)

# numba notices a change only in the file of the outermost function, so the name covers them all.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

Record = Any  # one element of a structured array from `records`


def kernel(function: Callable[..., Any], any_order: bool = False) -> Callable[..., Any]:
    """A step that other kernels call. With `any_order`, its sums may be reordered into vectors.

    It is always inlined: numba's symbol names do not tell dimensions apart across processes, so
    a call left in one cached kernel could be linked to the step of another dimension.
    """
    fastmath = {"contract", "reassoc"} if any_order else {"contract"}
    return _njit(function, fastmath=fastmath, forceinline=True, no_cpython_wrapper=True)


def allocating(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step that makes arrays, because their size is not known when it is compiled."""
    return _njit(function, _nrt=True, fastmath={"contract"}, no_cpython_wrapper=True)


@functools.cache
def compiled(
    function: Any, dimension: int | None = None, allocates: bool = False
) -> Callable[..., Any]:
    """`function` as Python calls it. Each dimension has its own cache file, so none can race."""
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{dimension}_{_SOURCES:08x}"
    try:
        return _njit(copy, cache=True, _nrt=allocates)
    except RuntimeError:  # a read-only install with no home folder has nowhere to cache
        return _njit(copy, _nrt=allocates)


def unchecked(function: Any, dimension: int, *examples: Any) -> Callable[..., Any]:
    """`function` for arguments of just these types, which skips looking them up at each call."""
    dispatcher = compiled(function, dimension)
    return dispatcher.compile(tuple(map(numba.typeof, examples)))  # type: ignore[attr-defined]

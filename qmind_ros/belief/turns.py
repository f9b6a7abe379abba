"""Threads that train take turns at the many small operations of a step.

numpy lets go of the GIL in each of them, and threads that hand it back and forth spend longer
waking than working. A turn is given up only for the few long calls.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")


class _ThisThread(threading.local):
    takes_turns = False


_TURN, _THIS_THREAD = threading.Lock(), _ThisThread()


@contextmanager
def taking_turns() -> Iterator[None]:
    with _TURN:
        _THIS_THREAD.takes_turns = True
        try:
            yield
        finally:
            _THIS_THREAD.takes_turns = False


def out_of_turn(long_call: Callable[..., Result], *arguments: Any) -> Result:
    """Make a call that needs no GIL, and let the next thread have its turn meanwhile."""
    if not _THIS_THREAD.takes_turns:
        return long_call(*arguments)
    _TURN.release()
    try:
        return long_call(*arguments)
    finally:
        _TURN.acquire()

"""numpy and scipy each have a pool of BLAS threads, and used in turn they wait for each other."""

from contextlib import AbstractContextManager

import scipy.linalg  # noqa: F401  (the controller sees only the pools that are loaded)
from threadpoolctl import ThreadpoolController

_POOLS = ThreadpoolController().select(user_api="blas")


def on_one_thread() -> AbstractContextManager:
    return _POOLS.limit(limits=1)

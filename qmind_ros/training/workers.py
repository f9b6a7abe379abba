"""Where training's jobs run: on this machine's cores, or on a Dask cluster."""

import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from qmind_ros.errors import QmindError
from qmind_ros.training.options import TrainOptions

Progress = Callable[[str, float], None]  # the stage, and the share of all training that is done

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Stage:
    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Workers:
    progress: Progress
    jobs: int
    client: Any = None  # of a Dask cluster

    def compute[Result](
        self, function: Callable[..., Result], jobs: Sequence[tuple], stage: Stage
    ) -> list[Result]:
        """The results of numerical jobs, which release the GIL, so that threads share the data.

        On this machine a job's last argument is an event, which tells it to give up.
        """
        if self.client and jobs:
            remote = self._map(_on_one_core, [(function, *job) for job in jobs], "dask")
            with closing(remote):
                return self._take(remote, len(jobs), stage)
        # Even one job has a thread, as a signal's exception inside a kernel's call is a crash.
        abandoned, pool = threading.Event(), ThreadPoolExecutor(self.jobs)
        try:
            return self._take(pool.map(lambda j: function(*j, abandoned), jobs), len(jobs), stage)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            abandoned.set()

    def _take[Result](self, results: Iterator[Result], count: int, stage: Stage) -> list[Result]:
        self.progress(stage.name, stage.start)
        taken = []
        for result in results:
            taken.append(result)
            self.progress(stage.name, stage.start + len(taken) / count * (stage.end - stage.start))
        return taken

    def read[Result](
        self,
        function: Callable[..., Result],
        jobs: Sequence[tuple],
        stage: Stage,
        paths: Sequence[Path],
        worth_processes: bool,
    ) -> list[Result]:
        """Jobs that read `paths` in pure Python: on the cluster only if all of it sees them."""
        backend = "loky" if worth_processes else "sequential"
        if self.client:
            here = _fingerprints(paths)
            if all(there == here for there in self.client.run(_fingerprints, paths).values()):
                backend = "dask"
        with closing(self._map(function, jobs, backend)) as results:
            return self._take(results, len(jobs), stage)

    def _map(self, function: Callable, jobs: Sequence[tuple], backend: str) -> Generator:
        width = -1 if backend == "dask" else min(self.jobs, len(jobs))
        with joblib.parallel_config(backend, n_jobs=width):
            # Jobs are handed out as cores fall free, so that a cluster too takes them in order.
            parallel = joblib.Parallel(return_as="generator", batch_size=1, pre_dispatch="n_jobs")
            yield from parallel([joblib.delayed(function)(*job) for job in jobs])


@contextmanager
def open_workers(options: TrainOptions, progress: Progress | None) -> Iterator[Workers]:
    with ExitStack() as stack:
        # Jobs are the unit of parallel work, which also keeps results the same on any machine size.
        stack.enter_context(threadpool_limits(1))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph|.*tasks .* (cancelled|not used)")
        client = stack.enter_context(_connect(options.scheduler)) if options.scheduler else None
        yield Workers(progress or (lambda *_: None), options.jobs or joblib.cpu_count(), client)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise QmindError("--scheduler needs Dask. Install qmind_ros[dask].") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise QmindError(
            f"Cannot reach the Dask scheduler at {address} ({error}). Check that it runs, and "
            "write its address like tcp://HOST:8786."
        ) from None
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        client.close()
        raise QmindError(
            f"The Dask scheduler at {address} has no workers. Start some with `dask worker`."
        ) from None
    return client


def _on_one_core[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    with threadpool_limits(1):
        return function(*arguments)


def _fingerprints(paths: Sequence[Path]) -> list[tuple[int, int] | None]:
    stats = [path.stat() if path.exists() else None for path in paths]
    return [stat and (stat.st_size, stat.st_mtime_ns) for stat in stats]

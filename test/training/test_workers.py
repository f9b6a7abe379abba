"""The same model on one core, on two, and on a real Dask cluster on loopback."""

import queue
import socket
import time

import numpy as np
import pytest
from support.models import TASK, write_reaches

from qmind_ros.errors import QmindError
from qmind_ros.model.ensemble_arrays import ensemble_to_arrays
from qmind_ros.model.task import parse_task
from qmind_ros.training import workers
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    return [write_reaches(folder / f"person_{seed}", seed, episodes=6) for seed in range(2)]


@pytest.fixture(scope="module")
def on_one_core(bags):
    return weights(bags, jobs=1)


def weights(bags, progress=None, **choices):
    options = TrainOptions(variant="full", **choices)
    model = train(bags, parse_task(TASK, "task"), options, progress).model
    return np.concatenate([np.ravel(each) for each in ensemble_to_arrays(model.ensemble).values()])


def test_the_seed_alone_decides_the_model(bags, on_one_core):
    assert np.array_equal(weights(bags, jobs=2), on_one_core)
    assert not np.array_equal(weights(bags, seed=1), on_one_core)


def test_progress_rises_to_one_and_can_cancel(bags):
    shares = []
    weights(bags, lambda _, share: shares.append(round(share, 9)))
    assert shares == sorted(shares) and shares[-1] == 1

    def cancel(stage, share):
        if share > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        weights(bags, cancel)


def test_a_cancelled_stage_stops_its_running_jobs_and_starts_no_more():
    started, told_to_stop = [], queue.Queue()

    def job(number, abandoned):
        started.append(number)
        if number:
            told_to_stop.put(abandoned.wait(30))
        return number

    def cancel_after_the_first(_, done):
        while done and len(started) < 2:
            time.sleep(0.01)
        if done:
            raise InterruptedError

    opened = workers.open_workers(TrainOptions(jobs=2), cancel_after_the_first)
    with pytest.raises(InterruptedError), opened as pool:
        pool.compute(job, [(number,) for number in range(20)], workers.Stage("", 0, 1))
    assert told_to_stop.get(timeout=30)
    assert len(started) <= 3


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_gives_the_same_model_though_a_worker_is_killed(bags, on_one_core):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **settings) as cluster:
        victim, killed = cluster.workers[0].process.process, []

        def kill_midway(stage, share):
            busy = sum(len(worker.processing) for worker in [*cluster.scheduler.workers.values()])
            if share > 0.1 and busy and not killed:
                killed.append(busy)
                victim._process.kill()

        remote = weights(bags, kill_midway, scheduler=cluster.scheduler_address)
    assert killed[0] > 0
    assert np.array_equal(remote, on_one_core)


def test_an_unreachable_scheduler_is_named(bags, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(QmindError, match=f"Cannot reach the Dask scheduler at {address}"):
            weights(bags, scheduler=address)

"""Fixtures: a folder with bags and a model, and the command line in it."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from support.models import small_model, write_reaches

from qmind_ros.cli.main import main

CHECKOUT = Path(__file__).parents[2]


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    write_reaches(folder / "visitor", seed=7)
    return small_model(folder).model.parent


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    """The working folder: task.yaml, model.npz, and the bags person_0, person_1 and visitor."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def qmind(here, capsys):
    """Runs a command line in this process."""

    def run(line):
        return Result(main(line.split()), *capsys.readouterr())

    return run


@pytest.fixture
def start_qmind(here, monkeypatch):
    """Starts a command line as a process of its own."""
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT), prepend=":")

    def start(line, stderr=subprocess.PIPE):
        command = [sys.executable, "-m", "qmind_ros", *line.split()]
        return subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            # A suite that a script starts in the background inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start

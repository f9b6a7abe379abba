from dataclasses import replace

import pytest
from support.models import TASK, small_model
from support.ros import ros  # noqa: F401

from qmind_ros.model.storage import load_model, save_model
from qmind_ros.model.task import parse_task


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("small"))


@pytest.fixture
def reworded(small, tmp_path):
    """The small model with some words of its task changed, which saves training another."""

    def reword(old, new):
        task = parse_task(TASK.replace(old, new), "task")
        save_model(replace(load_model(small.model), task=task), tmp_path / "reworded.npz")
        return tmp_path / "reworded.npz"

    return reword

"""The model file: one .npz with a JSON description, the filter's arrays and the policy's."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from qmind_ros.decision.policy import Policy
from qmind_ros.errors import QmindError
from qmind_ros.files import atomic_write
from qmind_ros.model.archive import read_arrays
from qmind_ros.model.filter_arrays import filter_from_arrays, filter_to_arrays
from qmind_ros.model.model import Model
from qmind_ros.model.task import MOST_TASK_BYTES, parse_task
from qmind_ros.sensing.layout import Layout

FORMAT_VERSION = 1
MOST_DESCRIPTION_BYTES = 8 * 1024**2
POLICY_PREFIX = "policy_"


def save_model(model: Model, path: Path) -> None:
    description = {
        "task": model.task.text,
        "intents": model.task.intents,
        "feature_names": model.layout.feature_names,
        "layout": model.layout.to_json(),
        "training": model.training,
    }
    arrays: dict[str, Any] = {
        "format_version": np.array(FORMAT_VERSION),
        "description": np.array(json.dumps(description).encode()),
        **filter_to_arrays(model.filter),
        **{POLICY_PREFIX + name: array for name, array in model.policy.to_arrays().items()},
    }
    with atomic_write(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def load_model(path: Path) -> Model:
    arrays = read_arrays(Path(path))
    version = arrays.get("format_version")
    if version is None or version.shape or version.dtype.kind not in "iu" or version < 1:
        raise QmindError(f"{path} is not a model file. Make one with `qmind train`.")
    if version > FORMAT_VERSION:
        raise QmindError(
            f"{path} has format version {version}, and this qmind_ros reads up to "
            f"{FORMAT_VERSION}. Upgrade qmind_ros, or train the model again with this one."
        )
    try:
        return _read_model(arrays)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        remedy = "" if isinstance(error, QmindError) else ". Copy or train it again."
        raise QmindError(f"{path} is damaged: {problem}{remedy}") from None


def _read_model(arrays: dict[str, np.ndarray]) -> Model:
    if arrays["description"].nbytes > MOST_DESCRIPTION_BYTES:
        raise ValueError("its description is too long")
    description = json.loads(arrays["description"].item())
    if not isinstance(description["task"], str) or len(description["task"]) > MOST_TASK_BYTES:
        raise ValueError("its task is not a task file")
    task, layout = parse_task(description["task"], "task"), Layout.from_json(description["layout"])
    if layout.input_names != tuple(each.name for each in task.sensing.inputs):
        raise ValueError("its inputs are not those of its task")
    ensemble = filter_from_arrays(arrays, layout, len(task.intents))
    policy_arrays = {
        name.removeprefix(POLICY_PREFIX): array
        for name, array in arrays.items()
        if name.startswith(POLICY_PREFIX)
    }
    policy = Policy.from_arrays(policy_arrays, task.decision)
    return Model(task, layout, ensemble, policy, dict(description["training"]))

"""The model file: one .npz with a JSON description, the ensemble's arrays and the policy's."""

import hashlib
import io
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from qmind_ros.belief.targets.parameters import TargetNetwork
from qmind_ros.errors import QmindError
from qmind_ros.files import write_together
from qmind_ros.model.archive import Arrays, read_arrays, require
from qmind_ros.model.ensemble_arrays import ensemble_from_arrays, ensemble_to_arrays, part_kinds
from qmind_ros.model.migration import from_format_1
from qmind_ros.model.model import Model
from qmind_ros.model.policy_arrays import policy_from_arrays, policy_to_arrays
from qmind_ros.model.target_arrays import network_from_arrays, network_kinds
from qmind_ros.model.task import MOST_TASK_BYTES, parse_task
from qmind_ros.sensing.layout import Layout

FORMAT_VERSION = 2
MOST_DESCRIPTION_BYTES = 8 * 1024**2


def save_model(model: Model, path: Path) -> None:
    write_together({Path(path): model_bytes(model)})


def model_bytes(model: Model) -> bytes:
    if isinstance(model.ensemble, TargetNetwork):
        kinds, arrays = network_kinds(model.ensemble), asdict(model.ensemble)
    else:
        kinds, arrays = part_kinds(model.ensemble), ensemble_to_arrays(model.ensemble)
    description = {
        "task": model.task.text,
        "intents": model.task.intents,
        "feature_names": model.layout.feature_names,
        "layout": model.layout.to_json(),
        "parts": kinds,
        "training": model.training,
    }
    np.savez(
        content := io.BytesIO(),
        format_version=FORMAT_VERSION,
        description=json.dumps(description).encode(),
        fingerprints=model.fingerprints,
        **arrays,
        **policy_to_arrays(model.policy),
    )
    return content.getvalue()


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


def _read_model(arrays: Arrays) -> Model:
    require(arrays["description"].nbytes <= MOST_DESCRIPTION_BYTES, "its description is too long")
    description = json.loads(arrays["description"].item())
    digest = hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays)))
    if arrays["format_version"] == 1:
        arrays, description = from_format_1(arrays, description)
    text = description["task"]
    require(isinstance(text, str) and len(text) <= MOST_TASK_BYTES, "its task is not a task file")
    task, layout = parse_task(text, "task"), Layout.from_json(description["layout"])
    inputs = tuple(each.name for each in task.sensing.inputs)
    require(layout.input_names == inputs, "its inputs are not those of its task")
    kinds = description["parts"]
    return Model(
        task,
        layout,
        network_from_arrays(arrays, kinds, layout, task.sensing.cues)
        if task.sensing.targets
        else ensemble_from_arrays(arrays, kinds, layout, len(task.intents)),
        policy_from_arrays(arrays, task.decision),
        dict(description["training"]),
        arrays.take("fingerprints", (None,), 0, np.inf, np.uint64),
        digest.hexdigest()[:12],
    )

"""The file in which a model's lessons outlive a restart. The model's own file is never changed."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from qmind_ros.belief.memory import LESSON_FRAMES, MOST_ROWS, RIVALS, Lesson, Memory
from qmind_ros.belief.targets.parameters import TargetNetwork
from qmind_ros.errors import QmindError
from qmind_ros.files import write_together
from qmind_ros.model.archive import Arrays, read_arrays, require
from qmind_ros.model.model import Model

FORMAT_VERSION = 1


def memory_path(model_path: Path, model: Model, namespace: str) -> Path:
    """Beside the model, and its own for each training and each robot."""
    parts = model_path.stem, namespace.strip("/").replace("/", "-"), model.digest, "memory.npz"
    return model_path.with_name(".".join(filter(None, parts)))


def save_memory(memory: Memory, model: Model, path: Path) -> None:
    lessons = memory.lessons
    about = {"model": model.digest, "people": [each.person for each in lessons]}
    arrays: dict[str, Any] = {
        name: np.array([getattr(e, name) for e in lessons]) for name in Lesson._fields[1:]
    }
    np.savez(
        content := io.BytesIO(),
        memory_version=FORMAT_VERSION,
        description=json.dumps(about).encode(),
        **arrays,
    )
    write_together({path: content.getvalue()})


def load_memory(path: Path, model: Model) -> Memory:
    if not path.is_file():
        raise QmindError(f"There is no memory file at {path}. Check the path.")
    try:
        arrays = read_arrays(path)
        require(arrays.take("memory_version", (), dtype=int) == FORMAT_VERSION, "unknown version")
        about = json.loads(arrays["description"].item())
        owner = about["model"]
        if owner == model.digest:
            return _read_lessons(arrays, about["people"], model)
    except (QmindError, ValueError, KeyError, TypeError, RecursionError):
        raise QmindError(
            f"{path} is damaged, or is not a memory file of this release. Move it away, or name "
            "another."
        ) from None
    raise QmindError(
        f"{path} is the memory of the model {owner}, and this is {model.digest}. Move it away, or "
        "name another."
    )


def _read_lessons(arrays: Arrays, people: list[str], model: Model) -> Memory:
    if not people:
        return Memory()
    require(len(people) <= MOST_ROWS, "too many lessons")
    if isinstance(model.ensemble, TargetNetwork):
        key_shape, options = (RIVALS, model.ensemble.output_layer.shape[1]), RIVALS
    else:
        key_shape, options = (1, len(model.ensemble.examples.projection)), len(model.task.intents)
    frames = len(people), LESSON_FRAMES
    keys = arrays.take("keys", (*frames, *key_shape), -1.001, 1.001, np.float32)
    probs = arrays.take("probs", (*frames, options), 0, 1.001)
    possible = arrays.take("possible", (*frames, options), dtype=bool)
    weights = arrays.take("weight", frames[:1], 0, 1).tolist()
    require(np.allclose(probs.sum(axis=2), 1), "probs does not sum to one")
    require(np.linalg.norm(keys, axis=3).max() < 1.001, "keys are too long")
    return Memory(map(Lesson, map(str, people), keys, probs, possible, weights))

"""`train` from bags and `fit` from arrays, which are both the trainer of `qmind train`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.api.arguments import (
    PathLike,
    Paths,
    as_name,
    as_path,
    as_sources,
    as_values,
    column_names,
)
from qmind_ros.api.model import Evaluation, TrainedModel
from qmind_ros.bags.importing.convert import TOPIC
from qmind_ros.bags.labels import UNLABELLED, intent_index
from qmind_ros.bags.recording import Episode, Recording
from qmind_ros.bags.survey import survey_layout
from qmind_ros.errors import QmindError, suggest
from qmind_ros.model.storage import load_model, save_model
from qmind_ros.model.task import Task, parse_task, read_task
from qmind_ros.report.assessment import assess
from qmind_ros.sensing.fields import JOINT_STATE
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.layout import MOST_FEATURES, InputLayout, Layout, Part
from qmind_ros.sensing.spec import RATES, USUAL_MAX_DELAY
from qmind_ros.training import trainer
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.result import Training


class Options(TypedDict, total=False):
    """Those of `qmind train`."""

    seed: int
    variant: str | None
    jobs: int | None
    scheduler: str | None
    forgetting: bool


def train(
    bags: Paths,
    task: PathLike,
    *,
    msg: Paths = (),
    start_from: PathLike | None = None,
    **options: Unpack[Options],
) -> TrainedModel:
    """`bags` are as on the command line, `BAG=INTENT` and patterns included.

    `start_from` is the model file that `--from` would name.
    """
    settings, parsed = _settings(options), read_task(as_path(task, "task"))
    sources = as_sources(bags, msg)
    if start_from is None:
        return _finish(trainer.train(sources, parsed, settings))
    old = load_model(as_path(start_from, "start_from"))
    return _finish(trainer.train_again(sources, parsed, old, settings))


def fit(
    episodes: Iterable[ArrayLike],
    labels: Iterable[Any],
    rate: float = 20.0,
    people: Iterable[Any] | None = None,
    *,
    task: PathLike | None = None,
    bag: PathLike | None = None,
    msg: Paths = (),
    **options: Unpack[Options],
) -> TrainedModel:
    """From episodes (T, m), with a label for each one or for each of its frames.

    For a robot, give its `task`, and one `bag` that shows what the task's topics carry.
    """
    settings, tables = _settings(options), _one_each(episodes, "episodes")
    if not (isinstance(rate, Real) and RATES[0] <= float(rate) <= RATES[1]):
        raise QmindError(f"`rate` must be from {RATES[0]:g} to {RATES[1]:g} Hz, not {rate!r}.")
    if (task is None) != (bag is None):
        raise QmindError("Give `task` and `bag` together: the bag shows what the topics carry.")
    names = [_frame_labels(each) for each in _one_each(labels, "labels", len(tables))]
    owners = _one_each(people, "people", len(tables)) if people is not None else [""] * len(tables)
    if task is None or bag is None:
        width = as_values(tables[0], "Episode 0").shape[1]
        columns = column_names(tables[0]) or [f"x{index}" for index in range(width)]
        parsed, layout = _for_a_table(_sorted(names), columns, float(rate))
    else:
        parsed = read_task(as_path(task, "task"))
        layout = _layout_for(parsed, bag, msg, float(rate))
    by_person: dict[str, list[Episode]] = {}
    for number, (table, own, owner) in enumerate(zip(tables, names, owners, strict=True)):
        episode = _episode(number, table, own, parsed, layout)
        by_person.setdefault(as_name(owner) or "episodes", []).append(episode)
    recordings = [Recording(Path(n), own, [], names=parsed.intents) for n, own in by_person.items()]
    return _finish(trainer.train_on_recordings(recordings, parsed, layout, settings))


def _settings(options: Options) -> TrainOptions:
    for name, value in options.items():
        if (kind := Options.__annotations__.get(name)) is None:
            raise QmindError(
                f"There is no option `{name}`. {suggest(name, Options.__annotations__)}"
            )
        if not isinstance(value.item() if isinstance(value, np.generic) else value, kind):
            raise QmindError(f"`{name}` cannot be {value!r}.")
    return TrainOptions(**options | {"seed": int(options.get("seed", 0))})


def _finish(training: Training) -> TrainedModel:
    with TemporaryDirectory() as folder:  # so that it is just what a robot would load, id and all
        save_model(training.model, path := Path(folder, "model.npz"))
        model = load_model(path)
    if not training.recordings:
        return TrainedModel(model)
    found = training.recordings, training.held_out, training.notes
    return TrainedModel(model, Evaluation(assess(model, *found, is_training=True)))


def _one_each(items: Any, what: str, count: int | None = None) -> list[Any]:
    if isinstance(items, str) or hasattr(items, "columns") or not isinstance(items, Iterable):
        raise QmindError(f"`{what}` must be a list, with an entry for each episode.")
    if not (entries := [*items]) or count not in (None, len(entries)):
        raise QmindError(f"`{what}` has {len(entries)} entries, for {count or 'some'} episodes.")
    return entries


def _frame_labels(label: Any) -> list[str]:
    return [as_name(each) for each in np.ravel(np.asarray(label, object))]


def _sorted(names: list[list[str]]) -> list[str]:
    """Numbers by their size, so that label k has column k."""
    found = {name for each in names for name in each if name}
    if len(found) < 2:
        raise QmindError(f"The labels name {len(found)} intents, and it takes two or more.")
    return sorted(found, key=int) if all(map(str.isdecimal, found)) else sorted(found)


def _for_a_table(intents: list[str], columns: Sequence[str], rate: float) -> tuple[Task, Layout]:
    """A task that reads what `qmind import` writes. A mistake costs 1, and a question 0.2."""
    if len({*columns}) < len(columns) or len(columns) > MOST_FEATURES:
        raise QmindError(f"An episode may have {MOST_FEATURES:,} columns, each with its own name.")
    actions = {f"assume_{name}": {name: 0, "otherwise": 1} for name in intents}
    keys = {
        "intents": intents,
        "rate": rate,
        "episode_gap": max(2.0, 3 / rate),
        "inputs": {"table": {"topic": TOPIC, "joints": columns}},
        "actions": {**actions, "ask": 0.2},
    }
    text = "".join(f"{key}: {json.dumps(keys[key], ensure_ascii=False)}\n" for key in keys)
    parts, names = (Part("joints", "position", len(columns)),), tuple(columns)
    table = InputLayout("table", JOINT_STATE, parts, names, 1 / rate, 1 / rate, joints=names)
    return parse_task(text, "The labels"), Layout(rate, USUAL_MAX_DELAY, (table,))


def _layout_for(task: Task, bag: PathLike, msg: Paths, rate: float) -> Layout:
    if task.sensing.targets:
        raise QmindError("`fit` is for fixed intents. Use `train` for a task with targets.")
    if task.sensing.rate not in (None, rate):
        raise QmindError(f"The task's rate is {task.sensing.rate:g} Hz, and `rate` is {rate:g}.")
    return replace(survey_layout(as_sources(bag, msg), task), rate=rate)


def _episode(number: int, table: Any, names: list[str], task: Task, layout: Layout) -> Episode:
    values = as_values(table, f"Episode {number}", layout.feature_names)
    if len(names) not in (1, len(values)):
        raise QmindError(f"Episode {number} has {len(values)} frames, and {len(names)} labels.")
    codes = {name: intent_index(name, task.intents) if name else UNLABELLED for name in {*names}}
    labels = np.broadcast_to([codes[name] for name in names], len(values)).astype(np.int64)
    stamps_ns = np.round(np.arange(len(values)) * SECOND / layout.rate).astype(np.int64)
    return Episode("", number + 1, stamps_ns, values, labels, np.full((len(values), 3), np.nan))

"""From labelled bags and a task to a model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice

from qmind_ros.bags.recording import Recording
from qmind_ros.bags.source import BagLike, as_source, unpacking_once
from qmind_ros.bags.survey import survey_layout
from qmind_ros.belief.examples import NOVEL
from qmind_ros.belief.inference import guard_episode, split_traces
from qmind_ros.decision.answers import Dialogue
from qmind_ros.decision.fit.policy import learn_policy, require_a_way_to_keep
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.trust import ENOUGH_PEOPLE
from qmind_ros.errors import QmindError, listed
from qmind_ros.model.model import Model
from qmind_ros.model.task import Task
from qmind_ros.sensing.layout import Layout
from qmind_ros.training.checks import check_data, clean_data
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.reading import READING, read_bags
from qmind_ros.training.repeats import sample_fingerprints, without_repeats
from qmind_ros.training.result import Training
from qmind_ros.training.resuming import check_resumable, resume
from qmind_ros.training.selection import select, variants_to_try
from qmind_ros.training.targets.selection import check_options
from qmind_ros.training.targets.trainer import train_on_targets, train_without_bags
from qmind_ros.training.workers import Progress, Workers, open_workers

_UNIT_NOTES = {
    "episodes": "Checked on held-out episodes, as some intent is in only one bag. New people "
    "will be harder: record a bag for each person to have that measured.",
    "stretches": "Checked on held-out stretches of the same streams, which flatters the model. "
    "Record a bag for each of several people.",
}


def train(
    sources: Sequence[BagLike],
    task: Task,
    options: TrainOptions | None = None,
    progress: Progress | None = None,
) -> Training:
    """An exception from `progress` cancels the training, and is passed on."""
    options = options or TrainOptions()
    (check_options if task.sensing.targets else variants_to_try)(options)
    if not (sources or task.sensing.targets):
        raise QmindError("No bag was given. Only a task with `targets` needs none.")
    with open_workers(options, progress) as workers:
        if not sources:
            workers.progress("Learning when to decide", 0.0)
            return train_without_bags(task, options)
        workers.progress(READING.name, READING.start)
        with unpacking_once(list(map(as_source, sources))) as bags:
            layout = survey_layout(bags, task)
            if len(bags) < ENOUGH_PEOPLE:
                require_a_way_to_keep(task.decision)
            recordings, dialogues = read_bags(bags, task, layout, workers)
        return _learn(recordings, dialogues, task, layout, options, workers)


def train_again(
    sources: Sequence[BagLike],
    task: Task,
    old: Model,
    options: TrainOptions,
    progress: Progress | None = None,
) -> Training:
    """`sources` are the old model's bags, and more."""
    check_resumable(old, task, options)
    if not sources:
        raise QmindError("No bag was given. Give the old model's bags, and the new ones.")
    layout = old.layout
    with open_workers(options, progress) as workers:
        with unpacking_once(list(map(as_source, sources))) as bags:
            recordings, _ = read_bags(bags, task, layout, workers)
        recordings, groups, notes = _labelled_once(recordings)
        data, removals = clean_data(_dataset(recordings, groups, task, layout), layout)
        return replace(resume(old, recordings, data, options.seed, workers), notes=notes + removals)


def train_on_recordings(
    recordings: list[Recording], task: Task, layout: Layout, options: TrainOptions
) -> Training:
    with open_workers(options, None) as workers:
        return _learn(recordings, [], task, layout, options, workers)


def _learn(
    recordings: list[Recording],
    dialogues: list[Dialogue],
    task: Task,
    layout: Layout,
    options: TrainOptions,
    workers: Workers,
) -> Training:
    recordings, groups, notes = _labelled_once(recordings)
    if task.sensing.targets:
        training = train_on_targets(recordings, groups, task, layout, options, workers)
    else:
        training = _train_on_intents(recordings, groups, dialogues, task, layout, options, workers)
    return replace(training, notes=notes + training.notes)


def _train_on_intents(
    recordings: list[Recording],
    groups: list[int],
    dialogues: list[Dialogue],
    task: Task,
    layout: Layout,
    options: TrainOptions,
    workers: Workers,
) -> Training:
    data, removals = clean_data(_dataset(recordings, groups, task, layout), layout)
    notes = [*_frame_notes(task, layout), *removals, *check_data(data, layout.feature_names)]
    selection = select(data, task.decision.costs, options, workers)

    workers.progress("Learning when to decide", 0.97)
    traces = iter(split_traces(selection.held_out, data.bounds))
    held_out = [list(islice(traces, len(recording.episodes))) for recording in recordings]
    episodes = [
        HeldOut(
            episode.elapsed,
            trace.probs,
            episode.labels,
            bag,
            guard_episode(selection.ensemble, episode.values).blocks,
            novel=trace.familiarity < NOVEL,
        )
        for bag, recording in enumerate(recordings)
        for episode, trace in zip(recording.episodes, held_out[bag], strict=True)
    ]
    people = len(set(groups)) if selection.unit == "bags" else 1
    policy = learn_policy(task.decision, episodes, dialogues, options.seed, people)
    workers.progress("Learning when to decide", 1.0)

    if selection.unit in _UNIT_NOTES:
        notes.append(_UNIT_NOTES[selection.unit])
    summary = {
        "chosen": selection.chosen,
        "reason": selection.reason,
        "candidates": [asdict(candidate) for candidate in selection.candidates],
        "held_out": selection.unit,
        "seed": options.seed,
        "forgetting": options.forgetting,
    }
    model = Model(
        task, layout, selection.ensemble, policy, summary, sample_fingerprints(recordings)
    )
    notes += policy.notes
    return Training(model, recordings, held_out, selection.candidates, selection.reason, notes)


def _frame_notes(task: Task, layout: Layout) -> list[str]:
    notes = []
    for spec, own in zip(task.sensing.inputs, layout.inputs, strict=True):
        names = set(own.frame_ids)
        is_meant = any(names <= group for group in task.sensing.same_frames)
        if len(names) > 1 and not (is_meant or spec.is_personal or own.joints):
            notes.append(
                f"The input '{own.name}' comes in several frames ({listed(own.frame_ids)}), and "
                "its numbers are mixed as they are. Record it in one, or list them in same_frames."
            )
    return notes


def _labelled_once(recordings: list[Recording]) -> tuple[list[Recording], list[int], list[str]]:
    if not any(e.labels.max() >= 0 for recording in recordings for e in recording.episodes):
        warnings = [warning for recording in recordings for warning in recording.warnings]
        raise QmindError(" ".join(["There are no labelled frames to learn from.", *warnings[:3]]))
    return without_repeats(recordings)


def _dataset(recordings: list[Recording], groups: list[int], task: Task, layout: Layout) -> Dataset:
    episodes = [episode for recording in recordings for episode in recording.episodes]
    return Dataset.of(
        task.intents,
        layout.rate,
        layout.input_of_feature,
        [episode.values for episode in episodes],
        [episode.labels for episode in episodes],
        [groups[bag] for bag, recording in enumerate(recordings) for _ in recording.episodes],
    )

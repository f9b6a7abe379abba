"""Score a trained model on labelled bags."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from qmind_ros.bags.recording import Recording, read_recording
from qmind_ros.bags.source import BagLike
from qmind_ros.belief.guard import describe
from qmind_ros.errors import QmindError, listed
from qmind_ros.model.model import Model
from qmind_ros.model.task import Task
from qmind_ros.report.assessment import Assessment, assess
from qmind_ros.report.beliefs import guard_recorded, trace_recorded
from qmind_ros.training.repeats import trained_share
from qmind_ros.training.workers import Progress

NOTABLE_SHARE = 0.05  # of the frames, before a fault or an overlap with training is worth a note


class NoLabels(QmindError):
    """There is nothing to score."""


def evaluate(
    sources: Sequence[BagLike],
    model: Model,
    progress: Progress | None = None,
    labels_of: Task | None = None,
) -> Assessment:
    """With `labels_of`, labels may name that task's intents, and are numbered by them."""
    task = replace(labels_of, sensing=model.task.sensing) if labels_of else model.task
    recordings, traces = [], []
    for index, source in enumerate(sources):
        if progress:
            progress(f"Reading bag {index + 1} of {len(sources)}", index / len(sources))
        recordings.append(read_recording(source, task, model.layout))
        traces.append(trace_recorded(model, recordings[-1].episodes))
    if not any(e.labels.max() >= 0 for recording in recordings for e in recording.episodes):
        warnings = [warning for recording in recordings for warning in recording.warnings]
        raise NoLabels(" ".join(["There are no labelled frames to score.", *warnings[:3]]))
    notes = [*_note_trained(model, recordings), *_note_faults(model, recordings)]
    if not all(recording.has_own_labels for recording in recordings):
        notes.append(
            "Some labels are outcomes, answers or arrivals. If only some episodes have one, they "
            "are no fair sample: answers come only when the robot is unsure."
        )
    return assess(model, recordings, traces, notes)


def _note_trained(model: Model, recordings: list[Recording]) -> list[str]:
    shares = {str(each.path): trained_share(each, model.fingerprints) for each in recordings}
    names = [f"{path} ({share:.0%})" for path, share in shares.items() if share > NOTABLE_SHARE]
    note = (
        f"The model was trained on {listed(names)}, so these scores flatter it. "
        "Evaluate on bags that training never saw."
    )
    return [note] if names else []


def _note_faults(model: Model, recordings: list[Recording]) -> list[str]:
    """A moved sensor or another unit explains a bad score better than any plot does."""
    layout, faults, frames = model.layout, Counter[tuple[int, int]](), 0
    for episode in (episode for recording in recordings for episode in recording.episodes):
        _, verdicts, culprits, _ = guard_recorded(model, episode)
        faults.update(zip(verdicts[verdicts > 0], culprits[verdicts > 0], strict=True))
        frames += len(episode.values)
    return [
        f"In {count / frames:.0%} of the frames, the input "
        f"'{layout.input_names[layout.input_of_feature[culprit]]}' is not trusted: {cause}."
        for (verdict, culprit), count in faults.most_common()
        if count > NOTABLE_SHARE * frames
        and (cause := describe(verdict, layout.feature_names[culprit]))
    ]

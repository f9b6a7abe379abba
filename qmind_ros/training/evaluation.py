"""Score a trained model on labelled bags."""

from collections.abc import Sequence

import numpy as np

from qmind_ros.bags.recording import Recording, read_recording
from qmind_ros.bags.source import BagLike
from qmind_ros.errors import QmindError, listed
from qmind_ros.model.model import Model
from qmind_ros.training.report.assessment import Assessment, assess
from qmind_ros.training.workers import Progress

UNFAMILIAR_SHARE = 0.1  # of a feature's values, before it is worth a note


def evaluate(
    sources: Sequence[BagLike], model: Model, progress: Progress | None = None
) -> Assessment:
    recordings, traces = [], []
    for index, source in enumerate(sources):
        if progress:
            progress(f"Reading bag {index + 1} of {len(sources)}", index / len(sources))
        recordings.append(read_recording(source, model.task, model.layout))
        traces.append(model.filter.trace([each.values for each in recordings[-1].episodes]))
    if not any(e.labels.max() >= 0 for recording in recordings for e in recording.episodes):
        warnings = [warning for recording in recordings for warning in recording.warnings]
        raise QmindError(" ".join(["There are no labelled frames to score.", *warnings[:3]]))
    return assess(model, recordings, traces, _note_unfamiliar(model, recordings))


def _note_unfamiliar(model: Model, recordings: list[Recording]) -> list[str]:
    """A moved sensor or another unit explains a bad score better than any plot does."""
    encoder = model.filter.encoder
    outside, frames = np.zeros(len(encoder.value_mean)), 0
    for episode in (episode for recording in recordings for episode in recording.episodes):
        outside += encoder.is_unfamiliar(episode.values).sum(axis=0)
        frames += len(episode.values)
    unfamiliar = np.flatnonzero(outside > UNFAMILIAR_SHARE * frames)
    if not len(unfamiliar):
        return []
    names = [model.layout.feature_names[index] for index in unfamiliar]
    return [
        f"Often far outside the training data: {listed(names)}. "
        "Check the units and the sensor's place, or train on bags like these."
    ]

"""What is wrong with the training data, said before any time is spent on it."""

from collections.abc import Sequence

import numpy as np

from qmind_ros.errors import QmindError, listed
from qmind_ros.sensing.layout import Layout
from qmind_ros.training.cleaning import without_glitches, without_jitter
from qmind_ros.training.dataset import Dataset

FEW_EXAMPLES = 5


def clean_data(data: Dataset, layout: Layout) -> tuple[Dataset, list[str]]:
    data, glitches = without_glitches(data)
    notes = [
        f"The input '{name}' is wild in {count:,} frames, which count as missing."
        for name, count in zip(layout.input_names, glitches, strict=True)
        if count
    ]
    data, is_jitter = without_jitter(data)
    if names := [layout.feature_names[j] for j in np.flatnonzero(is_jitter)]:
        notes.append(f"Only jitter round one value, and so taken as constant: {listed(names)}.")
    return data, notes


def check_data(data: Dataset, feature_names: Sequence[str]) -> list[str]:
    """Notes for the user. Data from which nothing could be learned is refused."""
    labelled = data.labels >= 0
    missing, constant = [], []
    for name, column in zip(feature_names, data.values.T, strict=True):
        samples = column[labelled & np.isfinite(column)]
        if not len(samples):
            missing.append(name)
        elif samples.min() == samples.max():
            constant.append(name)
    notes = [
        f"{problem} in every labelled frame, and so no evidence: {listed(names)}."
        for problem, names in (("Missing", missing), ("Constant", constant))
        if names
    ]
    if len(missing) + len(constant) == len(feature_names):
        raise QmindError(
            f"There is nothing to learn from. {' '.join(notes)} Choose other inputs; "
            "`qmind inspect BAG` shows what the bag holds."
        )
    counts = zip(data.intents, data.examples, strict=True)
    few = [f"{z} ({n})" for z, n in counts if n < FEW_EXAMPLES]
    return notes + [f"Few examples of {listed(few)}. Record ten or more of each."] * bool(few)

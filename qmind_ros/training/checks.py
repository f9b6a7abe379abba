"""What is wrong with the training data, said before any time is spent on it."""

from collections.abc import Sequence

import numpy as np

from qmind_ros.errors import QmindError, listed
from qmind_ros.training.dataset import Dataset

FEW_EXAMPLES = 5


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

"""Two models on the same labelled frames: how much they differ, and how sure that is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qmind_ros.bags.source import BagLike
from qmind_ros.errors import QmindError, listed
from qmind_ros.model.model import Model
from qmind_ros.report.assessment import Assessment
from qmind_ros.report.evaluation import evaluate
from qmind_ros.report.scores import score_frames
from qmind_ros.report.summary import amount, count
from qmind_ros.training.comparison import ENOUGH_BAGS, mean_interval


class Difference(NamedTuple):
    first: float
    second: float
    difference: float  # the second less the first
    interval: tuple[float, float] | None  # 95%; None for one episode


class Pairing(NamedTuple):
    cost: Difference
    accuracy: Difference
    log_loss: Difference
    episodes: int
    notes: list[str]


def compare_models(sources: Sequence[BagLike], models: Sequence[Model]) -> Pairing:
    """Both are judged by the costs, and at the frames, of the one with more intents."""
    judge = max(reversed(models), key=lambda model: len(model.task.intents))
    intents = judge.task.intents
    for model in models:
        if model.task.decision.has_targets != judge.task.decision.has_targets:
            raise QmindError(
                "One model has targets and the other intents. Evaluate each by itself."
            )
        if others := [name for name in model.task.intents if name not in intents]:
            raise QmindError(
                f"Each model has intents that the other lacks, such as {listed(others)}. "
                "Evaluate each by itself."
            )
    read = [evaluate(sources, model, labels_of=judge.task) for model in models]
    reference = read[[model is judge for model in models].index(True)]
    frames, by_bag = reference.frames, len(reference.bag_scores) >= ENOUGH_BAGS
    groups = (
        np.array([each.bag for each in reference.readings])[frames.reading]
        if by_bag
        else frames.reading
    )
    first, second = (_at_frames_of(reference, each) for each in read)
    weights = np.bincount(groups, frames.weights)

    def difference(a: np.ndarray, b: np.ndarray) -> Difference:
        totals = np.bincount(groups, frames.weights * (b - a))[weights > 0]
        one, other = (float(np.average(each, weights=frames.weights)) for each in (a, b))
        interval = mean_interval(totals, weights[weights > 0]) if len(totals) > 1 else None
        return Difference(one, other, other - one, interval)

    notes = list(dict.fromkeys(note for each in read for note in (*each.warnings, *each.advice)))
    if lacking := [name for name in intents if any(name not in m.task.intents for m in models)]:
        notes.append(f"One model lacks {listed(lacking)}, and counts as never believing in that.")
    cost, accuracy, log_loss = map(difference, first, second)
    return Pairing(cost, accuracy, log_loss, len(reference.readings), notes)


def summarise_pairing(pairing: Pairing, names: Sequence[str]) -> str:
    lines = [f"On {count(pairing.episodes, 'episode')}, {names[0]} and then {names[1]}:"]
    rows = {
        "Decision cost": pairing.cost,
        "Accuracy": pairing.accuracy,
        "Log loss": pairing.log_loss,
    }
    for title, each in rows.items():
        spread = (
            f" (95% interval {' to '.join(map(amount, each.interval))})" if each.interval else ""
        )
        change = f"{'+' * (each.difference > 0)}{amount(each.difference)}{spread}"
        lines.append(f"  {title:<15}{amount(each.first)} and {amount(each.second)}: {change}")
    low, high = pairing.cost.interval or (0.0, 0.0)
    verdict = (
        f"{names[high < 0]} costs clearly less."
        if low * high > 0
        else "Neither costs clearly less."
    )
    return "\n".join([*lines, verdict])


def _at_frames_of(reference: Assessment, other: Assessment) -> np.ndarray:
    """(3, frames) the cost, rightness and log loss of `other`'s newest belief at each of those."""
    own, spec = other.model.task.intents, reference.model.task.decision
    widen = np.equal.outer(own, spec.intents) if own else np.eye(len(spec.intents))
    readings = [each._replace(probabilities=each.probabilities @ widen) for each in other.readings]
    frames = score_frames(readings, spec)
    theirs, rows = _times(other), np.empty(len(reference.frames.labels), int)
    for person, (wanted, seconds) in _times(reference).items():
        if person not in theirs:
            raise QmindError("The two models do not see the same people. Evaluate each by itself.")
        places, times = theirs[person]
        rows[wanted] = places[(np.searchsorted(times, seconds + 1e-4) - 1).clip(min=0)]
    return np.array([frames.costs, frames.right, frames.log_losses])[:, rows]


def _times(assessment: Assessment) -> dict[tuple[int, str], tuple[np.ndarray, ...]]:
    """For each bag and person, the rows of their frames and the seconds into the bag, in order."""
    parts, first = defaultdict(list), 0
    for each in assessment.readings:
        seconds = each.start + each.elapsed[each.labels >= 0]
        parts[each.bag, each.person].append((first + np.arange(len(seconds)), seconds))
        first += len(seconds)
    return {key: tuple(map(np.concatenate, zip(*own, strict=True))) for key, own in parts.items()}

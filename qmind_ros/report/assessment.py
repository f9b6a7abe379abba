"""All that is known of how a model did on some bags. The summary and the page are views of it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qmind_ros.bags.recording import Recording
from qmind_ros.belief.parameters import Ensemble
from qmind_ros.decision.fit.simulation import TrialResult, simulate_policy
from qmind_ros.decision.spec import ASK
from qmind_ros.errors import listed
from qmind_ros.model.model import Model
from qmind_ros.report.beliefs import TARGET_COLUMNS, in_columns
from qmind_ros.report.curves import confusion, reliability
from qmind_ros.report.learning_curve import LearningCurve, learning_curve
from qmind_ros.report.scores import ScoredEpisode, ScoredFrames, Scores, score_frames
from qmind_ros.sensing.frames import SECOND
from qmind_ros.training.comparison import ENOUGH_BAGS
from qmind_ros.training.dataset import frame_weights
from qmind_ros.training.result import Traces

OVERCONFIDENT = 0.1  # mean confidence beyond the accuracy, before it is worth a note
RARELY_FOUND = 0.2  # of an intent's frames; a common intent can hide that from every mean


class Conduct(NamedTuple):
    """What the policy did, with a simulated person to answer its questions."""

    trials: int  # episodes or, in a stream, turns of the belief
    right: int
    wrong: int
    fallback: int  # the task's fallback action, which is a guess and counts as neither
    uncommitted: int
    asked: int  # trials with a question
    retracted: int  # trials with a retraction
    median_seconds: float | None  # to the first commitment
    cost: float  # the mean of error, delay and questions


@dataclass(frozen=True)
class Assessment:
    model: Model
    bags: list[str]
    readings: list[ScoredEpisode]  # those with a labelled frame, bag by bag
    warnings: list[str]  # about the bags
    advice: list[str]
    is_training: bool  # if so, each reading is by a filter that was not trained on it
    has_own_labels: bool = True  # in every bag
    values: Sequence[np.ndarray] = ()  # the frames of each reading

    @cached_property
    def frames(self) -> ScoredFrames:
        return score_frames(self.readings, self.model.task.decision)

    @cached_property
    def scores(self) -> Scores:
        return self.frames.scores()

    @cached_property
    def bag_scores(self) -> dict[str, Scores]:
        """Of each bag that has labels."""
        bounds = np.searchsorted(self._bag_of_frame, np.arange(len(self.bags) + 1))
        spans = zip(self.bags, bounds, bounds[1:], strict=False)
        return {name: self.frames.scores(slice(a, b)) for name, a, b in spans if b > a}

    @cached_property
    def cost_interval(self) -> tuple[float, float] | None:
        by_bag = len(self.bag_scores) >= ENOUGH_BAGS
        return self.frames.cost_interval(self._bag_of_frame if by_bag else self.frames.reading)

    @cached_property
    def blind_cost(self) -> float:
        return float(np.average(self.frames.blind_costs(), weights=self.frames.weights))

    @cached_property
    def conduct(self) -> Conduct:
        results = self._simulated
        committed = [result for result in results if result.action]
        wrong = sum(result.wrong for result in committed)
        fallback = sum(result.fallback and not result.wrong for result in committed)
        return Conduct(
            trials=len(results),
            right=len(committed) - wrong - fallback,
            wrong=wrong,
            fallback=fallback,
            uncommitted=len(results) - len(committed),
            asked=sum(result.asks > 0 for result in results),
            retracted=sum(result.retractions > 0 for result in results),
            median_seconds=float(np.median([o.seconds for o in committed])) if committed else None,
            cost=sum(result.cost for result in results) / max(len(results), 1),
        )

    @cached_property
    def learning(self) -> LearningCurve | None:
        ensemble, costs = self.model.ensemble, self.model.task.decision.costs
        if not (isinstance(ensemble, Ensemble) and self.values):
            return None
        return learning_curve(ensemble, costs, self.readings, self.values)

    @cached_property
    def notes(self) -> list[str]:
        """What the scores themselves call for, and then the advice that came with them."""
        notes, shares = [], self.frames.intent_shares()
        if self.scores.cost >= self.blind_cost and (
            self.has_targets or np.count_nonzero(shares) > 1
        ):
            notes.append(
                "The cost is no lower than with no sensors. Record more people, check the labels, "
                "or add inputs that show the intent."
            )
        if not self.has_targets:
            notes += self._notes_on_intents(shares)
        if (excess := reliability(self.frames).overconfidence) > OVERCONFIDENT:
            notes.append(
                f"The model is {100 * excess:.0f} points more confident than it is right here. "
                "Train on more people and scenes like these."
            )
        return notes + self.advice

    def _notes_on_intents(self, shares: np.ndarray) -> Iterator[str]:
        missed = np.flatnonzero((shares > 0) & (confusion(self.frames).diagonal() < RARELY_FOUND))
        if len(missed):
            yield (
                "Rarely recognised, whatever the mean scores say: "
                f"{listed([self.columns[index] for index in missed], most=12)}. "
                "Record more examples, or add an input that shows them."
            )
        results = self._simulated
        if unserved := {o.intent for o in results} - {o.intent for o in results if o.served}:
            names = listed([self.columns[index] for index in sorted(unserved)], most=12)
            yield (
                f"Never given its action: {names}. Record more examples, or raise the cost of "
                "mistaking it for another intent."
            )

    @property
    def has_targets(self) -> bool:
        return self.model.task.decision.has_targets

    @property
    def columns(self) -> tuple[str, ...]:
        """What the readings' probabilities are of."""
        return TARGET_COLUMNS if self.has_targets else self.model.task.intents

    @property
    def can_ask(self) -> bool:
        return ASK in self.frames.spec.actions

    @property
    def labels_change(self) -> bool:
        return any(np.ptp(each.meanings[each.labels >= 0]) for each in self.readings)

    @cached_property
    def _simulated(self) -> list[TrialResult]:
        episodes = [reading.played for reading in self.readings if reading.played]
        return simulate_policy(self.model.task.decision, self.model.policy, episodes)

    @cached_property
    def _bag_of_frame(self) -> np.ndarray:
        return np.array([reading.bag for reading in self.readings])[self.frames.reading]


def assess(
    model: Model,
    recordings: Sequence[Recording],
    traces: Traces,
    advice: Sequence[str] = (),
    is_training: bool = False,
) -> Assessment:
    """`traces` has the beliefs over each recording's episodes. Some frame must have a label."""
    labelled = [
        (bag, episode, trace)
        for bag, recording in enumerate(recordings)
        for episode, trace in zip(recording.episodes, traces[bag], strict=True)
        if episode.labels.max() >= 0
    ]
    weights = frame_weights([episode.labels for _, episode, _ in labelled])
    readings = []
    for (bag, episode, trace), weight in zip(labelled, weights, strict=True):
        probabilities, labels, played = in_columns(
            model, episode, recordings[bag].names, trace, bag
        )
        start = (int(episode.stamps_ns[0]) - recordings[bag].start_ns) / SECOND
        columns = episode.elapsed, probabilities, trace.coherence, labels, weight
        readings.append(ScoredEpisode(bag, episode.person, episode.number, start, *columns, played))
    warnings = [warning for recording in recordings for warning in recording.warnings]
    has_own_labels = all(recording.has_own_labels for recording in recordings)
    names, values = _bag_names(recordings), [episode.values for _, episode, _ in labelled]
    return Assessment(
        model, names, readings, warnings, [*advice], is_training, has_own_labels, values
    )


def _bag_names(recordings: Sequence[Recording]) -> list[str]:
    """The paths without the folders that they share."""
    paths = [recording.path.absolute() for recording in recordings]
    shared = os.path.commonpath([path.parent for path in paths])
    return [str(path.relative_to(shared)) for path in paths]

"""A belief for each person, from their frames."""

from dataclasses import dataclass
from math import inf, log2

import numpy as np

from qmind_ros.belief.estimate import Estimate, Targets
from qmind_ros.belief.examples import NOVEL, familiarity_of
from qmind_ros.belief.guard import Guarded, describe
from qmind_ros.belief.inference import Inference, Inferred
from qmind_ros.belief.kernels.trust import MISSING, SETTLING, UNFAMILIAR, WILD
from qmind_ros.belief.parameters import Ensemble
from qmind_ros.belief.targets.filter import TargetTrace
from qmind_ros.belief.targets.parameters import TargetNetwork
from qmind_ros.model.learning import Learner
from qmind_ros.model.model import Model
from qmind_ros.model.target_inference import TargetInference
from qmind_ros.sensing.frames import SECOND, Frame, FrameEvent
from qmind_ros.sensing.source import placing_input
from qmind_ros.sensing.targets.scene import unjoined

_FIRST, _LATER = np.ones(1, bool), np.zeros(1, bool)

type _Inferred = Inferred | tuple[TargetTrace, Guarded, np.ndarray]


@dataclass(slots=True)
class _RunningEpisode:
    inference: Inference | TargetInference
    start_ns: int
    last: Estimate | None = None


class Tracker:
    """Making one loads the kernels, so that no frame waits for them."""

    def __init__(self, model: Model, learner: Learner | None = None) -> None:
        self._model, self._learner, layout = model, learner, model.layout
        self._episodes: dict[int, _RunningEpisode] = {}
        self._faults: dict[str, str] = {}
        self._placing_input = placing_input(model.task.sensing, layout)
        blank = [0.0] * len(layout.feature_names)
        _advance(self._start(0), Frame(0, "", 0, blank, targets=Targets((), np.empty((0, 7)), "")))

    def update(self, event: FrameEvent) -> Estimate:
        if isinstance(event, Frame):
            return self._take(event)
        last = self._episodes.pop(event.episode).last
        assert last
        if self._learner:
            self._learner.end(event)
        return last._replace(episode_ended=True, arrived=event.arrived)

    def take_faults(self) -> list[str]:
        """The latest fault of each input that has had one since the last call."""
        faults, self._faults = self._faults, {}
        return [*faults.values()]

    def _start(self, stamp_ns: int) -> _RunningEpisode:
        ensemble = self._model.ensemble
        if isinstance(ensemble, TargetNetwork):
            return _RunningEpisode(TargetInference(ensemble, self._model.layout), stamp_ns)
        return _RunningEpisode(Inference(ensemble), stamp_ns)

    def _take(self, frame: Frame) -> Estimate:
        if (episode := self._episodes.get(frame.episode)) is None:
            episode = self._episodes[frame.episode] = self._start(frame.stamp_ns)
        inferred = _advance(episode, frame)
        trace, guarded = inferred[:2]
        verdicts = guarded.verdicts.tolist()[0]
        missing, faults, unfamiliar = tuple[str, ...](), tuple[str, ...](), False
        if any(verdicts):
            missing, faults, unfamiliar = self._explain(frame, verdicts, guarded.culprits[0])
        if frame.targets and frame.targets.fault:
            faults += (f"targets: {frame.targets.fault}",)
        is_sound = not unfamiliar and len(missing) < len(verdicts)
        probabilities, familiarity = self._recall(frame, inferred, is_sound)
        is_placed = self._placing_input not in missing
        episode.last = Estimate(
            frame.stamp_ns,
            frame.person,
            frame.episode,
            (frame.stamp_ns - episode.start_ns) / SECOND,
            probabilities,
            trace.coherence.item(),
            -sum([p * log2(p) for p in probabilities if p > 0]),
            missing,
            False,
            frame.position if is_placed else None,
            frame.position_frame if is_placed else "",
            unfamiliar,
            SETTLING in verdicts,
            faults,
            min(guarded.familiarity.item(), familiarity),
            targets=frame.targets,
            novel=familiarity < NOVEL,
        )
        return episode.last

    def _recall(self, frame: Frame, inferred: _Inferred, is_sound: bool) -> tuple[list, float]:
        """The probabilities after what was learned on the job, and how familiar the frame is."""
        trace, _, keys = inferred[:3]
        probs, distance = trace.probs.ravel(), inf
        if self._learner:
            probs, distance = self._learner.correct(frame, keys, probs, is_sound)
        ensemble = self._model.ensemble
        if not (is_sound and isinstance(inferred, Inferred) and isinstance(ensemble, Ensemble)):
            return probs.tolist(), 1.0
        familiarity = inferred.trace.familiarity
        if distance < inf:
            nearer = np.minimum(inferred.distances, distance)
            familiarity = familiarity_of(ensemble.examples, probs[None], nearer)
        return probs.tolist(), familiarity.item()

    def _explain(self, frame: Frame, verdicts: list[int], culprits: np.ndarray) -> tuple:
        """The inputs that gave no evidence, what is wrong with them, and whether to stand still."""
        layout, faults = self._model.layout, {}
        for name, verdict, culprit in zip(layout.input_names, verdicts, culprits, strict=True):
            if cause := describe(verdict, layout.feature_names[culprit]):
                faults[name] = f"{name}: {cause}"
        for name, frame_id in frame.foreign_frames:
            cause = f"its frame_id is '{frame_id}', which training never saw"
            faults[name] = (
                f"{name}: {unjoined(frame_id, frame.targets.frame) if frame.targets else cause}"
            )
        self._faults |= faults
        missing = [n for n, v in zip(layout.input_names, verdicts, strict=True) if v >= MISSING]
        # A lone wild sample is only missing data. A sensor that stays broken is named as the cause.
        stays_broken = bool(frame.foreign_frames) or max(verdicts) > WILD
        unfamiliar = UNFAMILIAR in verdicts or (stays_broken and len(missing) == len(verdicts))
        return tuple(missing), tuple(faults.values()), unfamiliar


def _advance(episode: _RunningEpisode, frame: Frame) -> _Inferred:
    values = np.array([frame.values], float)
    if isinstance(episode.inference, Inference):
        return episode.inference.advance(values, _LATER if episode.last else _FIRST)
    assert frame.targets
    return episode.inference.advance(values, [frame.targets])

"""A belief for each person, from their frames."""

from dataclasses import dataclass
from math import log2

import numpy as np

from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.guard import describe
from qmind_ros.belief.inference import Inference
from qmind_ros.belief.kernels.trust import MISSING, SETTLING, UNFAMILIAR, WILD
from qmind_ros.model.model import Model
from qmind_ros.sensing.frames import SECOND, Frame, FrameEvent
from qmind_ros.sensing.source import placing_input

_FIRST, _LATER = np.ones(1, bool), np.zeros(1, bool)


@dataclass(slots=True)
class _RunningEpisode:
    inference: Inference
    start_ns: int
    last: Estimate | None = None


class Tracker:
    """Making one loads the kernels, so that no frame waits for them."""

    def __init__(self, model: Model) -> None:
        self._model, layout = model, model.layout
        self._episodes: dict[int, _RunningEpisode] = {}
        self._faults: dict[str, str] = {}
        self._placing_input = placing_input(model.task.sensing, layout)
        Inference(model.ensemble).advance(np.zeros((1, len(layout.feature_names))), _FIRST)

    def update(self, event: FrameEvent) -> Estimate:
        if isinstance(event, Frame):
            return self._take(event)
        last = self._episodes.pop(event.episode).last
        assert last
        return last._replace(episode_ended=True)

    def take_faults(self) -> list[str]:
        """The latest fault of each input that has had one since the last call."""
        faults, self._faults = self._faults, {}
        return [*faults.values()]

    def _take(self, frame: Frame) -> Estimate:
        if (episode := self._episodes.get(frame.episode)) is None:
            episode = _RunningEpisode(Inference(self._model.ensemble), frame.stamp_ns)
            self._episodes[frame.episode] = episode
        values = np.array([frame.values], float)
        trace, guarded = episode.inference.advance(values, _LATER if episode.last else _FIRST)
        probabilities, verdicts = trace.probs.tolist()[0], guarded.verdicts.tolist()[0]
        missing, faults, unfamiliar = (), (), False
        if any(verdicts):
            missing, faults, unfamiliar = self._explain(frame, verdicts, guarded.culprits[0])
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
            guarded.familiarity.item(),
        )
        return episode.last

    def _explain(self, frame: Frame, verdicts: list[int], culprits: np.ndarray) -> tuple:
        """The inputs that gave no evidence, what is wrong with them, and whether to stand still."""
        layout, faults = self._model.layout, {}
        for name, verdict, culprit in zip(layout.input_names, verdicts, culprits, strict=True):
            if cause := describe(verdict, layout.feature_names[culprit]):
                faults[name] = f"{name}: {cause}"
        for name, frame_id in frame.foreign_frames:
            faults[name] = f"{name}: its frame_id is '{frame_id}', which training never saw"
        self._faults |= faults
        missing = [n for n, v in zip(layout.input_names, verdicts, strict=True) if v >= MISSING]
        # A lone wild sample is only missing data. A sensor that stays broken is named as the cause.
        stays_broken = bool(frame.foreign_frames) or max(verdicts) > WILD
        unfamiliar = UNFAMILIAR in verdicts or (stays_broken and len(missing) == len(verdicts))
        return tuple(missing), tuple(faults.values()), unfamiliar

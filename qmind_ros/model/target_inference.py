"""A target network at work on frames: the guard, the geometry, the filter and the calibration."""

from collections.abc import Sequence

import numpy as np

from qmind_ros.belief.estimate import Targets
from qmind_ros.belief.guard import Guarded, RunningGuard
from qmind_ros.belief.parameters import Guard
from qmind_ros.belief.sequences import bounds_of
from qmind_ros.belief.targets.filter import RunningTargets, TargetTrace, calibrated
from qmind_ros.belief.targets.parameters import TargetNetwork
from qmind_ros.belief.targets.scenes import Scenes, as_views
from qmind_ros.sensing.layout import Layout
from qmind_ros.sensing.names import is_optical

RAY_HOLD_SECONDS = 0.5  # a hand may rest and a stick may be held, but no head is ever quite still
_FROM_OPTICAL = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])


class TargetInference:
    """One person's belief in one episode, which each call carries on."""

    def __init__(self, network: TargetNetwork, layout: Layout) -> None:
        self._power, self._maker = network.power, SceneMaker(layout)
        self._filter = RunningTargets(network, self._maker.views)

    def advance(
        self, values: np.ndarray, targets: Sequence[Targets]
    ) -> tuple[TargetTrace, Guarded, np.ndarray]:
        """The last is a key for each target, by which the memory compares them."""
        scenes, guarded = self._maker.advance(values, targets)
        trace, keys = self._filter.advance_with_units(scenes)
        return calibrated(trace, self._power), guarded, keys


class SceneMaker:
    """From one episode's frames to scenes. Each call carries on."""

    def __init__(self, layout: Layout) -> None:
        self._cues = tuple(each.parts[0].path for each in layout.inputs)
        self._period, width = 1 / layout.rate, len(layout.feature_names)
        self.views = as_views(np.empty((0, width)), self._cues).shape[1]
        owners = np.array(layout.input_of_feature)
        self._guard = RunningGuard(_guard(self._cues, width, layout.rate), owners, layout.rate)
        self._last_ids: tuple[str, ...] | None = None

    def advance(self, values: np.ndarray, targets: Sequence[Targets]) -> tuple[Scenes, Guarded]:
        fresh, previous = np.zeros(len(targets), bool), list[int]()
        fresh[0] = self._last_ids is None
        for each in targets:
            if each.ids == self._last_ids:
                previous += range(len(each.ids))
            else:
                before = {target: place for place, target in enumerate(self._last_ids or ())}
                previous += [before.get(target, -1) for target in each.ids]
            self._last_ids = each.ids
        guarded = self._guard.advance(values, fresh)
        values, places = guarded.values, np.concatenate([each.poses[:, :3] for each in targets])
        if is_optical(targets[0].frame):
            values = (values.reshape(-1, 3) @ _FROM_OPTICAL).reshape(values.shape)
            places = places @ _FROM_OPTICAL
        frames = as_views(values, self._cues), np.full(len(fresh), self._period), fresh
        bounds = bounds_of([len(each.ids) for each in targets])
        return Scenes(*frames, places, bounds, np.array(previous, np.int64)), guarded


def _guard(cues: tuple[str, ...], width: int, rate: float) -> Guard:
    """No place or unit is wrong here. A cue that leaps about is left to the network."""
    anything = np.full(width, np.inf)
    holds = np.array([RAY_HOLD_SECONDS * rate if cue == "points" else np.inf for cue in cues])
    return Guard(
        np.array([-anything, anything]), anything, anything, holds, np.ones(len(cues), bool)
    )

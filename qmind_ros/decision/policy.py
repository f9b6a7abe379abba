"""All that is learned about deciding, and its form in a model file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from qmind_ros.decision.answers import AnswerModel, HsmAnswers, TableAnswers, option_offsets
from qmind_ros.decision.episodes import Pace
from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.decision.stopping import MOST_STEPS, RISK_EDGES, Snapshots, learn_stops
from qmind_ros.errors import QmindError

NO_DOUBT_LIMIT = 2.0
MOST_TRIALS = 1000
MOST_ANSWER_DIMENSIONS = 16


@dataclass(frozen=True, eq=False)
class Policy:
    pace: Pace
    snapshots: Snapshots
    stops: np.ndarray  # (cannot ask or can, times, bands of risk) bool
    answers: AnswerModel
    doubt_limit: float = NO_DOUBT_LIMIT  # commit only while P(the action is wrong) is below this
    promised: bool = False  # whether that limit was calibrated to keep `max_error`
    notes: list[str] = field(default_factory=list)  # for the user at training; not stored

    def for_costs(self, spec: DecisionSpec) -> "Policy":
        """The policy for other costs. The limit on doubt stays, but is no longer calibrated."""
        stops = learn_stops(self.snapshots, spec, self.pace, self.answers)
        return replace(self, stops=stops, promised=False)

    def to_arrays(self) -> dict[str, np.ndarray]:
        values = {
            **self.pace._asdict(),
            **self.snapshots._asdict(),
            **{f"answer_{name}": value for name, value in vars(self.answers).items()},
            "stops": self.stops,
            "doubt_limit": self.doubt_limit,
            "promised": self.promised,
        }
        del values["answer_offsets"]
        return {name: np.asarray(value) for name, value in values.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], spec: DecisionSpec) -> "Policy":
        d = len(spec.intents)
        times = _take(arrays, "times", "f", (range(1, MOST_STEPS + 1),), 0, 1e9)
        _require("times", bool((np.diff(times) > 0).all()))
        steps = _take(arrays, "steps", "i", (range(MOST_TRIALS + 1),), 0, len(times))
        grid = len(steps), len(times)
        return cls(
            Pace(
                float(_take(arrays, "period", "f", (), 1e-9, 1e9)),
                float(_take(arrays, "typical", "f", (), 1e-9, 1e9)),
                bool(_take(arrays, "streams", "b", ())),
            ),
            Snapshots(
                times,
                _take(arrays, "probabilities", "f", (*grid, d), -1e-6, 1.001),
                _take(arrays, "labels", "i", grid, -1, d - 1),
                steps,
            ),
            _take(arrays, "stops", "b", (2, len(times), len(RISK_EDGES) + 1)),
            _take_answers(arrays, spec),
            float(_take(arrays, "doubt_limit", "f", (), 0, NO_DOUBT_LIMIT)),
            bool(_take(arrays, "promised", "b", ())),
        )


def _take_answers(arrays: Mapping[str, np.ndarray], spec: DecisionSpec) -> AnswerModel:
    offsets, d = option_offsets(spec), len(spec.intents)
    options = int(offsets[-1])
    if "answer_states" not in arrays:
        shape = (1, 1 + options), options, d
        return TableAnswers(offsets, _take(arrays, "answer_chances", "f", shape, 1e-30, 1))
    states = _take(arrays, "answer_states", "c", (d, range(1, MOST_ANSWER_DIMENSIONS + 1)), 0, 2)
    size = states.shape[1]
    projectors = _take(arrays, "answer_projectors", "c", (options, size, size), 0, 2)
    _require("answer_states", np.allclose(np.linalg.norm(states, axis=1), 1))
    _require("answer_projectors", np.allclose(projectors, projectors.conj().swapaxes(1, 2)))
    lapse = float(_take(arrays, "answer_lapse", "f", (), 1e-9, 1))
    return HsmAnswers(offsets, states, projectors, lapse)


def _take(
    arrays: Mapping[str, np.ndarray],
    name: str,
    kind: str,
    shape: tuple,
    low: float = 0,
    high: float = 1,
) -> np.ndarray:
    """An array of that dtype kind and range. Each axis of `shape` is a size, or those allowed."""
    _require(name, name in arrays)
    array = np.asarray(arrays[name])
    _require(name, array.dtype.kind == kind and array.ndim == len(shape))
    for size, allowed in zip(array.shape, shape, strict=True):
        _require(name, size == allowed if isinstance(allowed, int) else size in allowed)
    values = np.abs(array) if kind == "c" else array
    _require(name, bool(((values >= low) & (values <= high)).all()))
    return array


def _require(name: str, holds: bool) -> None:
    if not holds:
        raise QmindError(f"The policy's '{name}' is missing or damaged. Train the model again.")

"""A trained filter as named arrays, and back. What comes back is safe to give to the kernels."""

from collections.abc import Mapping

import numpy as np

from qmind_ros.belief.dynamics import MOST_DIMENSIONS, Dynamics
from qmind_ros.belief.encoder import ENERGY_BANDS, Encoder, feature_rows
from qmind_ros.belief.ensemble import POWERS, Calibration, Ensemble
from qmind_ros.belief.member import Member
from qmind_ros.sensing.layout import Layout

MOST_MEMBERS = 32
LARGEST_WEIGHT = 1e6
_ENCODER_ARRAYS = (
    "time_scales",
    "value_mean",
    "value_scale",
    "value_range",
    "feature_mean",
    "feature_scale",
)


def filter_to_arrays(ensemble: Ensemble) -> dict[str, np.ndarray]:
    dynamics = [member.dynamics for member in ensemble.members]
    arrays = {
        **{name: getattr(ensemble.encoder, name) for name in _ENCODER_ARRAYS},
        **ensemble.calibration._asdict(),
        "first_layer": [member.first_layer for member in ensemble.members],
        "second_layer": [member.second_layer for member in ensemble.members],
        "readout": [each.operators for each in dynamics],
    }
    for name in ("generators", "prior", "dephasing", "leak", "tempering"):
        arrays[name] = [getattr(each, name) for each in dynamics]
    return {name: np.array(value) for name, value in arrays.items()}


def filter_from_arrays(arrays: Mapping[str, np.ndarray], layout: Layout, intents: int) -> Ensemble:
    """Raises ValueError, naming the array, for anything that training could not have written."""
    checked = _Checked(arrays)
    encoder = _read_encoder(checked, layout)
    calibration = Calibration(
        checked.probabilities("base_rates", (intents,), least=1e-12),
        float(checked.numbers("power", (), *POWERS)),
        float(checked.numbers("floor", (), 0, 1)),
    )
    return Ensemble(encoder, _read_members(checked, encoder.width, intents), calibration)


class _Checked:
    """Hands out arrays of a given shape, where None is any length, and within a given range."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = arrays

    def numbers(
        self,
        name: str,
        shape: tuple[int | None, ...],
        low: float = -LARGEST_WEIGHT,
        high: float = LARGEST_WEIGHT,
        dtype: type = float,
    ) -> np.ndarray:
        _require(name in self._arrays, f"{name} is missing")
        array = self._arrays[name]
        _require(array.dtype.kind == np.dtype(dtype).kind, f"{name} has the wrong type")
        lengths = zip(shape, array.shape, strict=False)
        fits = array.ndim == len(shape) and all(wanted in (None, n) for wanted, n in lengths)
        _require(fits, f"{name} has the wrong shape")
        sizes = np.abs(array) if dtype is complex else array
        inside = np.isfinite(sizes) & (sizes >= low) & (sizes <= high)
        _require(inside.all(), f"{name} is out of range")
        return np.array(array, dtype, order="C")

    def probabilities(self, name: str, shape: tuple[int | None, ...], least: float) -> np.ndarray:
        array = self.numbers(name, shape, least, 1)
        _require(np.allclose(array.sum(axis=-1), 1), f"{name} does not sum to one")
        return array

    def hermitian(self, name: str, members: int, d: int) -> np.ndarray:
        array = self.numbers(name, (members, None, d, d), dtype=complex)
        _require(np.allclose(array, array.conj().swapaxes(2, 3)), f"{name} is not Hermitian")
        return array


def _read_encoder(checked: _Checked, layout: Layout) -> Encoder:
    m, time_scales = len(layout.feature_names), checked.numbers("time_scales", (None,), 1e-6)
    _require(not 0 < len(time_scales) < ENERGY_BANDS, "time_scales has the wrong shape")
    rows = feature_rows(len(time_scales)), m
    return Encoder(
        layout.rate,
        time_scales,
        np.array(layout.input_of_feature),
        checked.numbers("value_mean", (m,), -np.inf, np.inf),
        checked.numbers("value_scale", (m,), 0, np.inf),
        checked.numbers("value_range", (2, m), -np.inf, np.inf),
        checked.numbers("feature_mean", rows),
        checked.numbers("feature_scale", rows),
    )


def _read_members(checked: _Checked, features: int, intents: int) -> tuple[Member, ...]:
    priors = checked.probabilities("prior", (None, None), least=0)
    count, d = priors.shape
    _require(0 < count <= MOST_MEMBERS and 0 < d <= MOST_DIMENSIONS, "prior has the wrong shape")
    generators, readouts = (checked.hermitian(name, count, d) for name in ("generators", "readout"))
    contexts, operators = generators.shape[1], readouts.shape[1]
    _require(contexts > 0 and (operators or d) == intents, "the filter does not fit the task")
    if operators:
        _require(np.allclose(readouts.sum(axis=1), np.eye(d), atol=1e-4), "readout is no POVM")
    second_layers = checked.numbers("second_layer", (count, d, None))
    units = d + contexts - 1 + second_layers.shape[2]
    first_layers = checked.numbers("first_layer", (count, units, features))
    g, leak, tempering = (
        checked.numbers(name, (count,), 0, 1).tolist()
        for name in ("dephasing", "leak", "tempering")
    )
    readout = list(readouts) if operators else [None] * count
    dynamics = map(Dynamics, generators, priors, g, leak, tempering, readout)
    return tuple(map(Member, first_layers, second_layers, dynamics))


def _require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise ValueError(problem)

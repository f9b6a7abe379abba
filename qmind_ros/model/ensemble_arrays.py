"""An ensemble as named arrays, and back. What comes back is safe to give to the kernels."""

from dataclasses import fields
from typing import Any

import numpy as np

from qmind_ros.belief.parameters import (
    ENERGY_BANDS,
    KEY_WIDTH,
    MOST_DIMENSIONS,
    POWERS,
    Calibration,
    Dynamics,
    Encoder,
    Ensemble,
    Evidence,
    Examples,
    Guard,
    LinearEvidence,
    NetworkEvidence,
    feature_rows,
)
from qmind_ros.model.archive import Arrays, require
from qmind_ros.sensing.layout import Layout

MOST_MEMBERS = 32
_ANY = (-np.inf, np.inf)
_ENCODER_ARRAYS = ("time_scales", "value_mean", "value_scale", "feature_mean", "feature_scale")


def part_kinds(ensemble: Ensemble) -> dict[str, str]:
    encoder, evidence, dynamics = ensemble.encoder, ensemble.evidence, ensemble.dynamics
    return {"encoder": encoder.kind, "evidence": evidence.kind, "filter": dynamics.kind}


def ensemble_to_arrays(ensemble: Ensemble) -> dict[str, Any]:
    evidence = ensemble.evidence
    return {
        **_fields(ensemble.guard),
        **{name: getattr(ensemble.encoder, name) for name in _ENCODER_ARRAYS},
        **(
            {"linear_weights": evidence.weights, "beta": evidence.beta}
            if isinstance(evidence, LinearEvidence)
            else _fields(evidence)
        ),
        **_fields(ensemble.dynamics),
        **example_arrays(ensemble.examples),
        **ensemble.calibration._asdict(),
    }


def example_arrays(examples: Examples) -> dict[str, np.ndarray]:
    return {f"example_{name}": np.asarray(value) for name, value in _fields(examples).items()}


def ensemble_from_arrays(
    arrays: Arrays, kinds: dict[str, str], layout: Layout, intents: int
) -> Ensemble:
    """Raises ValueError, naming the array, for anything that training could not have written."""
    encoder, dynamics = _read_encoder(arrays, layout), _read_dynamics(arrays, intents)
    calibration = Calibration(
        _probabilities(arrays, "base_rates", (intents,), least=1e-12),
        float(arrays.take("power", (), *POWERS)),
        float(arrays.take("floor", (), 0, 1)),
        arrays.take("warm_up", (None,), 0, 1),
    )
    evidence = _read_evidence(arrays, kinds["evidence"], encoder.width, dynamics)
    guard, examples = _read_guard(arrays, layout), _read_examples(arrays, encoder.width, intents)
    ensemble = Ensemble(guard, encoder, evidence, dynamics, examples, calibration)
    require(part_kinds(ensemble) == kinds, "its parts are not of the kinds that it names")
    return ensemble


def _fields(part: Any) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in fields(part)}


def _read_guard(arrays: Arrays, layout: Layout) -> Guard:
    m, inputs = len(layout.feature_names), len(layout.inputs)
    return Guard(
        arrays.take("value_bounds", (2, m), *_ANY, infinite=True),
        arrays.take("value_step", (m,), 0, np.inf, infinite=True),
        arrays.take("value_hold", (m,), 0, np.inf, infinite=True),
        arrays.take("input_hold", (inputs,), 0, np.inf, infinite=True),
        arrays.take("input_zeros", (inputs,), dtype=bool),
    )


def _read_encoder(arrays: Arrays, layout: Layout) -> Encoder:
    m, time_scales = len(layout.feature_names), arrays.take("time_scales", (None,), 1e-6)
    require(not 0 < len(time_scales) < ENERGY_BANDS, "time_scales has the wrong shape")
    rows = feature_rows(len(time_scales)), m
    return Encoder(
        layout.rate,
        time_scales,
        np.array(layout.input_of_feature),
        arrays.take("value_mean", (m,), *_ANY),
        arrays.take("value_scale", (m,), 0, np.inf),
        arrays.take("feature_mean", rows),
        arrays.take("feature_scale", rows),
    )


def _read_evidence(arrays: Arrays, kind: str, features: int, dynamics: Dynamics) -> Evidence:
    members, terms, d, _ = dynamics.generators.shape
    if kind == LinearEvidence.kind:
        require(terms - 1 <= features, "generators has the wrong shape")
        weights = arrays.take("linear_weights", (members, d, features))
        return LinearEvidence(weights, float(arrays.take("beta", ())), terms - 1)
    second_layer = arrays.take("second_layer", (members, d, None))
    units = d + terms - 1 + second_layer.shape[2]
    return NetworkEvidence(arrays.take("first_layer", (members, units, features)), second_layer)


def _read_dynamics(arrays: Arrays, intents: int) -> Dynamics:
    sizes = range(1, MOST_MEMBERS + 1), range(1, MOST_DIMENSIONS + 1)
    prior = _probabilities(arrays, "prior", sizes, least=0)
    members, d = prior.shape
    generators, readout = (_hermitian(arrays, n, members, d) for n in ("generators", "readout"))
    g, leak, tempering = (
        arrays.take(n, (members,), 0, 1) for n in ("dephasing", "leak", "tempering")
    )
    dynamics = Dynamics(generators, prior, g, leak, tempering, readout)
    require(
        generators.size > 0 and dynamics.hypotheses == intents, "the filter does not fit the task"
    )
    if readout.size:
        require(np.allclose(readout.sum(axis=1), np.eye(d), atol=1e-4), "readout is no POVM")
    return dynamics


def _read_examples(arrays: Arrays, features: int, intents: int) -> Examples:
    widths = range(1, KEY_WIDTH + 1)
    projection = arrays.take("example_projection", (widths, features), dtype=np.float32)
    keys = arrays.take("example_keys", (None, len(projection)), -1.001, 1.001, np.float32)
    bounds = arrays.take("example_bounds", (intents + 1,), 0, len(keys), np.int64)
    weight = float(arrays.take("example_weight", (), 0))
    scale = arrays.take("example_distance_scale", (intents, 2))
    return Examples(projection, keys, bounds, weight, scale)


def _probabilities(arrays: Arrays, name: str, shape: tuple, least: float) -> np.ndarray:
    array = arrays.take(name, shape, least, 1)
    require(np.allclose(array.sum(axis=-1), 1), f"{name} does not sum to one")
    return array


def _hermitian(arrays: Arrays, name: str, members: int, d: int) -> np.ndarray:
    array = arrays.take(name, (members, None, d, d), dtype=complex)
    require(np.allclose(array, array.conj().swapaxes(2, 3)), f"{name} is not Hermitian")
    return array

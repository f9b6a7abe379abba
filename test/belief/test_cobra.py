"""COBRA against its equations, written plainly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.equations import plain_trace, random_parameters

from qmind_ros import COBRA

seeds = st.integers(0, 2**32 - 1)
dimensions = st.sampled_from([2, 3, 5])


def assert_density_matrix(rho):
    assert np.array_equal(rho, rho.conj().T)
    assert abs(np.trace(rho) - 1) < 1e-12
    assert np.linalg.eigvalsh(rho).min() > -1e-12


@given(seeds, dimensions, st.sampled_from([1e-6, 0.1, 1.0, 30.0, 1000.0]))
def test_trace_follows_the_equations_however_large_the_rotation(seed, d, size):
    random = np.random.default_rng(seed)
    parameters, x = random_parameters(random, d, 4, size), random.normal(size=(2, 12, 4))
    trace = COBRA.from_parameters(**parameters).trace(x)
    rho = np.array([plain_trace(sequence, **parameters) for sequence in x])
    probs = np.einsum("ntii->nti", rho).real
    np.testing.assert_allclose(trace.rho, rho, rtol=0, atol=1e-9)
    np.testing.assert_allclose(trace.probs, probs, rtol=0, atol=1e-9)
    np.testing.assert_allclose(trace.coherence, abs(rho).sum(axis=(2, 3)) - 1, rtol=0, atol=1e-9)


def test_rows_too_long_for_the_registers_are_summed_in_parts():
    random = np.random.default_rng(0)
    parameters, x = random_parameters(random, 13, 3), random.normal(size=(1, 6, 3))
    rho = COBRA.from_parameters(**parameters).trace(x).rho[0]
    np.testing.assert_allclose(rho, plain_trace(x[0], **parameters), rtol=0, atol=1e-12)


@given(seeds, dimensions)
def test_one_frame_at_a_time_equals_a_ragged_batch(seed, d):
    random = np.random.default_rng(seed)
    model = COBRA.from_parameters(**random_parameters(random, d, 3))
    x = [random.normal(size=(length, 3)) for length in (7, 1, 4)]
    trace = model.trace(x)
    for n, sequence in enumerate(x):
        belief = model.start()
        assert np.array_equal([belief.update(frame) for frame in sequence], trace.probs[n])
        assert np.array_equal(belief.rho, trace.rho[n][-1])
        assert belief.coherence == model.coherence(x)[n]
        assert np.array_equal(belief.probs, model.predict_proba(x)[n])


@given(seeds, dimensions)
def test_with_no_rotation_it_is_the_bayes_filter_and_ignores_order(seed, d):
    random = np.random.default_rng(seed)
    parameters, x = random_parameters(random, d, 3, size=0), random.normal(size=(9, 3))
    posterior = parameters["prior"] * np.exp((x @ parameters["W"].T + parameters["b"]).sum(axis=0))
    probs = COBRA.from_parameters(**parameters).predict_proba([x, random.permutation(x)])
    np.testing.assert_allclose(probs, [posterior / posterior.sum()] * 2, atol=1e-12)


@given(seeds, dimensions)
def test_with_full_dephasing_it_is_a_stochastic_map(seed, d):
    random = np.random.default_rng(seed)
    parameters, x = random_parameters(random, d, 3) | {"g": 1.0}, random.normal(size=(9, 3))
    measurements, p = [], parameters["prior"]
    plain_trace(x, **parameters, measurements=measurements)
    for measurement in measurements:
        p = abs(measurement) ** 2 @ p
    trace = COBRA.from_parameters(**parameters).trace([x])
    np.testing.assert_allclose(trace.probs[0, -1], p / p.sum(), atol=1e-12)
    assert not trace.coherence.any()


@given(seeds, dimensions, st.sampled_from([0.0, 0.2, 5.0]))
def test_gradient_matches_central_differences(seed, d, size):
    random = np.random.default_rng(seed)
    model = COBRA.from_parameters(**random_parameters(random, d, 2, size))
    model.l2 = 0.01
    x, y = [random.normal(size=(length, 2)) for length in (5, 1, 3)], random.integers(d, size=3)
    theta, gradient = model.theta, model.loss_and_gradient(x, y)[1]

    def loss(step):
        model.theta = theta + step
        return model.loss_and_gradient(x, y)[0]

    differences = [(loss(step) - loss(-step)) / 2e-6 for step in 1e-6 * np.eye(len(theta))]
    np.testing.assert_allclose(gradient, differences, rtol=1e-5, atol=1e-7)


def test_loss_weighs_each_sequence_alike_and_its_frames_by_time():
    random = np.random.default_rng(1)
    model = COBRA.from_parameters(**random_parameters(random, 3, 2))
    x, y = [random.normal(size=(length, 2)) for length in (600, 3)], [2, 0]
    losses = [
        np.average(-np.log(probs[:, label]), weights=np.arange(1, len(probs) + 1))
        for probs, label in zip(model.trace(x).probs, y, strict=True)
    ]
    assert model.loss_and_gradient(x, y)[0] == pytest.approx(np.mean(losses), abs=1e-12)


@pytest.mark.parametrize("g", [0.0, 0.05])
def test_rho_is_a_density_matrix_after_a_million_frames(g):
    random = np.random.default_rng(2)
    belief = COBRA.from_parameters(**random_parameters(random, 3, 2) | {"g": g}).start()
    for frame in random.normal(size=(1_000_000, 2)):
        belief.update(frame)
    assert_density_matrix(belief.rho)


@given(seeds, dimensions, st.sampled_from([0.0, 1e-9, 1.0]))
def test_rho_is_a_density_matrix_after_extreme_frames(seed, d, size):
    random = np.random.default_rng(seed)
    belief = COBRA.from_parameters(**random_parameters(random, d, 2, size)).start()
    for scale in random.choice([0, 1e-300, 1, 1e3, 1e12, 1e300], size=40):
        belief.update(scale * random.normal(size=2))
        assert_density_matrix(belief.rho)


@pytest.mark.parametrize(
    "frame", [[np.nan, 0], [0, np.inf], [1.0], [1, 2, 3], 1.0, [[1, 2], [3, 4]], ["a", "b"], None]
)
def test_a_bad_frame_is_refused_and_changes_nothing(frame):
    model = COBRA.from_parameters(**random_parameters(np.random.default_rng(3), 3, 2))
    belief = model.start()
    belief.update([0.5, -1])
    with pytest.raises(ValueError, match="frame must be"):
        belief.update(frame)
    assert np.array_equal(belief.update([1, 2]), model.predict_proba([[[0.5, -1], [1, 2]]])[0])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.zeros((4, 5, 3)), [0, 1, 0, 1], "shape"),
        (np.zeros((4, 2)), [0, 1, 0, 1], "shape"),
        (np.zeros((4, 0, 2)), [0, 1, 0, 1], "not empty"),
        (np.zeros((4, 5, 2)), [0, 1], "one label"),
        (np.zeros((2, 5, 2)), [0, 3], "from 0 to 2"),
        (np.zeros((2, 5, 2)), [0, 0.5], "whole numbers"),
        ([np.zeros((2, 2)), [[0, 0], [0, np.nan]]], [0, 1], "Frame 1 of sequence 1"),
    ],
)
def test_bad_training_data_is_named(x, y, message):
    with pytest.raises(ValueError, match=message):
        COBRA(3, 2).fit(x, y)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"H": np.triu(np.ones((3, 3, 3)))}, "Hermitian"),
        ({"H": np.zeros((2, 3, 3))}, "H must have the shape"),
        ({"prior": [0.5, 0.4, 0.4]}, "sum to 1"),
        ({"b": [0, np.nan, 0]}, "b must be finite"),
        ({"g": 1.5}, "g must be"),
    ],
)
def test_bad_parameters_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        COBRA.from_parameters(**random_parameters(np.random.default_rng(4), 3, 2) | change)


def swapped_by_context(random, sequences):
    """The second value points at the label, or away from it after a negative first value."""
    y, x = random.integers(2, size=sequences), random.normal(size=(sequences, 10, 2))
    x[:, 1:, 1] += np.sign(x[:, :-1, 0]) * (2 * y[:, None] - 1)
    return x, y


def test_fit_learns_a_context_that_the_bayes_limit_cannot_see():
    random = np.random.default_rng(5)
    training, (x, y) = swapped_by_context(random, 200), swapped_by_context(random, 500)
    accuracy = {
        limit: (COBRA(2, 2, limit=limit).fit(*training).predict_proba(x).argmax(axis=1) == y).mean()
        for limit in ("full", "incoherent", "bayes")
    }
    assert min(accuracy["full"], accuracy["incoherent"]) > 0.9
    assert accuracy["bayes"] < 0.6


def test_the_same_seed_gives_the_same_fit():
    data = swapped_by_context(np.random.default_rng(6), 40)
    first, again, other = (COBRA(2, 2, steps=9, batch=8, seed=s).fit(*data) for s in (1, 1, 2))
    assert np.array_equal(first.theta, again.theta)
    assert not np.array_equal(first.theta, other.theta)


def test_a_feature_with_no_weight_is_still_refused_if_it_is_not_finite():
    H, W = np.zeros((3, 2, 2)), [[1.0, 0.0], [-1.0, 0.0]]
    belief = COBRA.from_parameters(H, W, b=[0, 0], prior=[0.5, 0.5], g=0.5, beta=0.0).start()
    with pytest.raises(ValueError, match="must be finite"):
        belief.update([1.0, np.nan])

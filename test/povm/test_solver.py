import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power

from qmind_ros.errors import QmindError
from qmind_ros.povm import solve_povm
from qmind_ros.povm.solver import POVM


def dagger(matrices):
    return matrices.conj().swapaxes(-1, -2)


def noise(rng, shape, is_complex):
    return rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)


def positive(rng, dimension, condition, is_complex=False):
    basis = np.linalg.qr(noise(rng, (dimension, dimension), is_complex))[0]
    return (basis * np.geomspace(1, 1 / condition, dimension)) @ dagger(basis)


def states(rng, classes, dimension, condition=100, is_complex=False):
    weights = 10 ** rng.uniform(-2, 0, classes)
    return np.array(
        [weight * positive(rng, dimension, condition, is_complex) for weight in weights]
    )


def logarithm(matrices):
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.log(values)[..., None, :]) @ dagger(vectors)


@st.composite
def problems(draw, worst_exponent):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    classes, dimension = draw(st.integers(1, 12)), draw(st.integers(1, 10))
    conditions = st.integers(0, worst_exponent).map(lambda exponent: 10.0**exponent)
    sigma = states(rng, classes, dimension, draw(conditions), draw(st.booleans()))
    return sigma, positive(rng, dimension, draw(conditions), draw(st.booleans()))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("is_complex", [False, True])
def test_commuting_inputs_give_bayes_rule_whatever_tau_is(rng, is_complex):
    joint = rng.dirichlet(np.ones(12)).reshape(3, 4)
    basis = np.linalg.qr(noise(rng, (4, 4), is_complex))[0]

    def rotated(diagonals):
        return (basis * diagonals[..., None, :]) @ dagger(basis)

    for tau in (None, rotated(rng.dirichlet(np.ones(4)))):
        operators = solve_povm(rotated(joint), tau)
        np.testing.assert_allclose(operators, rotated(joint / joint.sum(axis=0)), atol=1e-7)


@given(problems(worst_exponent=12))
def test_operators_are_hermitian_positive_and_complete(problem):
    operators = solve_povm(*problem)
    assert operators.dtype == np.result_type(*problem)
    np.testing.assert_array_equal(operators, dagger(operators))
    assert np.linalg.eigvalsh(operators).min() > -1e-12
    assert np.linalg.norm(operators.sum(axis=0) - np.eye(operators.shape[-1])) < 1e-6


@pytest.mark.parametrize("is_complex", [False, True])
def test_every_class_has_the_same_multiplier(rng, is_complex):
    sigma, tau = states(rng, 5, 6, 100, is_complex), positive(rng, 6, 10, is_complex)
    root = fractional_matrix_power(tau, 0.5)
    multipliers = logarithm(sigma) - logarithm(root @ solve_povm(sigma, tau) @ root)
    np.testing.assert_allclose(multipliers - multipliers[0], 0, atol=1e-8)


@given(problems(worst_exponent=4), st.integers(-100, 100))
def test_result_follows_a_change_of_basis_or_order_and_ignores_scale(problem, exponent):
    sigma, tau = problem
    basis = np.linalg.qr(noise(np.random.default_rng(0), tau.shape, True))[0]
    moved = solve_povm(
        10.0**exponent * basis @ sigma[::-1] @ dagger(basis), 7 * basis @ tau @ dagger(basis)
    )
    np.testing.assert_allclose(
        dagger(basis) @ moved[::-1] @ basis, solve_povm(sigma, tau), atol=1e-6
    )


@given(problems(worst_exponent=3), st.booleans())
def test_gradient_matches_finite_differences(problem, default_tau):
    sigma, tau = problem[0], None if default_tau else problem[1]
    rng = np.random.default_rng(0)
    by_operators = noise(rng, sigma.shape, True)
    change = sigma @ noise(rng, sigma.shape, np.iscomplexobj(sigma)) @ sigma
    change = 1e-5 * (change + dagger(change))

    def loss(at):
        return np.vdot(by_operators, POVM(at, tau, tolerance=1e-13).operators).real

    predicted = np.vdot(POVM(sigma, tau).gradient(by_operators), change).real
    measured = (loss(sigma + change) - loss(sigma - change)) / 2
    assert predicted == pytest.approx(measured, rel=1e-4, abs=1e-11)


def test_gradient_is_right_where_eigenvalues_coincide(rng):
    sigma = np.array([np.eye(3), np.eye(3)])
    by_first = positive(rng, 3, 10)
    gradient = POVM(sigma).gradient([by_first, np.zeros((3, 3))])
    np.testing.assert_allclose(gradient, [by_first / 4, -by_first / 4], atol=1e-12)


def test_a_loss_that_completeness_fixes_has_no_gradient(rng):
    povm = POVM(states(rng, 4, 5))
    np.testing.assert_allclose(povm.gradient([positive(rng, 5, 10)] * 4), 0, atol=1e-3)
    np.testing.assert_array_equal(povm.gradient(np.zeros((4, 5, 5))), 0)


def test_warm_start_reaches_the_same_operators_in_fewer_steps(rng):
    sigma, tau = states(rng, 6, 8, 1e4), positive(rng, 8, 100)
    nearby = sigma + 1e-6 * states(rng, 6, 8)
    cold, warm = POVM(nearby, tau), POVM(nearby, tau, start=POVM(sigma, tau))
    assert warm.steps < cold.steps
    np.testing.assert_allclose(warm.operators, cold.operators, atol=1e-6)


def test_an_unrelated_start_does_no_harm(rng):
    sigma = states(rng, 3, 4)
    start = POVM(states(rng, 5, 4, 1e8, True), positive(rng, 4, 1e6, True))
    operators = POVM(sigma, start=start).operators
    assert operators.dtype == np.float64
    np.testing.assert_allclose(operators, solve_povm(sigma), atol=1e-6)


def test_lists_and_float32_are_solved_in_float64_and_left_unchanged(rng):
    sigma = states(rng, 3, 4).astype(np.float32)
    sigma.flags.writeable = False
    assert solve_povm(sigma).dtype == np.float64
    np.testing.assert_array_equal(solve_povm(sigma), solve_povm(sigma.tolist()))


def test_a_solve_that_stops_short_is_an_error(rng):
    with pytest.raises(QmindError, match=r"did not converge.*after 1 steps"):
        POVM(states(rng, 4, 8, 1e6), positive(rng, 8, 1e6), max_steps=1)


GOOD = np.eye(2)


@pytest.mark.parametrize(
    ("sigma", "tau", "message"),
    [
        ([GOOD, np.diag([1, -1])], None, r"sigma\[1\] is not positive definite"),
        ([GOOD, np.outer([0.1, 0.7], [0.1, 0.7])], None, r"sigma\[1\] is not positive definite"),
        ([0 * GOOD], None, r"sigma\[0\] is not positive definite"),
        ([GOOD], np.diag([1, 0]), "tau is not positive definite"),
        ([[[2, 1], [0, 2]]], None, r"sigma\[0\] is not Hermitian"),
        ([GOOD], [[2, 1j], [1j, 2]], "tau is not Hermitian"),
        ([np.nan * GOOD], None, "sigma holds NaN"),
        (GOOD, None, r"shape \(K, d, d\)"),
        (np.ones((2, 2, 3)), None, r"shape \(K, d, d\)"),
        (np.ones((0, 2, 2)), None, r"shape \(K, d, d\)"),
        ([GOOD], np.eye(3), r"tau must have the shape \(2, 2\)"),
        ([GOOD, np.eye(3)], None, "rectangular array"),
        ("states", None, "rectangular array"),
    ],
)
def test_bad_input_is_refused_with_its_cause(sigma, tau, message):
    with pytest.raises(QmindError, match=message):
        solve_povm(sigma, tau)


def test_bad_options_are_refused():
    with pytest.raises(QmindError, match="tolerance"):
        POVM([GOOD], tolerance=0.1)
    with pytest.raises(QmindError, match="another dimension"):
        POVM([GOOD], start=POVM([np.eye(3)]))
    with pytest.raises(QmindError, match="operators' shape"):
        POVM([GOOD]).gradient(GOOD)


def test_the_solver_loads_no_torch():
    code = "import sys; from qmind_ros.povm import solve_povm; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

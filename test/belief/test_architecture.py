"""The additions to the filter: forgetting, the hidden layer, learned context and the readout."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.equations import plain_trace, random_parameters

from qmind_ros import COBRA
from qmind_ros.belief.architecture import LIMITS, Architecture
from qmind_ros.belief.filtering import Filters
from qmind_ros.belief.sequences import Batch, bounds_of, first_frames

seeds = st.integers(0, 2**32 - 1)
ARCHITECTURES = [
    *(Architecture(3, 4, 2, limit, hidden=5, forgets=True) for limit in LIMITS),
    Architecture(3, 4, 3, beta=2.0, forgets=True),
    Architecture(3, 4, 2, hidden=5),
    Architecture(3, 4, 2, forgets=True, readout_dimension=3),
    Architecture(2, 4, 2, hidden=5, forgets=True, readout_dimension=5),
]


def random_problem(seed, architecture, lengths):
    random, n = np.random.default_rng(seed), sum(lengths)
    labels = random.integers(-1, architecture.outcomes, size=n)
    weights = random.uniform(size=n) * (labels >= 0) / n
    batch = Batch(random.normal(size=(n, 4)), labels, weights, bounds_of(lengths))
    return 0.5 * random.normal(size=architecture.size), batch


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("lengths", [(6, 1, 4), (256, 257, 700)], ids=["short", "checkpointed"])
def test_each_block_of_the_gradient_matches_central_differences(architecture, lengths):
    theta, batch = random_problem(0, architecture, lengths)
    gradient = architecture.loss_and_gradient(theta, batch)[1]
    for name in architecture.shapes:
        step = np.zeros_like(theta)
        block = architecture.blocks(step)[name]
        block[:] = 1e-6 * np.random.default_rng(1).normal(size=block.shape)
        ahead, behind = (architecture.loss_and_gradient(theta + s, batch)[0] for s in (step, -step))
        assert gradient @ step == pytest.approx((ahead - behind) / 2, rel=2e-3, abs=1e-13), name


@given(seeds, st.sampled_from(ARCHITECTURES))
def test_training_and_filtering_compute_the_same_probabilities(seed, architecture):
    theta, batch = random_problem(seed, architecture, (6, 1, 4))
    running = Filters([architecture.member(theta)]).start()
    probs, _ = running.advance(batch.frames, first_frames(batch.bounds))
    loss = -batch.weights @ np.log(probs[np.arange(len(probs)), batch.labels])
    assert architecture.loss_and_gradient(theta, batch)[0] == pytest.approx(loss, abs=1e-12)
    np.testing.assert_allclose(probs.sum(axis=1), 1, atol=1e-6)


@given(seeds, st.floats(0, 1), st.floats(0, 1), st.sampled_from([0.0, 0.5]))
def test_forgetting_follows_its_equations(seed, leak, tempering, size):
    random = np.random.default_rng(seed)
    parameters, x = random_parameters(random, 3, 2, size), random.normal(size=(10, 2))
    member = COBRA.from_parameters(**parameters)._member()
    member = replace(member, dynamics=replace(member.dynamics, leak=leak, tempering=tempering))
    rhos = np.empty((10, 3, 3), complex)
    Filters([member]).start().advance(np.c_[x, np.ones(10)], np.zeros(10, bool), rhos)
    expected = plain_trace(x, **parameters, leak=leak, tempering=tempering)
    np.testing.assert_allclose(rhos, expected, rtol=0, atol=1e-12)
    assert np.linalg.eigvalsh(rhos).min() > -1e-12


def test_members_are_averaged():
    architecture = ARCHITECTURES[0]
    (first, batch), (second, _) = (random_problem(seed, architecture, (5, 3)) for seed in (0, 1))
    members = [architecture.member(first), architecture.member(second)]
    a, b, both = (
        np.column_stack(Filters(group).start().advance(batch.frames, first_frames(batch.bounds)))
        for group in (members[:1], members[1:], members)
    )
    np.testing.assert_allclose(both, (a + b) / 2, atol=1e-15)

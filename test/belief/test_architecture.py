"""The additions to the filter: forgetting, the hidden layer, learned context and the readout."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.equations import plain_trace, random_parameters

from qmind_ros import COBRA
from qmind_ros.belief.evidence import weigh
from qmind_ros.belief.filter import RunningFilter
from qmind_ros.belief.fit.architecture import Architecture
from qmind_ros.belief.parameters import LIMITS, join_members
from qmind_ros.belief.sequences import Batch, bounds_of, first_frames

seeds = st.integers(0, 2**32 - 1)
ARCHITECTURES = [
    *(Architecture(3, 4, 2, limit, hidden=5, forgets=True) for limit in LIMITS),
    Architecture(3, 4, 3, beta=2.0, forgets=True),
    Architecture(3, 4, 2, hidden=5),
    Architecture(3, 4, 2, forgets=True, readout_dimension=3),
    Architecture(2, 4, 2, hidden=5, forgets=True, readout_dimension=5),
]


def run(evidence, dynamics, batch):
    logits, context, _ = weigh(evidence, batch.frames)
    return RunningFilter(dynamics).advance(logits, context, first_frames(batch.bounds))


def random_problem(seed, architecture, lengths):
    random, n = np.random.default_rng(seed), sum(lengths)
    labels = random.integers(-1, architecture.hypotheses, size=n)
    weights = random.uniform(size=n) * (labels >= 0) / n
    batch = Batch(random.normal(size=(n, 4)), labels, weights, bounds_of(lengths))
    return 0.5 * random.normal(size=architecture.size), batch


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    ("lengths", "has_dropout"),
    [((6, 1, 4), False), ((6, 1, 4), True), ((256, 257, 700), False)],
    ids=["short", "dropout", "checkpointed"],
)
def test_each_block_of_the_gradient_matches_central_differences(architecture, lengths, has_dropout):
    theta, batch = random_problem(0, architecture, lengths)
    dropout = np.random.default_rng(2).integers(3, size=(sum(lengths), architecture.hidden))
    kept = dropout.astype(np.float32) if has_dropout else None
    gradient = architecture.loss_and_gradient(theta, batch, kept)[1]
    for name in architecture.shapes:
        step = np.zeros_like(theta)
        block = architecture.blocks(step)[name]
        block[:] = 1e-6 * np.random.default_rng(1).normal(size=block.shape)
        ahead, behind = (
            architecture.loss_and_gradient(theta + s, batch, kept)[0] for s in (step, -step)
        )
        assert gradient @ step == pytest.approx((ahead - behind) / 2, rel=2e-3, abs=1e-13), name


@given(seeds, st.sampled_from(ARCHITECTURES))
def test_training_and_filtering_compute_the_same_probabilities(seed, architecture):
    theta, batch = random_problem(seed, architecture, (6, 1, 4))
    probs, _ = run(*architecture.member(theta), batch)
    loss = -batch.weights @ np.log(probs[np.arange(len(probs)), batch.labels])
    assert architecture.loss_and_gradient(theta, batch)[0] == pytest.approx(loss, abs=1e-12)
    np.testing.assert_allclose(probs.sum(axis=1), 1, atol=1e-6)


@given(seeds, st.floats(0, 1), st.floats(0, 1), st.sampled_from([0.0, 0.5]))
def test_forgetting_follows_its_equations(seed, leak, tempering, size):
    random = np.random.default_rng(seed)
    parameters, x = random_parameters(random, 3, 2, size), random.normal(size=(10, 2))
    evidence, dynamics = COBRA.from_parameters(**parameters)._member()
    dynamics = replace(dynamics, leak=np.array([leak]), tempering=np.array([tempering]))
    logits, context, _ = weigh(evidence, np.c_[x, np.ones(10)])
    rhos = np.empty((10, 3, 3), complex)
    RunningFilter(dynamics).advance(logits, context, np.zeros(10, bool), rhos=rhos)
    expected = plain_trace(x, **parameters, leak=leak, tempering=tempering)
    np.testing.assert_allclose(rhos, expected, rtol=0, atol=1e-12)
    assert np.linalg.eigvalsh(rhos).min() > -1e-12


def test_members_are_averaged():
    architecture = ARCHITECTURES[0]
    (first, batch), (second, _) = (random_problem(seed, architecture, (5, 3)) for seed in (0, 1))
    members = [architecture.member(first), architecture.member(second)]
    a, b, both = (
        np.column_stack(run(*map(join_members, zip(*group, strict=True)), batch))
        for group in (members[:1], members[1:], members)
    )
    np.testing.assert_allclose(both, (a + b) / 2, atol=1e-15)


def forgetful_filter(random, d):
    architecture = Architecture(d, 4, 2, hidden=3, forgets=True)
    return architecture.member(random.normal(size=architecture.size)).dynamics


@given(seeds)
def test_a_masked_filter_is_the_filter_over_the_hypotheses_that_are_present(seed):
    random, fresh = np.random.default_rng(seed), first_frames(bounds_of([5, 4]))
    whole, kept = forgetful_filter(random, 5), np.sort(random.permutation(5)[:3])
    logits, context = random.normal(size=(1, 9, 5)), random.uniform(-1, 1, (1, 9, 2))
    present = np.tile(np.isin(np.arange(5), kept), (9, 1))
    part = replace(
        whole,
        generators=np.ascontiguousarray(whole.generators[:, :, kept][..., kept]),
        prior=whole.prior[:, kept] / whole.prior[0, kept].sum(),
        readout=np.empty((1, 0, 3, 3), complex),
    )
    expected = RunningFilter(part).advance(logits[..., kept].copy(), context, fresh)
    masked = RunningFilter(whole).advance(
        np.where(present, logits, np.nan), context, fresh, present
    )
    np.testing.assert_allclose(masked.probs[:, kept], expected.probs, atol=1e-12)
    np.testing.assert_allclose(masked.coherence, expected.coherence, atol=1e-12)
    assert not masked.probs[~present].any()


@given(seeds)
def test_rho_stays_a_density_matrix_while_hypotheses_come_and_go(seed):
    random, rhos = np.random.default_rng(seed), np.empty((30, 3, 3), complex)
    running, present = RunningFilter(forgetful_filter(random, 3)), random.random((30, 3)) < 0.5
    present[np.arange(30), random.integers(3, size=30)] = True
    frames = (
        5 * random.normal(size=(1, 30, 3)),
        random.uniform(-1, 1, (1, 30, 2)),
        np.zeros(30, bool),
    )
    probs, _ = running.advance(*frames, present, rhos)
    assert ((probs > 0) == present).all()
    np.testing.assert_allclose(probs.sum(axis=1), 1)
    assert np.linalg.eigvalsh(rhos).min() > -1e-12
    assert (running.advance(*frames).probs > 0).all()


def test_each_part_refuses_arrays_of_another_shape():
    evidence, dynamics = ARCHITECTURES[0].member(np.zeros(ARCHITECTURES[0].size))
    logits, context, _ = weigh(evidence, np.zeros((5, 4)))
    fresh, running = np.ones(5, bool), RunningFilter(dynamics)
    for call in (
        lambda: weigh(evidence, np.zeros((5, 3))),
        lambda: running.advance(logits[..., :2], context, fresh),
        lambda: running.advance(logits, context, fresh[:4]),
        lambda: running.advance(logits, context, fresh, np.zeros((5, 3), bool)),
    ):
        with pytest.raises(ValueError, match="must"):
            call()

"""The filter over targets, held to its plain equations and to central differences."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from qmind_ros.belief.fit.targets import from_vector, join_examples, loss_and_gradient, to_vector
from qmind_ros.belief.kernels import pairs
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.targets.filter import RunningTargets, encode, new_memories, weigh_targets
from qmind_ros.belief.targets.parameters import MOST_TARGETS
from qmind_ros.training.targets.behaviour import Setting
from qmind_ros.training.targets.built_in import learn_built_in, untrained
from qmind_ros.training.targets.reading import log_losses, trace_scenes
from qmind_ros.training.targets.simulation import simulate

seeds = st.integers(0, 10**6)


def strong_network(seed, limit="full"):
    network = untrained(np.random.default_rng(seed))
    network = replace(network, output_layer=4 * network.output_layer)
    changes = {"incoherent": {"coherence_seconds": 0.0}, "bayes": {"coupling": np.zeros((3, 3))}}
    return replace(network, **changes.get(limit, {}))


def restless_example(seed, frames=12, views=1):
    """In each frame some targets vanish, some appear and the rest change places."""
    random = np.random.default_rng(seed)
    example = simulate(random, ("moves", "points", "steers"), deeds=["reach"] * 4).cut(0, frames)
    counts, previous = random.integers(0, 6, frames), []
    for before, now in zip([0, *counts], counts, strict=False):
        previous += random.permutation([*range(before), *[-1] * now])[:now].tolist()
    scenes = example.scenes._replace(
        views=example.scenes.views + random.normal(0, 0.1, (frames, views, 15)),
        places=random.normal(size=(counts.sum(), 3)),
        bounds=np.append(0, counts.cumsum()),
        previous=np.array(previous, int),
    )
    return example._replace(
        scenes=scenes, labels=random.integers(counts + 1), weights=np.ones(frames)
    )


def plain_filter(network, scenes):
    given, _ = weigh_targets(network, scenes, encode(scenes, new_memories(1)))
    symmetric, skew = (network.coupling + sign * network.coupling.T for sign in (1, -1))
    for t, (first, end) in enumerate(zip(scenes.bounds, scenes.bounds[1:], strict=False)):
        n, previous = end - first, scenes.previous[first:end]
        context = np.zeros((n + 1, 3))
        if t == 0:
            rho = np.eye(n + 1) / (n + 1)
        else:
            stay, new = np.flatnonzero(previous >= 0), np.append(previous < 0, False)
            carried = np.zeros((n + 1, n + 1), complex)
            carried[np.ix_(stay, stay)] = rho[np.ix_(previous[stay], previous[stay])]
            carried[n, n] = np.delete(rho.diagonal(), previous[stay]).sum()
            rho = (1 - new.sum() / (n + 1)) * carried + np.diag(new) / (n + 1)
            context[stay] = given.context[scenes.bounds[t - 1] + previous[stay]]
        u = expm(-1j * context @ (symmetric + 1j * skew) @ context.T / (2 * max(n, 1)))
        m = u @ np.diag(np.exp(np.append(given.logits[first:end], 0) / 2)) @ u.conj().T
        rho = m @ rho @ m
        tempering = np.diag(rho.diagonal().real ** (-given.tempering[t] / 2))
        rho = tempering @ rho @ tempering
        rho /= rho.trace()
        rho = (1 - given.dephasing[t]) * rho + given.dephasing[t] * np.diag(rho.diagonal())
        yield rho


@given(seeds)
def test_it_follows_its_equations_while_targets_come_and_go(seed):
    network, scenes = strong_network(seed), restless_example(seed).scenes
    running = RunningTargets(network, views=1)
    trace, rhos = running.advance(scenes), list(plain_filter(network, scenes))
    assert np.allclose(
        trace.probs, np.concatenate([rho.diagonal().real for rho in rhos]), atol=1e-9
    )
    assert np.allclose(trace.coherence, [np.abs(rho).sum() - 1 for rho in rhos], atol=1e-9)
    assert np.allclose(running.rho, rhos[-1], atol=1e-9)
    assert np.linalg.eigvalsh(running.rho).min() > -1e-12


@pytest.mark.parametrize("limit", ["full", "incoherent", "bayes"])
@pytest.mark.parametrize("views", [1, 2])
def test_the_gradient_is_exact(limit, views):
    network, random = strong_network(1, limit), np.random.default_rng(2)
    batch = join_examples([restless_example(seed, views=views) for seed in (3, 4)])
    theta, (_, gradient) = to_vector(network), loss_and_gradient(network, batch, float)
    dynamics = np.eye(11, len(theta), len(theta) - 11)
    for direction in (*dynamics, *random.normal(0, 0.01, (4, len(theta)))):
        ahead, behind = (
            loss_and_gradient(from_vector(theta + step * direction, network), batch, float)[0]
            for step in (1e-6, -1e-6)
        )
        assert gradient @ direction == pytest.approx((ahead - behind) / 2e-6, rel=1e-4, abs=1e-6)


def test_only_the_full_filter_has_coherence_and_its_limits_differ():
    scenes = simulate(np.random.default_rng(5), ("moves",), deeds=["reach"]).scenes
    full, incoherent, bayes = (
        trace_scenes(strong_network(0, limit), scenes) for limit in ("full", "incoherent", "bayes")
    )
    assert full.coherence.max() > 1e-3
    assert not incoherent.coherence.any() and not bayes.coherence.any()
    assert not np.allclose(incoherent.probs, bayes.probs, atol=1e-6)


@given(seeds)
def test_frames_one_at_a_time_give_the_same_as_all_at_once(seed):
    network, scenes = strong_network(seed), restless_example(seed).scenes
    running = RunningTargets(network, views=1)
    frames = (scenes.cut(t, t + 1)._replace(fresh=np.array([t == 0])) for t in range(12))
    probs = np.concatenate([running.advance(frame).probs for frame in frames])
    assert np.allclose(probs, trace_scenes(network, scenes).probs, atol=1e-12)


def test_no_number_of_targets_needs_the_compiler():
    random = np.random.default_rng(0)
    for count in (1, 2, 7, MOST_TARGETS):
        setting = Setting(random.normal(size=(count, 3)), np.zeros(3), 10.0, 1.0, np.ones(3))
        trace = trace_scenes(strong_network(0), simulate(random, setting=setting).scenes)
        assert np.allclose(np.add.reduceat(trace.probs, trace.bounds[:-1]), 1)
    assert len(compiled(pairs.filter_targets, allocates=True).signatures) == 1


def test_scenes_that_do_not_fit_are_refused():
    network, scenes = strong_network(0), restless_example(0).scenes
    with pytest.raises(ValueError, match="shapes"):
        RunningTargets(network, views=2).advance(scenes)
    later = scenes.cut(int(scenes.counts.argmax()), 12)
    orphans = later._replace(fresh=np.zeros_like(later.fresh), previous=0 * later.previous)
    with pytest.raises(ValueError, match="do not follow"):
        RunningTargets(network, views=1).advance(orphans)


def test_the_script_for_the_built_in_network_learns():
    batch = join_examples([simulate(np.random.default_rng(seed)) for seed in range(100, 130)])
    before, after = (
        log_losses(
            trace_scenes(learn_built_in(episodes=60, steps=steps), batch.scenes), batch
        ).sum()
        for steps in (0, 40)
    )
    assert after < 0.85 * before

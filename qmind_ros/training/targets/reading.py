"""A recorded episode with targets: as an example to learn from, and as beliefs to judge."""

import itertools
from collections.abc import Sequence

import numpy as np

from qmind_ros.bags.recording import Episode
from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.fit.targets import Example
from qmind_ros.belief.guard import Guarded
from qmind_ros.belief.sequences import CHUNK_FRAMES
from qmind_ros.belief.targets.filter import RunningTargets, TargetTrace, calibrated
from qmind_ros.belief.targets.parameters import NONE, TargetNetwork
from qmind_ros.belief.targets.scenes import Scenes
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.shortlist import by_rank, shortlist
from qmind_ros.model.target_inference import SceneMaker
from qmind_ros.sensing.layout import Layout

_CHUNK_FRAMES = CHUNK_FRAMES // 8  # each target has its own features


def see(episode: Episode, layout: Layout) -> tuple[Scenes, Guarded]:
    return SceneMaker(layout).advance(episode.values, episode.targets)


def places_meant(episode: Episode, names: Sequence[str]) -> np.ndarray:
    """Each frame's label as a place among its targets and `none`; −1 where it has no label."""
    pairs = zip(episode.targets, episode.labels.tolist(), strict=True)
    return np.array(
        [-1 if code < 0 else (*each.ids, NONE).index(names[code]) for each, code in pairs]
    )


def trace_scenes(network: TargetNetwork, scenes: Scenes) -> TargetTrace:
    running, parts = RunningTargets(network, scenes.views.shape[1]), []
    for start in range(0, len(scenes.fresh), _CHUNK_FRAMES):
        own = slice(start, start + _CHUNK_FRAMES)
        parts.append(
            running.advance(scenes.cut(own.start, own.stop)._replace(fresh=scenes.fresh[own]))
        )
    probs, _, coherence = map(np.concatenate, zip(*parts, strict=True))
    trace = TargetTrace(probs, scenes.bounds + np.arange(len(scenes.bounds)), coherence)
    return calibrated(trace, network.power)


def log_losses(trace: TargetTrace, example: Example) -> np.ndarray:
    """Of each frame, times its weight."""
    return -example.weights * np.log(trace.probs[trace.bounds[:-1] + example.labels] + 1e-7)


def as_held_out(
    episode: Episode, names: Sequence[str], trace: TargetTrace, blocked: np.ndarray, bag: int = 0
) -> HeldOut:
    probs, bounds = trace.probs.tolist(), trace.bounds.tolist()
    beliefs = [probs[start:end] for start, end in itertools.pairwise(bounds)]
    estimates = [
        Estimate(0, "", 0, 0.0, belief, targets=targets)
        for belief, targets in zip(beliefs, episode.targets, strict=True)
    ]
    ranked = np.array([by_rank(belief, shortlist(belief)) for belief in beliefs])
    return HeldOut(episode.elapsed, ranked, episode.labels, bag, blocked, names, estimates)

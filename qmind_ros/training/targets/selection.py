"""Whether tuning on a user's episodes beats the built-in network, judged on held-out ones."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from qmind_ros.belief.fit.targets import Example, from_vector, to_vector
from qmind_ros.belief.targets.filter import TargetTrace, calibrated
from qmind_ros.belief.targets.parameters import TargetNetwork, built_in
from qmind_ros.errors import QmindError, suggest
from qmind_ros.training.folds import FOLDS
from qmind_ros.training.options import BUILT_IN, TARGET_VARIANTS, TrainOptions
from qmind_ros.training.targets.reading import log_losses, trace_scenes
from qmind_ros.training.targets.tuning import tune
from qmind_ros.training.workers import Stage, Workers

TUNING = Stage("Tuning the built-in model", 0.15, 0.85)
CHECKING = Stage("Checking it on held-out data", 0.85, 0.95)
POWERS = (0.4, 1.3)  # bags seldom show anyone idle, so they cannot vouch for much more confidence
LEAST_LEAD = 1.0  # standard errors


@dataclass(frozen=True)
class TargetSelection:
    network: TargetNetwork
    chosen: str
    reason: str
    unit: str  # that was held out
    held_out: list[TargetTrace]  # for each example, from a network that never saw its labels


def check_options(options: TrainOptions) -> None:
    if options.variant not in (None, *TARGET_VARIANTS):
        raise QmindError(
            f"A task with targets has no variant '{options.variant}'. "
            f"{suggest(options.variant or '', TARGET_VARIANTS)}"
        )
    if not options.forgetting:
        raise QmindError("A belief over targets always forgets. Leave out --no-forgetting.")


def starting_network(variant: str | None) -> TargetNetwork:
    network = built_in()
    if variant == "bayes":
        return replace(network, coupling=0 * network.coupling)
    return replace(network, coherence_seconds=0.0) if variant == "incoherent" else network


def select_network(
    examples: list[Example],
    runs: list[np.ndarray],
    bags: list[int],
    cues: tuple[str, ...],
    options: TrainOptions,
    workers: Workers,
) -> TargetSelection:
    """`runs` numbers each frame's unbroken run of one label, over all of the examples."""
    start = starting_network(options.variant)
    unit, folds = _folds(examples, runs, bags)
    count = 1 + max(int(each.max()) for each in folds)
    untuned = workers.compute(
        _trace,
        [([start], e, 0 * f) for e, f in zip(examples, folds, strict=True)],
        Stage(TUNING.name, 0.1, TUNING.start),
    )
    if count < 2 or options.variant == BUILT_IN:
        reason = "It was asked for." if count > 1 else "Tuning takes two labelled reaches or more."
        return TargetSelection(start, BUILT_IN, reason, unit, untuned)

    jobs, reaches = (
        [],
        len(
            np.unique(
                np.concatenate([r[e.weights > 0] for r, e in zip(runs, examples, strict=True)])
            )
        ),
    )
    for fold in range(count):
        masked = (
            e._replace(weights=e.weights * (f != fold))
            for e, f in zip(examples, folds, strict=True)
        )
        jobs.append(
            (
                start,
                [each for each in masked if each.weights.any()],
                reaches,
                cues,
                (options.seed, fold),
            )
        )
    members = workers.compute(tune, jobs, TUNING)
    born = workers.compute(
        _trace, [(members, *each) for each in zip(examples, folds, strict=True)], CHECKING
    )
    power = _fit_power(born, examples, reaches)
    tuned = [calibrated(trace, power) for trace in born]

    before, after, error = _compare(untuned, tuned, examples, runs)
    scores = f"held-out log loss {after:.3f} tuned, and {before:.3f} built in"
    if options.variant is None and before - after <= LEAST_LEAD * error:
        return TargetSelection(
            start, BUILT_IN, f"Tuning was no clear gain ({scores}).", unit, untuned
        )
    # The members left one start by short ways, so the mean of their weights is a network like them.
    network = from_vector(np.mean([to_vector(member) for member in members], axis=0), start)
    reason = f"It is the built-in model, tuned to these bags ({scores})."
    return TargetSelection(replace(network, power=power), network.kind, reason, unit, tuned)


def _folds(
    examples: list[Example], runs: list[np.ndarray], bags: list[int]
) -> tuple[str, list[np.ndarray]]:
    """Each frame's fold. Neighbours share a person and a scene, so they stay together."""
    labelled = [each.weights > 0 for each in examples]
    of_bag = [np.full(len(own), bag) for own, bag in zip(runs, bags, strict=True)]
    for unit, groups in (("bags", of_bag), ("episodes", runs)):
        known = np.unique(np.concatenate([g[own] for g, own in zip(groups, labelled, strict=True)]))
        count = min(len(known), FOLDS)
        if count > 1 or unit == "episodes":
            break
    places = [np.searchsorted(known, each).clip(max=len(known) - 1) for each in groups]
    return unit, [each * count // len(known) for each in places]


def _trace(
    members: list[TargetNetwork], example: Example, folds: np.ndarray, *_: object
) -> TargetTrace:
    """Each frame as the member of its fold reads it."""
    first, *others = np.unique(folds)
    trace = trace_scenes(members[first], example.scenes)
    for fold in others:
        own, rows = (
            trace_scenes(members[fold], example.scenes),
            (folds == fold).repeat(np.diff(trace.bounds)),
        )
        trace.probs[rows], trace.coherence[folds == fold] = (
            own.probs[rows],
            own.coherence[folds == fold],
        )
    return trace


def _fit_power(born: list[TargetTrace], examples: list[Example], runs: int) -> float:
    """The least log loss, held near one by as much as a few more episodes would weigh."""
    total = sum(each.weights.sum() for each in examples)

    def loss(power: float) -> float:
        pairs = zip(born, examples, strict=True)
        mean = (
            sum(log_losses(calibrated(trace, power), each).sum() for trace, each in pairs) / total
        )
        return mean + np.log(power) ** 2 / runs

    return float(minimize_scalar(loss, bounds=POWERS, method="bounded", options={"xatol": 0.01}).x)


def _compare(
    first: list[TargetTrace],
    second: list[TargetTrace],
    examples: list[Example],
    runs: list[np.ndarray],
) -> tuple[float, float, float]:
    """The two mean log losses, and the standard error of their difference."""
    run = np.concatenate(runs)
    weights = np.bincount(run, np.concatenate([each.weights for each in examples]))
    one, other = (
        np.bincount(run, np.concatenate([*map(log_losses, traces, examples)])) / weights.sum()
        for traces in (first, second)
    )
    residuals = one - other - (one - other).sum() * weights / weights.sum()
    count = np.count_nonzero(weights)
    return one.sum(), other.sum(), float(np.sqrt(residuals @ residuals * count / (count - 1)))

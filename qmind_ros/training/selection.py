"""Choosing a variant on held-out data, and then fitting it to all of the data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import cycle, product
from threading import Event

import numpy as np

from qmind_ros.belief.examples import familiarity_of, pool
from qmind_ros.belief.filter import Trace
from qmind_ros.belief.fit.limits import fit_guard
from qmind_ros.belief.inference import Beliefs, EvidenceCounter, calibrate
from qmind_ros.belief.parameters import Calibration, Ensemble, Examples, join_members
from qmind_ros.belief.sequences import first_frames
from qmind_ros.errors import QmindError, suggest
from qmind_ros.training.calibrating import fit_warm_up
from qmind_ros.training.comparison import Candidate, HeldOutScore, as_candidates, score_held_out
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.examples import choose_examples, fit_distance_scale, fit_pooling
from qmind_ros.training.features import FeatureSet, encode_dataset
from qmind_ros.training.fitting import Fit, Job, fit_member, groundwork, read_episodes
from qmind_ros.training.folds import Folds, make_folds
from qmind_ros.training.options import VARIANTS, TrainOptions, Variant
from qmind_ros.training.workers import Stage, Workers

MEMBERS = 4
CLEAR_LEAD = 2.0  # standard errors, for another variant to replace the full filter
HOPELESS_LEAD = 2.5  # standard errors, for a variant to be dropped after one fold
LEAST_LEAD = 0.01  # nats a frame: less than this is a tie, however steady

ROTATING_INTENTS = 24  # with more, rotation is so dear that it must earn its place
WITH_MANY_INTENTS = ("bayes", "raw-bayes", "full", "raw-full")  # `full` can learn g = 1 itself

GROUNDWORK = Stage("Learning the evidence", 0.1, 0.35)
FIRST_FOLD = Stage("Trying the variants", 0.35, 0.6)
MORE_GROUNDWORK = Stage("Comparing on held-out data", 0.6, 0.65)
OTHER_FOLDS = Stage(MORE_GROUNDWORK.name, 0.65, 0.8)
ALL_DATA = Stage("Learning from all the data", 0.8, 0.95)


@dataclass(frozen=True)
class Selection:
    ensemble: Ensemble
    chosen: str
    reason: str
    candidates: list[Candidate]
    held_out: Beliefs  # for every frame, from a filter that never saw its episode
    unit: str  # what was held out


@dataclass(frozen=True)
class Comparison:
    folds: Folds
    encoded: dict[bool, FeatureSet]  # with the encoder, and without
    fits: dict[str, list[Fit]]  # of each variant, fold by fold
    finalists: dict[str, HeldOutScore]
    candidates: list[Candidate]


def select(data: Dataset, costs: np.ndarray, options: TrainOptions, workers: Workers) -> Selection:
    names = variants_to_try(options)
    if len(data.intents) > ROTATING_INTENTS and options.variant is None:
        names = [*WITH_MANY_INTENTS]
    comparison = compare(data, costs, names, options, workers)
    folds = comparison.folds
    chosen, reason = _choose(comparison.finalists, folds, forced=options.variant is not None)
    variant, score = VARIANTS[chosen], comparison.finalists[chosen]

    features, everything = comparison.encoded[variant.encoder], np.arange(len(folds.of_episode))
    seeds = [(options.seed, len(folds) + member) for member in range(MEMBERS)]
    jobs = [Job(features, everything, variant, options.forgetting, seed) for seed in seeds]
    fits = workers.compute(fit_member, [*zip(jobs, cycle(comparison.fits[chosen]))], ALL_DATA)
    members = [fit.member for fit in fits]
    evidence = join_members([member.evidence for member in members])
    dynamics = join_members([member.dynamics for member in members])

    stored = choose_examples(features, folds, options.seed, workers)
    examples, calibration, held_out = _calibrate(data, folds, score.beliefs, *stored, options)
    guard = fit_guard(data.values, data.bounds, data.input_of_value, data.rate)
    ensemble = Ensemble(guard, features.encoder, evidence, dynamics, examples, calibration)
    return Selection(ensemble, chosen, reason, comparison.candidates, held_out, folds.unit)


def _calibrate(
    data: Dataset,
    folds: Folds,
    held_out: Trace,
    examples: Examples,
    distances: np.ndarray,
    options: TrainOptions,
) -> tuple[Examples, Calibration, Beliefs]:
    """Pool the filter's held-out beliefs with the examples, and match them to their accuracy."""
    # Success on the same people is no reason to be surer of new ones.
    calibration, weight = fit_pooling(held_out.probs, distances, data, folds.unit == "bags")
    pooled = pool(weight, held_out.probs, distances)
    counter = EvidenceCounter(data.rate, options.forgetting)
    stages = counter.advance(data.values, first_frames(data.bounds))
    calibration = fit_warm_up(calibration, pooled, stages, data)
    probs = calibrate(calibration, pooled, stages)
    scale = fit_distance_scale(probs, distances, data.labels)
    examples = replace(examples, weight=weight, distance_scale=scale)
    familiarity = familiarity_of(examples, probs, distances)
    return examples, calibration, Beliefs(probs, held_out.coherence, familiarity)


def compare(
    data: Dataset, costs: np.ndarray, names: list[str], options: TrainOptions, workers: Workers
) -> Comparison:
    """Try every variant on the first fold, and cross-validate those that it leaves in doubt."""
    folds = make_folds(data, np.random.default_rng(options.seed))
    kinds = {VARIANTS[name].encoder for name in names}
    encoded = {kind: encode_dataset(data, folds.data.bounds, kind) for kind in kinds}
    bases: dict[tuple[Variant, int], Fit] = {}
    fits: dict[str, list[Fit]] = {name: [] for name in names}
    traces: dict[str, list[Trace]] = {name: [] for name in names}

    def job(variant: Variant, fold: int) -> Job:
        others, seed = np.flatnonzero(folds.of_episode != fold), (options.seed, fold)
        return Job(encoded[variant.encoder], others, variant, options.forgetting, seed)

    def lay_groundwork(entries: Iterable[tuple[str, int]], stage: Stage) -> None:
        needed = dict.fromkeys((groundwork(VARIANTS[name]), fold) for name, fold in entries)
        new = [base for base in needed if base not in bases]
        results = workers.compute(fit_member, [(job(*base), None) for base in new], stage)
        bases.update(zip(new, results, strict=True))

    def validate(names: list[str], some_folds: range, stage: Stage) -> dict[str, HeldOutScore]:
        entries = [*product(names, some_folds)]
        jobs = [(job(VARIANTS[n], k), bases[groundwork(VARIANTS[n]), k]) for n, k in entries]
        results = workers.compute(_validate, jobs, stage)
        for (name, _), (fit, trace) in zip(entries, results, strict=True):
            fits[name].append(fit)
            traces[name].append(trace)
        return {name: score_held_out(folds, traces[name], costs) for name in names}

    # The first variant nearly always goes on, so its other folds keep the cores busy meanwhile.
    every = range(len(folds))
    lay_groundwork([*product(names[:1], every), *product(names, every[:1])], GROUNDWORK)
    first = validate(names, every[:1], FIRST_FOLD)
    finalists = _finalists(first, len(data.intents))
    lay_groundwork(product(finalists, every), MORE_GROUNDWORK)
    final = validate(finalists, every[1:], OTHER_FOLDS)
    return Comparison(folds, encoded, fits, final, as_candidates(first, final))


def variants_to_try(options: TrainOptions) -> list[str]:
    if options.variant is None:
        return [name for name, variant in VARIANTS.items() if variant.compared]
    if options.variant not in VARIANTS:
        raise QmindError(
            f"Unknown variant '{options.variant}'. {suggest(options.variant, VARIANTS)}"
        )
    return [options.variant]


def _validate(job: Job, earlier: Fit, stopped: Event | None = None) -> tuple[Fit, Trace]:
    fit = fit_member(job, earlier, stopped)
    held_out = np.setdiff1d(np.arange(len(job.data.bounds) - 1), job.episodes)
    return fit, read_episodes(fit.member, job.data, held_out)


def _finalists(scores: dict[str, HeldOutScore], intents: int) -> list[str]:
    """Those that are neither hopeless nor tied with an earlier one that goes on.

    The leader's kin are never hopeless, so that the report can compare the filter with its limits.
    """
    if intents > ROTATING_INTENTS:
        favourite = next(iter(scores.values()))
        return [n for n, s in scores.items() if s is favourite or _leads(s, favourite, CLEAR_LEAD)]
    leader, finalists = min(scores, key=lambda name: scores[name].loss), list[str]()
    for name in scores:
        is_kin = VARIANTS[name].encoder == VARIANTS[leader].encoder
        is_hopeless = not is_kin and _leads(scores[leader], scores[name], HOPELESS_LEAD)
        if not (is_hopeless or any(_ties(scores[name], scores[each]) for each in finalists)):
            finalists.append(name)
    return finalists


def _choose(scores: dict[str, HeldOutScore], folds: Folds, forced: bool) -> tuple[str, str]:
    best = min(scores, key=lambda name: scores[name].loss)
    if forced:
        return best, "It was asked for, so no other was tried."
    favourite = next(iter(scores))
    lead, error = scores[best].lead_over(scores[favourite])
    where = f"on held-out {folds.unit}"
    if best == favourite:
        return best, f"It had the lowest log loss {where}."
    margin = f"{lead:.3f} ± {error:.3f} nats a frame"
    if _leads(scores[best], scores[favourite], CLEAR_LEAD):
        return best, f"Its log loss {where} was clearly below that of '{favourite}', by {margin}."
    return favourite, f"No other was clearly better {where}: '{best}' led by only {margin}."


def _leads(leader: HeldOutScore, other: HeldOutScore, standard_errors: float) -> bool:
    lead, error = leader.lead_over(other)
    return lead > max(standard_errors * error, LEAST_LEAD)


def _ties(one: HeldOutScore, other: HeldOutScore) -> bool:
    lead, error = one.lead_over(other)
    return max(abs(lead), error) < LEAST_LEAD

"""Choosing a variant on held-out data, and then fitting it to all of the data."""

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
from qmind_ros.training.comparison import Candidate, HeldOutScore, as_candidate, score_held_out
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

GROUNDWORK = Stage("Learning the evidence", 0.1, 0.35)
FIRST_FOLD = Stage("Trying the variants", 0.35, 0.5)
OTHER_FOLDS = Stage("Comparing on held-out data", 0.5, 0.8)
ALL_DATA = Stage("Learning from all the data", 0.8, 0.97)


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
    if len(data.intents) > ROTATING_INTENTS:
        names.sort(key=lambda name: VARIANTS[name].limit != "bayes")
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

    examples, calibration, held_out = _calibrate(data, features, folds, score.beliefs, options)
    guard = fit_guard(data.values, data.bounds, data.input_of_value, data.rate)
    ensemble = Ensemble(guard, features.encoder, evidence, dynamics, examples, calibration)
    return Selection(ensemble, chosen, reason, comparison.candidates, held_out, folds.unit)


def _calibrate(
    data: Dataset, features: FeatureSet, folds: Folds, held_out: Trace, options: TrainOptions
) -> tuple[Examples, Calibration, Beliefs]:
    """Pool the filter's held-out beliefs with the examples, and match them to their accuracy."""
    examples, distances = choose_examples(features, folds, options.seed)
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
    """Cross-validate the variants, dropping hopeless ones after the first fold."""
    folds = make_folds(data, np.random.default_rng(options.seed))
    kinds = {VARIANTS[name].encoder for name in names}
    encoded = {kind: encode_dataset(data, folds.data.bounds, kind) for kind in kinds}
    fits: dict[str, list[Fit]] = {name: [] for name in names}
    traces: dict[str, list[Trace]] = {name: [] for name in names}

    def job(variant: Variant, fold: int) -> Job:
        others, seed = np.flatnonzero(folds.of_episode != fold), (options.seed, fold)
        return Job(encoded[variant.encoder], others, variant, options.forgetting, seed)

    bases = [*product(dict.fromkeys(groundwork(VARIANTS[n]) for n in names), range(len(folds)))]
    results = workers.compute(fit_member, [(job(*base), None) for base in bases], GROUNDWORK)
    earlier = dict(zip(bases, results, strict=True))

    def validate(names: list[str], some_folds: range, stage: Stage) -> dict[str, HeldOutScore]:
        entries = [*product(names, some_folds)]
        jobs = [(job(VARIANTS[n], k), earlier[groundwork(VARIANTS[n]), k]) for n, k in entries]
        results = workers.compute(_validate, jobs, stage)
        for (name, _), (fit, trace) in zip(entries, results, strict=True):
            fits[name].append(fit)
            traces[name].append(trace)
        return {name: score_held_out(folds, traces[name], costs) for name in names}

    first = validate(names, range(1), FIRST_FOLD)
    final = validate(_hopeful(first, len(data.intents)), range(1, len(folds)), OTHER_FOLDS)
    candidates = [as_candidate(n, final if n in final else first, n not in final) for n in names]
    return Comparison(folds, encoded, fits, final, candidates)


def variants_to_try(options: TrainOptions) -> list[str]:
    if options.seed < 0:
        raise QmindError(f"The seed must be 0 or more, not {options.seed}.")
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


def _hopeful(scores: dict[str, HeldOutScore], intents: int) -> list[str]:
    """The leader's kin go on, so that the report can compare the filter with its limits."""
    if intents > ROTATING_INTENTS:
        favourite = next(iter(scores.values()))
        return [n for n, s in scores.items() if s is favourite or _leads(s, favourite, CLEAR_LEAD)]
    leader = min(scores, key=lambda name: scores[name].loss)
    return [
        name
        for name, score in scores.items()
        if VARIANTS[name].encoder == VARIANTS[leader].encoder
        or not _leads(scores[leader], score, HOPELESS_LEAD)
    ]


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

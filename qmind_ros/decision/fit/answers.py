"""Learn how people answer, choosing the kind of model by cross-validation."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from qmind_ros.decision.answers import (
    LEAST_CHANCE,
    AnswerModel,
    Dialogue,
    HsmAnswers,
    TableAnswers,
    Transcript,
    option_offsets,
    previous_answer,
    stated_answers,
)
from qmind_ros.decision.policy import MOST_ANSWER_DIMENSIONS
from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.hsm.fitting import Counts, Likelihood
from qmind_ros.hsm.structure import smallest_structure

FOLDS = 4
# Order is modelled from this many dialogues of two answers or more, for this many options in all.
LEAST_ORDERED_DIALOGUES = 20
MOST_ORDERED_OPTIONS = 64
# HSM is fitted to this many answers of a dialogue, and only while parameters × cells is this small.
MOST_HSM_ANSWERS = 4
MOST_HSM_WORK = 100_000
# What the task says weighs as much as this many recorded answers.
PRIOR_ANSWERS = 4.0

_HSM_STARTS = 3

Fitter = Callable[[Sequence[Dialogue]], AnswerModel]


class Choice(NamedTuple):
    model: AnswerModel
    losses: dict[str, float]  # held-out nats an answer, for each kind that was tried


def choose_answers(spec: DecisionSpec, dialogues: Sequence[Dialogue], seed: int = 0) -> Choice:
    fitters = candidate_fitters(spec, dialogues, seed)
    if len(fitters) == 1:
        return Choice(fit_order_blind(spec, dialogues), {})
    shuffled = [dialogues[i] for i in np.random.default_rng(seed).permutation(len(dialogues))]
    losses = {name: _cross_validate(fit, shuffled) for name, fit in fitters.items()}
    return Choice(fitters[min(losses, key=losses.__getitem__)](dialogues), losses)


def candidate_fitters(
    spec: DecisionSpec, dialogues: Sequence[Dialogue], seed: int = 0
) -> dict[str, Fitter]:
    """The kinds of model that these dialogues can tell apart, simplest first."""
    fitters: dict[str, Fitter] = {"order-blind": partial(fit_order_blind, spec)}
    ordered = sum(len(dialogue.answers) > 1 for dialogue in dialogues)
    if ordered < LEAST_ORDERED_DIALOGUES or option_offsets(spec)[-1] > MOST_ORDERED_OPTIONS:
        return fitters
    fitters["previous-answer"] = partial(fit_previous_answer, spec)
    widest = max(len(question.options) for question in spec.questions)
    for rank in (1, 2):
        if len(spec.questions) > 1 and rank * widest <= MOST_ANSWER_DIMENSIONS:
            problem = _hsm_problem(spec, dialogues, rank)
            if problem.size * len(problem.counts) <= MOST_HSM_WORK:
                fitters[f"HSM of rank {rank}"] = partial(fit_hsm, spec, rank=rank, seed=seed)
    return fitters


def fit_order_blind(spec: DecisionSpec, dialogues: Sequence[Dialogue]) -> TableAnswers:
    """Counts by intent, drawn towards the task's meanings at the accuracy that people showed."""
    fits = [
        spec.questions[question].meant_by[option, intent]
        for intent, answers, _ in dialogues
        for question, option in answers
        if spec.questions[question].meant_by[:, intent].any()
    ]
    accuracy = (sum(fits) + PRIOR_ANSWERS * spec.asking.accuracy) / (len(fits) + PRIOR_ANSWERS)
    stated = stated_answers(replace(spec, asking=replace(spec.asking, accuracy=accuracy)))
    counts = _count(stated.offsets, dialogues, len(spec.intents), contexts=1)
    return _smoothed(stated.offsets, counts, stated.chances, PRIOR_ANSWERS)


def fit_previous_answer(spec: DecisionSpec, dialogues: Sequence[Dialogue]) -> TableAnswers:
    """Counts by intent and previous answer, drawn towards a shift that all intents share."""
    blind = fit_order_blind(spec, dialogues)
    offsets = blind.offsets
    counts = _count(offsets, dialogues, len(spec.intents), contexts=1 + offsets[-1])
    totals = _question_totals(offsets, counts)
    shared = np.repeat(blind.chances, len(counts), axis=0)
    # Proportional fitting of chance ∝ leaning[option, intent] · shift[previous answer, option].
    for axis in (2, 0) * 5:
        seen, expected = (each.sum(axis, keepdims=True) + 1 for each in (counts, totals * shared))
        shared *= seen / expected
        shared /= _question_totals(offsets, shared)

    def evidence(weight: float) -> float:
        """The Dirichlet-multinomial log-likelihood, which says how far intents differ."""
        cells = gammaln(counts + weight * shared) - gammaln(weight * shared)
        return float((cells + shared * (gammaln(weight) - gammaln(totals + weight))).sum())

    return _smoothed(offsets, counts, shared, max((1, 2, 4, 8, 16, 32, 64), key=evidence))


def fit_hsm(
    spec: DecisionSpec, dialogues: Sequence[Dialogue], rank: int, seed: int = 0
) -> HsmAnswers:
    fit = _hsm_problem(spec, dialogues, rank).fit(_HSM_STARTS, np.random.default_rng(seed), 25)
    return HsmAnswers(option_offsets(spec), fit.states, fit.projectors, fit.lapse)


def _count(
    offsets: np.ndarray, dialogues: Sequence[Dialogue], intents: int, contexts: int
) -> np.ndarray:
    counts = np.zeros((contexts, offsets[-1], intents))
    for intent, answers, _ in dialogues:
        for turn, (question, option) in enumerate(answers):
            context = previous_answer(offsets, answers[:turn]) if contexts > 1 else 0
            counts[context, offsets[question] + option, intent] += 1
    return counts


def _question_totals(offsets: np.ndarray, table: np.ndarray) -> np.ndarray:
    """In place of each option's entry, the sum over the options of its question."""
    return np.repeat(np.add.reduceat(table, offsets[:-1], axis=1), np.diff(offsets), axis=1)


def _smoothed(
    offsets: np.ndarray, counts: np.ndarray, prior: np.ndarray, weight: float
) -> TableAnswers:
    table = counts + weight * prior + LEAST_CHANCE
    return TableAnswers(offsets, table / _question_totals(offsets, table))


def _hsm_problem(spec: DecisionSpec, dialogues: Sequence[Dialogue], rank: int) -> Likelihood:
    """All questions share one space. The robot chose each question, so only answers are scored."""
    sizes = [len(question.options) for question in spec.questions]
    tallies: dict[tuple[Transcript, int, int], list[int]] = defaultdict(list)
    for intent, answers, _ in dialogues:
        for turn, (question, option) in enumerate(answers[:MOST_HSM_ANSWERS]):
            tallies[answers[:turn], question, intent].append(option)
    tables = [
        Counts((question,), np.bincount(options, minlength=sizes[question]), after, intent)
        for (after, question, intent), options in tallies.items()
    ]
    structure = smallest_structure(sizes, [range(len(sizes))], rank)
    return Likelihood(structure, tables, states=len(spec.intents), lapses=True)


def _cross_validate(fit: Fitter, dialogues: Sequence[Dialogue]) -> float:
    chances = []
    for fold in range(FOLDS):
        model = fit([each for index, each in enumerate(dialogues) if index % FOLDS != fold])
        following = cache(model.following)
        for intent, answers, _ in dialogues[fold::FOLDS]:
            for turn, (question, option) in enumerate(answers):
                chances.append(following(answers[:turn], question)[option, intent])
    return float(-np.log(chances).mean())

"""Learn how people answer, choosing the kind of model by cross-validation."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.answers import (
    AnswerModel,
    Dialogue,
    History,
    HsmAnswers,
    TableAnswers,
    option_offsets,
    previous_answer,
    stated_answers,
)
from qmind_ros.decision.hsm.fitting import Counts, Problem
from qmind_ros.decision.hsm.structure import smallest_structure
from qmind_ros.decision.policy import MOST_ANSWER_DIMENSIONS
from qmind_ros.decision.spec import DecisionSpec

FOLDS = 4
# Order is modelled from this many dialogues of two answers or more, for this many options in all.
LEAST_ORDERED_DIALOGUES = 20
MOST_ORDERED_OPTIONS = 64
# HSM is fitted to this many answers of a dialogue, and only while parameters × cells is this small.
MOST_HSM_ANSWERS = 4
MOST_HSM_WORK = 100_000
# A simpler model's guess weighs as much as this many recorded answers.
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
    return _updated(stated, dialogues, contexts=1)


def fit_previous_answer(spec: DecisionSpec, dialogues: Sequence[Dialogue]) -> TableAnswers:
    blind = fit_order_blind(spec, dialogues)
    return _updated(blind, dialogues, contexts=1 + blind.offsets[-1])


def fit_hsm(
    spec: DecisionSpec, dialogues: Sequence[Dialogue], rank: int, seed: int = 0
) -> HsmAnswers:
    fit = _hsm_problem(spec, dialogues, rank).fit(_HSM_STARTS, np.random.default_rng(seed), 25)
    return HsmAnswers(option_offsets(spec), fit.states, fit.projectors, fit.lapse)


def _updated(prior: TableAnswers, dialogues: Sequence[Dialogue], contexts: int) -> TableAnswers:
    offsets, counts = prior.offsets, np.repeat(PRIOR_ANSWERS * prior.chances, contexts, axis=0)
    for intent, answers, _ in dialogues:
        for turn, (question, option) in enumerate(answers):
            context = previous_answer(offsets, answers[:turn]) if contexts > 1 else 0
            counts[context, offsets[question] + option, intent] += 1
    blocks = np.split(counts, offsets[1:-1], axis=1)
    chances = [block / block.sum(axis=1, keepdims=True) for block in blocks]
    return TableAnswers(offsets, np.concatenate(chances, axis=1))


def _hsm_problem(spec: DecisionSpec, dialogues: Sequence[Dialogue], rank: int) -> Problem:
    """All questions share one space. The robot chose each question, so only answers are scored."""
    sizes = [len(question.options) for question in spec.questions]
    tallies: dict[tuple[History, int, int], list[int]] = defaultdict(list)
    for intent, answers, _ in dialogues:
        for turn, (question, option) in enumerate(answers[:MOST_HSM_ANSWERS]):
            tallies[answers[:turn], question, intent].append(option)
    tables = [
        Counts((question,), np.bincount(options, minlength=sizes[question]), after, intent)
        for (after, question, intent), options in tallies.items()
    ]
    structure = smallest_structure(sizes, [range(len(sizes))], rank)
    return Problem(structure, tables, states=len(spec.intents), lapses=True)


def _cross_validate(fit: Fitter, dialogues: Sequence[Dialogue]) -> float:
    chances = []
    for fold in range(FOLDS):
        model = fit([each for index, each in enumerate(dialogues) if index % FOLDS != fold])
        following = cache(model.following)
        for intent, answers, _ in dialogues[fold::FOLDS]:
            for turn, (question, option) in enumerate(answers):
                chances.append(following(answers[:turn], question)[option, intent])
    return float(-np.log(chances).mean())

"""Does cross-validation choose the right answer model? Simulated people of two kinds.

python -m benchmarks.deciding.answers [POPULATIONS]
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import softmax

from benchmarks.timing import print_table
from qmind_ros.decision.answers import (
    AnswerModel,
    Dialogue,
    HsmAnswers,
    TableAnswers,
    Transcript,
    draw_answer,
    option_offsets,
)
from qmind_ros.decision.fit.answers import candidate_fitters, choose_answers
from qmind_ros.decision.planning import Planner
from qmind_ros.decision.spec import Asking, DecisionSpec, QuestionSpec
from qmind_ros.hsm.structure import smallest_structure

DIALOGUES, INTENTS, QUESTIONS = 600, 3, 3
UNKNOWN = np.zeros((2, INTENTS), dtype=bool)
SPEC = DecisionSpec(
    intents=tuple(f"intent_{z}" for z in range(INTENTS)),
    actions=tuple(f"assume_{z}" for z in range(INTENTS)),
    costs=10 * (1 - np.eye(INTENTS)),
    questions=tuple(
        QuestionSpec(f"q{q}", "?", ("yes", "no"), UNKNOWN, 0.3) for q in range(QUESTIONS)
    ),
    asking=Asking(most_asks=QUESTIONS),
)
KINDS = ("order-blind", "previous-answer", "HSM")


def hsm_people(rng: np.random.Generator) -> AnswerModel:
    """Random states and questions in four dimensions, with one answer in twenty a lapse."""
    structure = smallest_structure([2] * QUESTIONS, [range(QUESTIONS)], scale=2)
    states = rng.normal(size=(INTENTS, 4)) + 1j * rng.normal(size=(INTENTS, 4))
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    projectors = structure.projectors(structure.unitaries(rng.normal(size=structure.angle_count)))
    return HsmAnswers(option_offsets(SPEC), states, projectors, 0.05)


def classical_people(rng: np.random.Generator) -> AnswerModel:
    """Each intent leans to an answer, and the previous answer shifts that, partly by intent."""
    shape = 1 + 2 * QUESTIONS, QUESTIONS, 2
    shifts = rng.normal(size=(*shape, 1)) + 0.5 * rng.normal(size=(*shape, INTENTS))
    shifts[0] = 0
    chances = softmax(rng.normal(size=(QUESTIONS, 2, INTENTS)) + shifts, axis=2)
    return TableAnswers(option_offsets(SPEC), chances.reshape(len(shifts), -1, INTENTS))


def talk(people: AnswerModel, rng: np.random.Generator) -> Iterator[Dialogue]:
    """Everyone is asked every question, in a random order."""
    for intent in rng.integers(INTENTS, size=DIALOGUES).tolist():
        history: Transcript = ()
        for question in rng.permutation(QUESTIONS).tolist():
            history += ((question, draw_answer(people, history, question, intent, rng.random())),)
        yield Dialogue(intent, history)


def mean_cost(model: AnswerModel, people: AnswerModel, beliefs: np.ndarray) -> float:
    """The exact expected cost of planning with `model`, when `people` answer."""
    planner = Planner(SPEC, model)

    def cost(believed: np.ndarray, true: np.ndarray, history: Transcript) -> float:
        believed = believed / believed.sum()
        risks, left = SPEC.regrets @ believed, QUESTIONS - len(history)
        question, regret = planner.best_question(believed, history, left) if left else (0, np.inf)
        if risks.min() <= regret:
            return float(SPEC.regrets[risks.argmin()] @ true)
        branches = zip(*(m.following(history, question) for m in (model, people)), strict=True)
        return float(SPEC.prices[question] @ true) + sum(
            cost(believed * expected, true * real, (*history, (question, option)))
            for option, (expected, real) in enumerate(branches)
        )

    return float(np.mean([cost(belief, belief, ()) for belief in beliefs]))


def measure(people: AnswerModel, rng: np.random.Generator) -> tuple[list[float], str]:
    """The costs of each kind of model, of the chosen one and of the truth; and the choice."""
    dialogues, beliefs = list(talk(people, rng)), rng.dirichlet([3] * INTENTS, size=60)
    chosen, losses = choose_answers(SPEC, dialogues)
    fitters, models = candidate_fitters(SPEC, dialogues), []
    for kind in KINDS:
        name = min((name for name in losses if name.startswith(kind)), key=losses.__getitem__)
        models.append(chosen if kind == chosen.name else fitters[name](dialogues))
    return [mean_cost(model, people, beliefs) for model in (*models, chosen, people)], chosen.name


def row(make: Callable[[np.random.Generator], AnswerModel], populations: int) -> list[str]:
    streams = map(np.random.default_rng, range(populations))
    results, choices = zip(*(measure(make(rng), rng) for rng in streams), strict=True)
    costs = np.array(results)
    excess = costs[:, 3] / costs[:, :3].min(axis=1) - 1
    return [
        *(f"{cost:.2f}" for cost in costs.mean(axis=0)),
        f"{excess.mean():+.1%}, {excess.max():+.1%}",
        ", ".join(f"{kind} ×{count}" for kind, count in Counter(choices).items()),
    ]


def main(populations: int = 8) -> None:
    header = ["People", *KINDS, "Chosen", "True model", "Chosen over best: mean, worst", "Choices"]
    people = {"HSM": hsm_people, "Classical": classical_people}
    print_table(header, ([name, *row(make, populations)] for name, make in people.items()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

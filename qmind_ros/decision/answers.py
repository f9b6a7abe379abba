"""Models of how a person with each intent answers the robot's questions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.hsm.sequences import Transcript

# No answer is impossible, or one slip of the tongue would leave no belief at all.
LEAST_CHANCE = 1e-6


class Dialogue(NamedTuple):
    """The answers that one person gave while they had one intent."""

    intent: int
    answers: Transcript
    group: int = 0


def option_offsets(spec: DecisionSpec) -> np.ndarray:
    """Where each question's options start, and the last ones end, in a list of all options."""
    return np.cumsum([0, *(len(question.options) for question in spec.questions)])


@dataclass(frozen=True, eq=False)
class TableAnswers:
    """Chances by intent alone (order-blind), or by intent and the previous answer."""

    offsets: np.ndarray
    chances: np.ndarray  # (1, or 1 + all options: the previous answer; all options; d)

    @property
    def name(self) -> str:
        return "order-blind" if len(self.chances) == 1 else "previous-answer"

    def following(self, transcript: Transcript, question: int) -> np.ndarray:
        """(options, d) P(answer | transcript, intent)."""
        context = previous_answer(self.offsets, transcript) if len(self.chances) > 1 else 0
        return self.chances[context, self.offsets[question] : self.offsets[question + 1]]


@dataclass(frozen=True, eq=False)
class HsmAnswers:
    """One state for each intent, and shared projectors.

    An answer y of n maps ρ to (1 − lapse)·P_y ρ P_y + (lapse / n)·ρ, whose trace is its chance.
    """

    offsets: np.ndarray
    states: np.ndarray  # (d, D) complex
    projectors: np.ndarray  # (all options, D, D) complex
    lapse: float
    name = "HSM"

    def following(self, transcript: Transcript, question: int) -> np.ndarray:
        """(options, d) P(answer | transcript, intent)."""
        rho = self.states[:, :, None] * self.states[:, None, :].conj()
        for asked, option in transcript:
            rho = self._outcomes(rho, asked)[option]
        traces = np.einsum("yzii->yz", self._outcomes(rho, question)).real
        return traces / traces.sum(axis=0)

    def _outcomes(self, rho: np.ndarray, question: int) -> np.ndarray:
        projectors = self.projectors[self.offsets[question] : self.offsets[question + 1], None]
        return (1 - self.lapse) * projectors @ rho @ projectors + self.lapse / len(projectors) * rho


AnswerModel = TableAnswers | HsmAnswers


def previous_answer(offsets: np.ndarray, transcript: Transcript) -> int:
    """0 before any answer, and after one, 1 + its place among all options."""
    return 1 + offsets[transcript[-1][0]] + transcript[-1][1] if transcript else 0


def stated_answers(spec: DecisionSpec) -> TableAnswers:
    """What the task file says: people give an answer that fits, `accuracy` of the time."""
    blocks = [np.empty((0, len(spec.intents)))]
    for question in spec.questions:
        fits = question.meant_by
        right = spec.asking.accuracy / fits.sum(axis=0).clip(min=1)
        wrong = (1 - spec.asking.accuracy) / (~fits).sum(axis=0).clip(min=1)
        chances = np.where(fits, right, wrong).clip(min=LEAST_CHANCE)
        blocks.append(chances / chances.sum(axis=0))
    return TableAnswers(option_offsets(spec), np.concatenate(blocks)[None])


def draw_answer(
    model: AnswerModel, transcript: Transcript, question: int, intent: int, luck: float
) -> int:
    """The option that a simulated person gives, where `luck` is uniform on [0, 1)."""
    return int(np.searchsorted(model.following(transcript, question)[:-1, intent].cumsum(), luck))

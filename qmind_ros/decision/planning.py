"""Act now, or ask, and if so which question.

V(h) = min{ min_a Σ_z C_az P(z|h),  min_q [c_q + Σ_y P(y|h,q) V(h,q,y)] }
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.answers import AnswerModel, Transcript
from qmind_ros.decision.spec import ASK, DecisionSpec

# A plan looks as many questions ahead as keeps it within this many dialogues, and at least one.
MOST_DIALOGUES = 600


class _Branch(NamedTuple):
    question: int
    chances: np.ndarray  # (transcripts, options, d)
    then: list["_Branch"]


class Planner:
    def __init__(
        self, spec: DecisionSpec, answers: AnswerModel, most_dialogues: int = MOST_DIALOGUES
    ) -> None:
        self._spec, self._answers, self._most_dialogues = spec, answers, most_dialogues
        self._branches_after = lru_cache(maxsize=64)(self._grow_from)

    def best_question(
        self, belief: np.ndarray, transcript: Transcript, asks_left: int
    ) -> tuple[int, float]:
        """The best question to ask next, and the expected regret of the plan that it begins."""
        plans = [
            (branch.question, float(self._asking(belief[None, None], branch)[0, 0] @ belief))
            for branch in self._branches_after(transcript, asks_left)
        ]
        return min(plans, key=lambda plan: plan[1])

    def regrets(self, beliefs: np.ndarray, asks_left: int) -> np.ndarray:
        """(N, d) what the best plan for each belief costs under each intent, beyond the least."""
        return self._best(beliefs[:, None], self._branches_after((), asks_left))[:, 0]

    def askable(self, transcript: Transcript) -> list[int]:
        """A listed question is answered once. "Which do you mean?" may be put again, to confirm."""
        answered = {question for question, _ in transcript}
        return [
            index
            for index, question in enumerate(self._spec.questions)
            if index not in answered or question.name == ASK
        ]

    def _grow_from(self, transcript: Transcript, asks_left: int) -> list[_Branch]:
        return self._grow([transcript], asks_left, self._most_dialogues, first=True)

    def _grow(
        self, transcripts: list[Transcript], asks_left: int, room: float, first: bool = False
    ) -> list[_Branch]:
        questions = self.askable(transcripts[0])
        width = sum(len(self._spec.questions[question].options) for question in questions)
        if asks_left <= 0 or (width > room and not first):
            return []
        branches = []
        for question in questions:
            chances = np.array([self._answers.following(h, question) for h in transcripts])
            longer = [(*h, (question, y)) for h in transcripts for y in range(chances.shape[1])]
            then = self._grow(longer, asks_left - 1, room / width)
            branches.append(_Branch(question, chances, then))
        return branches

    def _best(self, weights: np.ndarray, branches: list[_Branch]) -> np.ndarray:
        """(N, transcripts, d) regrets by intent, for beliefs that need not sum to one."""
        regrets = self._spec.regrets
        expected = weights.reshape(-1, weights.shape[-1]) @ regrets.T
        best = regrets[expected.argmin(axis=1)].reshape(weights.shape)
        for branch in branches:
            asking = self._asking(weights, branch)
            cheaper = np.einsum("nhz,nhz->nh", asking - best, weights) < 0
            best = np.where(cheaper[..., None], asking, best)
        return best

    def _asking(self, weights: np.ndarray, branch: _Branch) -> np.ndarray:
        answered = weights[:, :, None] * branch.chances
        then = self._best(answered.reshape(len(weights), -1, weights.shape[-1]), branch.then)
        after = np.einsum("nhyz,hyz->nhz", then.reshape(answered.shape), branch.chances)
        return self._spec.prices[branch.question] + after

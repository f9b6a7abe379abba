"""Keeping max_error for people whom no calibration covers, by conformal risk control on the job.

A check is one occasion on which the robot would have acted unasked, and whose truth came out. Its
score is the least doubt with which the robot would have been wrong, or infinity. With n scores, a
robot that acts unasked only below the k-th smallest errs on at most k / (n + 1) of new occasions.
"""

import math
import random
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.events import NONE_OF_THESE, Commitment, Outcome, Question
from qmind_ros.decision.reports import meaning
from qmind_ros.decision.spec import DecisionSpec

UNASKED_SHARE = 0.8  # of max_error is for commitments with no question
ANSWERED_SHARE = 0.5  # of max_error is the most doubt that answers may leave
AUDIT_SHARE = 0.1  # of a trusted robot's occasions bring a question all the same
ENOUGH_PEOPLE = 4  # for their record to speak for a stranger
_KEPT_RECORDS = 4  # times the checks that trust takes: for one person, and again for the site
_MOST_CHECKS = 20_000


@dataclass(eq=False, slots=True)
class Check:
    person: str
    episode: int
    limit: float  # on the doubt of a commitment with no question; at 0 the robot has to ask
    proposals: dict[tuple[str, str], Commitment] = field(default_factory=dict)  # the surest of each
    answers: dict[str, set[str]] = field(default_factory=dict)  # what the last to each one means
    score: float | None = None

    def allows(self, proposal: Commitment) -> bool:
        key = proposal.action, proposal.target
        if proposal.confidence >= self.proposals.get(key, proposal).confidence:
            self.proposals[key] = proposal
        return 1 - proposal.confidence < self.limit


class Trust:
    def __init__(self, spec: DecisionSpec) -> None:
        assert spec.max_error is not None
        self._spec, self._budget = spec, UNASKED_SHARE * spec.max_error
        self._needed = math.ceil(1 / self._budget - 1 - 1e-9)
        self._checks = deque[Check](maxlen=min(_KEPT_RECORDS**2 * self._needed, _MOST_CHECKS))
        self._recent = deque[Check](maxlen=64)
        self._random = random.Random(0)

    def begin(self, person: str, episode: int) -> Check:
        is_audit = self._random.random() < AUDIT_SHARE
        self._recent.append(Check(person, episode, 0.0 if is_audit else self.limit(person)))
        return self._recent[-1]

    def limit(self, person: str) -> float:
        """From the person's own record or, while that is short, from that of several people."""
        own = [check for check in self._checks if check.person == person]
        if len(own) >= self._needed:
            return self._quantile(own[-_KEPT_RECORDS * self._needed :])
        counts, pooled = Counter[str](), []
        for check in reversed(self._checks):
            counts[check.person] += 1
            pooled += [check] * (counts[check.person] <= self._needed)
        return self._quantile(pooled) if len(counts) >= ENOUGH_PEOPLE else 0.0

    def hear_answer(self, check: Check, question: Question) -> None:
        """Only where the robot had to ask: answers that doubt brought are no fair sample."""
        if check.limit:
            return
        names = meaning(question, self._spec)
        if names or question.answer in (NONE, NONE_OF_THESE):
            check.answers[question.name] = set(names)
            self._judge(check, set.intersection(*check.answers.values()))

    def hear_outcome(self, outcome: Outcome, commitment: Commitment | None) -> None:
        own = (check for check in reversed(self._recent) if check.person == outcome.person)
        episode = commitment.episode if commitment else outcome.episode
        if (check := next((c for c in own if episode in (0, c.episode)), None)) is None:
            return
        if outcome.intent:
            self._judge(check, {outcome.intent})
        elif commitment and not commitment.fallback:
            taken = commitment.action, commitment.target
            wrong = (p for key, p in check.proposals.items() if outcome.wrong or key != taken)
            self._record(check, wrong)

    def forget(self, person: str | None) -> None:
        for checks in (self._checks, self._recent):
            for check in [each for each in checks if person in (None, each.person)]:
                checks.remove(check)

    def _judge(self, check: Check, possible: set[str]) -> None:
        """Nothing is recorded while it is open whether a proposal was right."""
        proposals = check.proposals.values()
        verdicts = [{self._spec.regret(each, name) > 0 for name in possible} for each in proposals]
        if all(len(each) < 2 for each in verdicts):
            pairs = zip(proposals, verdicts, strict=True)
            self._record(check, (proposal for proposal, wrong in pairs if wrong != {False}))

    def _record(self, check: Check, wrong: Iterable[Commitment]) -> None:
        if check.score is None:
            self._checks.append(check)
        check.score = min((1 - each.confidence for each in wrong), default=math.inf)

    def _quantile(self, checks: list[Check]) -> float:
        scores = sorted(check.score or 0.0 for check in checks)
        rank = int(self._budget * (len(scores) + 1) + 1e-9)
        return scores[rank - 1] if rank else 0.0


def can_earn_trust(spec: DecisionSpec) -> bool:
    """Whether answers can tell apart all intents that call for different actions."""
    if not (spec.questions and spec.asking.most_asks):
        return False
    if spec.has_targets:
        return True
    answers, is_right = np.vstack([each.meant_by for each in spec.questions]), spec.regrets == 0
    return all(
        (answers[:, a] != answers[:, b]).any() or (is_right[:, a] & is_right[:, b]).any()
        for a, b in combinations(range(len(spec.intents)), 2)
    )

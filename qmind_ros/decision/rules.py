"""The rules that pick the robot's next move. They keep no state."""

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.answers import Transcript
from qmind_ros.decision.events import ASKING, COMMITTED, UNDECIDED, WATCHING
from qmind_ros.decision.planning import Planner
from qmind_ros.decision.policy import RISK_EDGES, Policy, last_call
from qmind_ros.decision.spec import DecisionSpec

# A commitment is retracted when another action stands to gain this many times what it may lose.
RETRACT_ODDS = 4.0
# An open question is cancelled when the risk of acting falls to this share of a question's price.
CANCEL_SHARE = 0.1
# With no questions, the intent is unclear while the risk is above this share of the stake.
UNCLEAR_SHARE = 0.2
# A belief that is not to be trusted is mixed with this much of an even one, so that answers win.
HEDGE = 0.3


class Round(NamedTuple):
    """The way to one commitment. An episode has one, and a stream has many in turn."""

    began: float = 0.0  # seconds into the episode
    talked_at: float = 0.0  # when the last question closed, or the round began
    asks: int = 0
    answers: Transcript = ()
    likelihood: np.ndarray | None = None  # P(answers | intent), up to a factor
    gave_up: bool = False
    seemed_novel: bool = False  # when a question was asked
    declined: bool = False  # the answer was "none of these"


class Prospect(NamedTuple):
    """What acting now would mean."""

    belief: np.ndarray  # after the person's answers
    act: int  # the one of least expected regret
    risk: float  # that regret


class Move(NamedTuple):
    state: str
    reason: str
    act: int | None = None  # commit to this
    fallback: bool = False
    question: int | None = None  # ask this
    retracts: bool = False


_WATCH = Move(WATCHING, "watching on is expected to cost less than deciding now")
_TOO_UNSURE = Move(WATCHING, "too unsure to commit within max_error")
_DECLINED = Move(UNDECIDED, "the person means none of the intents")
AWAIT_ANSWER = Move(ASKING, "waiting for the answer")
_GIVE_UP = Move(UNDECIDED, "too unsure at the deadline to commit")


class Rules:
    def __init__(self, spec: DecisionSpec, policy: Policy) -> None:
        self._spec, self._doubt_limit = spec, policy.doubt_limit
        self._planner = Planner(spec, policy.answers)
        self._wrong = (spec.regrets > 0).astype(float)
        self._stops = policy.stops.tolist()
        self._time_edges = (policy.snapshots.times[1:] - policy.pace.period / 2).tolist()
        self._risk_edges = (RISK_EDGES * spec.stake).tolist()
        self._last_call = last_call(spec) if spec.questions else -math.inf
        self._clear = float(spec.prices.min()) if spec.questions else UNCLEAR_SHARE * spec.stake

    def doubt(self, act: int, belief: np.ndarray) -> float:
        """The probability that `act` is not the cheapest under the true intent."""
        return max(float(self._wrong[act].dot(belief)), 0.0)

    def next_move(
        self, now: Prospect, so_far: Round, elapsed: float, is_asked: bool, has_answered: bool
    ) -> Move:
        """For someone with no commitment. An answer that has just come ends the watching."""
        if so_far.declined:
            return self.fallback(_DECLINED.reason) or _DECLINED
        if so_far.gave_up:
            return _GIVE_UP
        seconds = elapsed - so_far.began
        if seconds >= self._spec.deadline:
            return self._settle(now, "the deadline has come") or _GIVE_UP
        if is_asked:
            if now.risk <= CANCEL_SHARE * self._clear and self._is_allowed(now):
                return Move(COMMITTED, "the intent became clear before any answer", now.act)
            return AWAIT_ANSWER
        can_ask = self._can_ask(so_far, seconds)
        stops = self._stops[can_ask][bisect_right(self._time_edges, seconds)]
        if not (has_answered or stops[bisect_left(self._risk_edges, now.risk)]):
            return _WATCH
        if not (can_ask and self._planner.askable(so_far.answers)):
            return self._settle(now, _why_act(so_far)) or _TOO_UNSURE
        allowed = self._is_allowed(now)
        may_wait = self._spec.max_error is None and not stops[-1]
        if now.risk <= self._clear and (allowed or may_wait):
            return Move(COMMITTED, _why_act(so_far), now.act) if allowed else _TOO_UNSURE
        asks_left = self._spec.asking.most_asks - so_far.asks
        question, regret = self._planner.best_question(now.belief, so_far.answers, asks_left)
        if allowed and now.risk <= regret:
            return Move(COMMITTED, _why_act(so_far), now.act)
        return Move(ASKING, "a question is expected to cost least", question=question)

    def confirm(
        self, why: str, now: Prospect, so_far: Round, elapsed: float, is_asked: bool
    ) -> Move:
        """What to do in place of a commitment that needs the person's word."""
        seconds = elapsed - so_far.began
        if seconds >= self._spec.deadline:
            return self.fallback(why) or _GIVE_UP._replace(reason=f"at the deadline, {why}")
        if is_asked:
            return AWAIT_ANSWER
        if not (self._can_ask(so_far, seconds) and self._planner.askable(so_far.answers)):
            return (self.fallback(why) if so_far.asks else None) or Move(WATCHING, why)
        asks_left = self._spec.asking.most_asks - so_far.asks
        question, _ = self._planner.best_question(hedged(now.belief), so_far.answers, asks_left)
        return Move(ASKING, why, question=question)

    def fallback(self, reason: str) -> Move | None:
        if (action := self._spec.fallback) is None:
            return None
        reason = f"{reason}, so this is the fallback"
        return Move(COMMITTED, reason, self._spec.acts.index(action), fallback=True)

    def outweighs(self, now: Prospect, taken: int, as_fallback: bool) -> bool:
        """Whether the evidence is clearly for another act than the one that was taken."""
        # Short of being clear, the robot would retract its fallback only to take it again.
        if now.act == taken or (as_fallback and not self._is_clear(now)):
            return False
        saving = self._spec.regrets[taken] - self._spec.regrets[now.act]
        gain = np.maximum(saving, 0).dot(now.belief)
        return gain > RETRACT_ODDS * (gain - saving.dot(now.belief))

    def _can_ask(self, so_far: Round, seconds: float) -> bool:
        return so_far.asks < self._spec.asking.most_asks and seconds <= self._last_call

    def _settle(self, now: Prospect, why: str) -> Move | None:
        """Commit with no further question, if max_error or a fallback lets the robot."""
        if not self._is_clear(now) and (fallback := self.fallback("the intent stayed unclear")):
            return fallback
        return Move(COMMITTED, why, now.act) if self._is_allowed(now) else None

    def _is_allowed(self, now: Prospect) -> bool:
        return self.doubt(now.act, now.belief) < self._doubt_limit

    def _is_clear(self, now: Prospect) -> bool:
        return now.risk <= self._clear and self._is_allowed(now)


def hedged(belief: np.ndarray) -> np.ndarray:
    return (1 - HEDGE) * belief + HEDGE * belief.mean()


def _why_act(so_far: Round) -> str:
    if so_far.answers:
        return "after the answer, acting now is expected to cost least"
    if so_far.asks:
        return "no answer came, and acting now is expected to cost least"
    return "acting now is expected to cost least"

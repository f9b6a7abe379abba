"""One person's standing with the robot, and the rules that pick the robot's next move."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.answers import History
from qmind_ros.decision.events import ASKING, COMMITTED, UNDECIDED, WATCHING, Commitment, Decision
from qmind_ros.decision.planning import Planner
from qmind_ros.decision.policy import Policy
from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.decision.stopping import RISK_EDGES, last_call

# A commitment is retracted when another action stands to gain this many times what it may lose.
RETRACT_ODDS = 4.0
# An open question is cancelled when the risk of acting falls to this share of a question's price.
CANCEL_SHARE = 0.1
# With no questions, the intent is unclear while the risk is above this share of the stake.
UNCLEAR_SHARE = 0.2


@dataclass(slots=True)
class Standing:
    """Where the robot stands with one person in one episode."""

    episode: int
    elapsed: float = 0.0
    heard_ns: int = 0
    decision: Decision | None = None
    began: float = 0.0  # in a stream, when the present round of deciding did
    history: History = ()
    likelihood: np.ndarray | None = None  # P(history | intent), up to a factor
    asks: int = 0
    talked_at: float = 0.0  # when the last question closed, or the round began
    open_question: int | None = None
    quiet_until_ns: int = 0
    commitment: Commitment | None = None  # the one that stands
    act: int | None = None  # the index of its action
    opposed_since: float | None = None
    gave_up: bool = False

    def begin_round(self) -> None:
        self.began, self.history, self.likelihood = self.elapsed, (), None
        self.asks, self.gave_up, self.talked_at = 0, False, self.elapsed


class Move(NamedTuple):
    state: str
    reason: str
    act: int | None = None  # commit to this
    fallback: bool = False
    question: int | None = None  # ask this
    retract: bool = False


_WATCH = Move(WATCHING, "watching on is expected to cost less than deciding now")
_WATCH_FOR_PROMISE = Move(WATCHING, "too unsure to commit within max_error")
_WATCH_FOR_TURN = Move(WATCHING, "would ask, but someone else is being asked")
_WATCH_IN_COOLDOWN = Move(WATCHING, "would ask, but has only just asked")
_AWAIT_ANSWER = Move(ASKING, "waiting for the answer")
_HOLD = Move(COMMITTED, "the commitment stands")
_RETRACT = Move(WATCHING, "the evidence now clearly favours another action", retract=True)
_GIVE_UP = Move(UNDECIDED, "too unsure at the deadline to commit within max_error")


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
        self,
        standing: Standing,
        belief: np.ndarray,
        risks: list[float],
        floor_is_free: bool,
        now_ns: int,
    ) -> Move:
        """`risks` is the expected regret of each act under `belief`, which includes the answers."""
        risk = min(risks)
        act = risks.index(risk)
        if standing.act is not None:
            return self._reconsider(standing, belief, act, risk)
        if standing.gave_up:
            return _GIVE_UP
        seconds = standing.elapsed - standing.began
        if seconds >= self._spec.deadline:
            return self._settle(belief, act, risk, "the deadline has come") or _GIVE_UP
        if standing.open_question is not None:
            if risk <= CANCEL_SHARE * self._clear and self._is_allowed(act, belief):
                return Move(COMMITTED, "the intent became clear before any answer", act)
            return _AWAIT_ANSWER
        can_ask = standing.asks < self._spec.asking.most_asks and seconds <= self._last_call
        stops = self._stops[can_ask][bisect_right(self._time_edges, seconds)]
        if not stops[bisect_left(self._risk_edges, risk)]:
            return _WATCH
        if not (can_ask and self._planner.askable(standing.history)):
            return self._settle(belief, act, risk, _why_act(standing)) or _WATCH_FOR_PROMISE
        allowed = self._is_allowed(act, belief)
        if allowed and risk <= self._clear:
            return Move(COMMITTED, _why_act(standing), act)
        if not allowed and risk <= self._clear and not stops[-1]:
            return _WATCH_FOR_PROMISE
        if not floor_is_free:
            return _WATCH_FOR_TURN
        if now_ns < standing.quiet_until_ns:
            return _WATCH_IN_COOLDOWN
        return self._ask_or_act(standing, belief, act, risk if allowed else math.inf)

    def _ask_or_act(self, standing: Standing, belief: np.ndarray, act: int, risk: float) -> Move:
        asks_left = self._spec.asking.most_asks - standing.asks
        question, regret = self._planner.best_question(belief, standing.history, asks_left)
        if risk <= regret:
            return Move(COMMITTED, _why_act(standing), act)
        return Move(ASKING, "a question is expected to cost least", question=question)

    def _settle(self, belief: np.ndarray, act: int, risk: float, why: str) -> Move | None:
        """Commit with no further question, if the promise or a fallback lets the robot."""
        allowed, fallback = self._is_allowed(act, belief), self._spec.fallback
        if fallback is not None and not (allowed and risk <= self._clear):
            reason = "the intent stayed unclear, so this is the fallback"
            return Move(COMMITTED, reason, self._spec.acts.index(fallback), fallback=True)
        return Move(COMMITTED, why, act) if allowed else None

    def _reconsider(self, standing: Standing, belief: np.ndarray, act: int, risk: float) -> Move:
        if act == standing.act or not self._is_outweighed(standing, belief, act, risk):
            standing.opposed_since = None
            return _HOLD
        if standing.opposed_since is None:
            standing.opposed_since = standing.elapsed
        lasted = standing.elapsed - standing.opposed_since
        return _RETRACT if lasted >= self._spec.retract_after else _HOLD

    def _is_outweighed(self, standing: Standing, belief: np.ndarray, act: int, risk: float) -> bool:
        # Short of this, the robot would retract its fallback only to take it again.
        by_fallback = standing.commitment and standing.commitment.fallback
        if by_fallback and not (risk <= self._clear and self._is_allowed(act, belief)):
            return False
        saving = self._spec.regrets[standing.act] - self._spec.regrets[act]
        gain = np.maximum(saving, 0).dot(belief)
        return gain > RETRACT_ODDS * (gain - saving.dot(belief))

    def _is_allowed(self, act: int, belief: np.ndarray) -> bool:
        return self.doubt(act, belief) < self._doubt_limit


def _why_act(standing: Standing) -> str:
    if standing.history:
        return "after the answer, acting now is expected to cost least"
    if standing.asks:
        return "no answer came, and acting now is expected to cost least"
    return "acting now is expected to cost least"

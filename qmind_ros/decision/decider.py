"""Turn beliefs and answers into decisions, questions and commitments, for any number of people."""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.asking import Floor
from qmind_ros.decision.events import (
    CANCELLED,
    ENDED,
    STALE,
    TIMED_OUT,
    UNDECIDED,
    Answer,
    Commitment,
    Decision,
    Event,
    Question,
)
from qmind_ros.decision.policy import Policy
from qmind_ros.decision.rules import Move, Rules, Standing
from qmind_ros.decision.spec import DecisionSpec, with_costs
from qmind_ros.errors import QmindError

# Past this, the person who was heard from longest ago is forgotten.
MOST_PEOPLE = 1024

_ENDED = Move(ENDED, "the episode has ended")
_NO_INPUT = Move(STALE, "every input is missing")
_NO_CLOCK = Move(STALE, "the clock has not started: with use_sim_time, publish /clock")
_OLD = Move(STALE, "the belief is older than stale_after: check use_sim_time and the clocks")
_SILENT = "beliefs have stopped: the inputs are silent, or the belief node is down"
_CLOSED = "the decision node has stopped, or changed its model"


class Decider:
    """The policy at work. Only a fresh belief can bring a commitment, never an answer or a timer.

    `inputs` names the task's inputs, so that a frame that lacks them all is known to be stale.
    """

    def __init__(self, spec: DecisionSpec, policy: Policy, inputs: Collection[str] = ()) -> None:
        self._trained = spec, policy
        self._input_count = len(inputs) or math.inf
        self._stale_ns = round((spec.stale_after or max(1.0, 3 * policy.pace.period)) * 1e9)
        self._memory = policy.pace.typical if policy.pace.streams else math.inf
        self._people: dict[str, Standing] = {}
        self._floor = Floor()
        self._ticked_ns = 0
        self._adopt(spec, policy)

    @property
    def ignored(self) -> Counter[str]:
        """How many answers were ignored, by cause."""
        return self._floor.ignored

    def change_costs(self, text: str) -> list[str]:
        """Use the costs in `text` (see `with_costs`) over the task's. Returns any warnings."""
        trained_spec, trained_policy = self._trained
        spec = with_costs(trained_spec, text)
        policy = trained_policy if spec is trained_spec else trained_policy.for_costs(spec)
        self._adopt(spec, policy)
        if trained_policy.promised and not policy.promised:
            return ["max_error was calibrated for the task's costs. Train again to promise it."]
        return []

    def on_estimate(self, estimate: Estimate, now_ns: int) -> list[Event]:
        """The events that this belief brings. The last is always its Decision."""
        spec = self.spec
        belief = self._read(estimate)
        events = self._time_out(now_ns) if self._floor.question else []
        standing = self._people.get(estimate.person)
        if (
            standing is None
            or standing.episode != estimate.episode
            or standing.elapsed > estimate.elapsed  # a restarted belief node numbers anew
        ):
            standing = self._meet(estimate, now_ns, events)
        standing.elapsed, standing.heard_ns = estimate.elapsed, now_ns
        if estimate.elapsed - standing.talked_at > self._memory:
            self._forget_answers(standing)
        probabilities = estimate.probabilities
        if standing.likelihood is not None:
            belief = belief * standing.likelihood
            belief /= belief.sum()
            probabilities = belief.tolist()
        expected = self._weights.dot(belief).tolist()
        costs, risks = expected[: len(spec.actions)], expected[len(spec.actions) :]

        move = self._obstacle(estimate, now_ns) or self._rules.next_move(
            standing, belief, risks, self._floor.question is None, now_ns
        )
        if move.act is not None or move.question is not None or move.retract:
            events += self._carry_out(move, standing, estimate, belief, now_ns)
        elif move is _ENDED:
            events += self._part_from(estimate.person, now_ns)
        elif move.state is UNDECIDED:
            events += self._cancel(standing, now_ns)
            standing.gave_up = True

        asked = standing.open_question
        standing.decision = Decision(
            estimate.stamp_ns,
            estimate.person,
            estimate.episode,
            spec.actions[costs.index(min(costs))],
            spec.actions,
            costs,
            spec.intents,
            probabilities,
            move.state,
            move.reason,
            "" if standing.act is None else spec.acts[standing.act],
            "" if asked is None else spec.questions[asked].text,
        )
        events.append(standing.decision)
        return events

    def on_answer(self, answer: Answer, now_ns: int) -> list[Event]:
        """Take the answer as evidence, which counts from the person's next belief."""
        events = self._time_out(now_ns)
        if closed := self._floor.accept(answer, now_ns):
            standing = self._people[closed.person]
            question, option = standing.open_question, closed.options.index(closed.answer)
            assert question is not None
            likelihood = self.policy.answers.following(standing.history, question)[option]
            if standing.likelihood is not None:
                likelihood = likelihood * standing.likelihood
            standing.likelihood = likelihood / likelihood.max()
            standing.history += ((question, option),)
            events.append(self._after_closing(closed))
        return events

    def tick(self, now_ns: int) -> list[Event]:
        """Time out the open question, and say when someone's beliefs have stopped."""
        jumped_back = now_ns < self._ticked_ns - self._stale_ns
        self._ticked_ns = now_ns
        events = self._time_out(now_ns)
        for standing in self._people.values():
            if jumped_back:
                events += self._cancel(standing, now_ns)
                standing.quiet_until_ns, standing.heard_ns = 0, min(standing.heard_ns, now_ns)
            last = standing.decision
            if last and last.state != STALE and now_ns - standing.heard_ns > self._stale_ns:
                standing.decision = last._replace(state=STALE, reason=_SILENT, question="")
                events.append(standing.decision)
        return events

    def close(self, now_ns: int) -> list[Event]:
        """Withdraw every question and commitment, as no later decider will know of them."""
        events: list[Event] = []
        for person, standing in list(self._people.items()):
            events += self._part_from(person, now_ns)
            if held := standing.commitment:
                events.append(held._replace(stamp_ns=now_ns, retracted=True, reason=_CLOSED))
            if last := standing.decision:
                events.append(
                    last._replace(state=STALE, reason=_CLOSED, committed_action="", question="")
                )
        return events

    def _adopt(self, spec: DecisionSpec, policy: Policy) -> None:
        self.spec, self.policy, self._rules = spec, policy, Rules(spec, policy)
        self._weights = np.vstack([spec.costs, spec.regrets])

    def _read(self, estimate: Estimate) -> np.ndarray:
        probabilities, count = estimate.probabilities, len(self.spec.intents)
        if len(probabilities) != count or not 0.99 < sum(probabilities) < 1.01:
            raise QmindError(
                f"A belief must be {count} probabilities that sum to 1. "
                "Give the belief node and the decision node the same model."
            )
        return np.asarray(probabilities)

    def _obstacle(self, estimate: Estimate, now_ns: int) -> Move | None:
        """Why this belief may not move the robot, if it may not."""
        if estimate.episode_ended:
            return _ENDED
        if now_ns - estimate.stamp_ns > self._stale_ns:
            return _OLD
        if now_ns == 0 and estimate.stamp_ns > 0:
            return _NO_CLOCK
        if len(estimate.missing_inputs) >= self._input_count:
            return _NO_INPUT
        return None

    def _meet(self, estimate: Estimate, now_ns: int, events: list[Event]) -> Standing:
        events += self._part_from(estimate.person, now_ns)
        if len(self._people) >= MOST_PEOPLE:
            oldest = min(self._people, key=lambda person: self._people[person].heard_ns)
            events += self._part_from(oldest, now_ns)
        standing = self._people[estimate.person] = Standing(estimate.episode)
        return standing

    def _part_from(self, person: str, now_ns: int) -> list[Event]:
        if person not in self._people:
            return []
        events = self._cancel(self._people[person], now_ns)
        del self._people[person]
        return events

    def _forget_answers(self, standing: Standing) -> None:
        """In a stream, a round that has run its course must not bind the person's next intent."""
        is_spent = standing.asks >= max(self.spec.asking.most_asks, 1)
        is_over = standing.act is not None or standing.gave_up or is_spent
        if is_over and standing.open_question is None:
            standing.begin_round()

    def _carry_out(
        self, move: Move, standing: Standing, estimate: Estimate, belief: np.ndarray, now_ns: int
    ) -> list[Event]:
        spec = self.spec
        if move.question is not None:
            standing.open_question = move.question
            standing.asks += 1
            question, timeout = spec.questions[move.question], spec.asking.timeout
            return [self._floor.open(question, estimate.person, estimate.episode, timeout, now_ns)]
        act = standing.act if move.retract else move.act
        assert act is not None
        commitment = Commitment(
            estimate.stamp_ns,
            estimate.person,
            estimate.episode,
            estimate.elapsed,
            spec.acts[act],
            move.retract,
            standing.commitment.fallback if standing.commitment else move.fallback,
            spec.intents[belief.argmax()],
            1 - self._rules.doubt(act, belief),
            float((spec.regrets[act] + spec.least_costs).dot(belief)),
            move.reason,
        )
        standing.act, standing.opposed_since = move.act, None
        standing.commitment = None if move.retract else commitment
        if move.retract and self.policy.pace.streams:
            standing.begin_round()
        return [*self._cancel(standing, now_ns), commitment]

    def _time_out(self, now_ns: int) -> list[Event]:
        if not self._floor.is_overdue(now_ns):
            return []
        return [self._after_closing(self._floor.close(TIMED_OUT, now_ns))]

    def _cancel(self, standing: Standing, now_ns: int) -> list[Event]:
        if standing.open_question is None:
            return []
        return [self._after_closing(self._floor.close(CANCELLED, now_ns))]

    def _after_closing(self, closed: Question) -> Question:
        standing = self._people[closed.person]
        standing.open_question, standing.talked_at = None, standing.elapsed
        standing.quiet_until_ns = closed.stamp_ns + round(self.spec.asking.cooldown * 1e9)
        return closed

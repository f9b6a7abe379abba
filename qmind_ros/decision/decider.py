"""Turn beliefs, answers and outcomes into decisions, questions and commitments, for all people."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.asking import OpenQuestion
from qmind_ros.decision.events import (
    ANSWERED,
    CANCELLED,
    COMMITTED,
    CONFIRMED,
    ENDED,
    EPISODE_ENDED,
    INTERRUPTED,
    NONE_OF_THESE,
    RETRACTED,
    STALE,
    TIMED_OUT,
    UNDECIDED,
    UNFAMILIAR,
    WATCHING,
    WRONG,
    Answer,
    Commitment,
    Decision,
    Event,
    Outcome,
    Place,
)
from qmind_ros.decision.fit.stopping import for_costs
from qmind_ros.decision.ledger import Ledger
from qmind_ros.decision.person_state import PersonState
from qmind_ros.decision.policy import Policy
from qmind_ros.decision.rules import AWAIT_ANSWER, Move, Prospect, Rules, hedged
from qmind_ros.decision.spec import DecisionSpec, QuestionSpec, with_costs
from qmind_ros.decision.trust import ANSWERED_SHARE, Trust, can_earn_trust
from qmind_ros.errors import QmindError

# Past this, the person who was heard from longest ago is forgotten.
MOST_PEOPLE = 1024

_ENDED = Move(ENDED, "the episode has ended")
_NO_INPUT = Move(STALE, "every input is missing")
_NO_CLOCK = Move(STALE, "the clock has not started: with use_sim_time, publish /clock")
_OLD = Move(STALE, "the belief is older than stale_after: check use_sim_time and the clocks")
_SETTLING = Move(WATCHING, "waiting for the sensors to show that they work")
_NOT_WANTED = Move(WATCHING, "would ask, but no read_intent goal is open for this person")
_OTHERS_TURN = Move(WATCHING, "would ask, but someone else is being asked")
_IN_COOLDOWN = Move(WATCHING, "would ask, but has only just asked")
_HOLD = Move(COMMITTED, "the commitment stands")
_SERVED = Move(WATCHING, "this intent may have had its action already: waiting for another")
_TURNED = Move(WATCHING, "the evidence now clearly favours another action", retracts=True)
_NOVEL = "what the person does fits no intent"
_UNPROVEN = "max_error needs the person's word here"
_SILENT = "beliefs have stopped: the inputs are silent, or the belief node is down"
_BELIEF_NODE_GONE = "the belief node has stopped, or changed its model"
_CLOSED = "the decision node has stopped, or changed its model"


class Decider[State: PersonState]:
    """The policy at work. Only a fresh belief can bring a commitment, never an answer or a timer.

    `inputs` names the task's inputs, so that a frame that lacks them all is known to be stale.
    """

    _new_state: Any = PersonState

    def __init__(
        self,
        spec: DecisionSpec,
        policy: Policy,
        inputs: Collection[str] = (),
        episode_gap: float = math.inf,
        ledger: Ledger | None = None,
    ) -> None:
        self.ledger = ledger or Ledger(first_id=1)
        self.ignored_outcomes: Counter[str] = Counter()
        self._trained = spec, policy
        self._input_count = len(inputs) or math.inf
        self._stale_ns = round((spec.stale_after or max(1.0, 3 * policy.pace.period)) * 1e9)
        self._lost_ns = self._stale_ns + episode_gap * 1e9  # by then an end is overdue
        self._people: dict[str, State] = {}
        self._asking = OpenQuestion(spec.asking.synonyms)
        self._ticked_ns = 0
        self._adopt(spec, policy)

    @property
    def ignored(self) -> Counter[str]:
        """How many answers were ignored, by cause."""
        return self._asking.ignored

    def change_costs(self, text: str) -> list[str]:
        """Use the costs in `text` (see `with_costs`) over the task's. Returns any warnings."""
        trained_spec, trained_policy = self._trained
        spec = with_costs(trained_spec, text)
        is_changed = spec is not trained_spec
        if is_changed and spec.max_error is not None and not can_earn_trust(spec):
            raise QmindError(
                "max_error was calibrated for the task's costs, and the robot can ask nothing to "
                "keep it at others. Change them in the task, and train again."
            )
        self._adopt(spec, for_costs(trained_policy, spec) if is_changed else trained_policy)
        if is_changed and self._trust:
            return ["To keep max_error at these costs, the robot asks until it has earned trust."]
        return []

    def forget(self, person: str | None) -> None:
        """Drop the trust that was earned with one person, or with None with everyone."""
        if self._trust:
            self._trust.forget(person)

    def on_estimate(self, estimate: Estimate, now_ns: int, may_ask: bool = True) -> list[Event]:
        """The events that this belief brings. The last is always its Decision."""
        spec, person, intents = self.spec, estimate.person, self._intents(estimate)
        _check_probabilities(estimate.probabilities, len(intents))
        state, events = self._meet(estimate, now_ns)
        events += self._notice(state, now_ns)
        obstacle = self._obstacle(estimate, now_ns)
        has_answered = not (obstacle or estimate.settling) and self._has_answered(person)
        events += self._take_answer(state, now_ns) if has_answered else self._time_out(now_ns)
        probabilities, belief = self._believe(state)
        expected = self._weights.dot(belief).tolist()
        costs, risks = expected[: len(spec.actions)], expected[len(spec.actions) :]
        now = Prospect(belief, risks.index(min(risks)), min(risks))

        if obstacle:
            move = self._despite(obstacle, state)
        elif state.taken:
            move = self._reconsider(state, state.taken, now)
        else:
            move = self._choose(state, now, has_answered, may_ask, now_ns)
        events += self._carry_out(move, state, belief, now_ns)

        commitment, question = self.ledger.standing.get(person), self._asking.question
        decision = Decision(
            estimate.stamp_ns,
            person,
            estimate.episode,
            spec.actions[costs.index(min(costs))],
            spec.actions,
            costs,
            intents,
            probabilities,
            move.state,
            move.reason,
            commitment.action if commitment else "",
            question.text if question and question.person == person else "",
        )
        state.decision = self._tell(decision)
        return [*events, state.decision]

    def on_answer(self, answer: Answer, now_ns: int) -> list[Event]:
        """An answer is accepted with the person's next belief, and lapses if none comes."""
        events = self._time_out(now_ns)
        not_understood = self._asking.hear(answer, now_ns)
        return [*events, not_understood] if not_understood else events

    def on_outcome(self, outcome: Outcome, now_ns: int) -> list[Event]:
        """Close the commitment that the robot reports on. Count a report that fits none."""
        spec, commitment = self.spec, self.ledger.latest(outcome.person, outcome.episode)
        if outcome.intent and spec.column_of(outcome.intent) is None:
            self.ignored_outcomes["their intent is not in the task"] += 1
            return []
        if self._trust:
            self._trust.hear_outcome(outcome, commitment)
        if commitment is None or commitment.action not in spec.acts:
            self.ignored_outcomes["that person and episode have no commitment"] += 1
        else:
            wrong = outcome.wrong or spec.regret(commitment, outcome.intent) > 0
            return self.ledger.report(commitment, WRONG if wrong else CONFIRMED, now_ns)
        return []

    def tick(self, now_ns: int) -> list[Event]:
        """Time out the open question, and say when someone's beliefs have stopped."""
        jumped_back = now_ns < self._ticked_ns - self._stale_ns
        self._ticked_ns = now_ns
        events = self._time_out(now_ns)
        for person, state in list(self._people.items()):
            if jumped_back:
                events += self._close_question(person, CANCELLED, now_ns)
                state.quiet_until_ns, state.heard_ns = 0, min(state.heard_ns, now_ns)
            last, silence_ns = state.decision, now_ns - state.heard_ns
            if silence_ns > self._lost_ns and state.heard_ns:
                events += self._interrupt(person, _SILENT, now_ns)
            elif silence_ns > self._stale_ns and last and last.state != STALE:
                state.decision = last._replace(state=STALE, reason=_SILENT, question="")
                events.append(state.decision)
        return events

    def lose_beliefs(self, now_ns: int) -> list[Event]:
        """Withdraw every question and commitment, as the belief node has died."""
        return self.close(now_ns, _BELIEF_NODE_GONE)

    def close(self, now_ns: int, reason: str = _CLOSED) -> list[Event]:
        """Withdraw every question and commitment, as no later decider will know of them."""
        people = list(self._people)
        return [event for person in people for event in self._interrupt(person, reason, now_ns)]

    def _adopt(self, spec: DecisionSpec, policy: Policy) -> None:
        self.spec, self.policy, self._rules = spec, policy, Rules(spec, policy)
        self._weights = np.vstack([spec.costs, spec.regrets])
        is_uncalibrated = spec.max_error is not None and not policy.controls_risk
        self._trust = Trust(spec) if is_uncalibrated and can_earn_trust(spec) else None
        for state in self._people.values():
            state.check = None

    def _intents(self, estimate: Estimate) -> tuple[str, ...]:
        return self.spec.intents

    def _notice(self, state: State, now_ns: int) -> list[Event]:
        """What follows from a belief even if it may not move the robot."""
        return []

    def _believe(self, state: State) -> tuple[Sequence[float], np.ndarray]:
        """The belief after the person's answers: as it is published, and as the rules take it."""
        probabilities = state.estimate.probabilities
        belief = np.asarray(probabilities)
        if (likelihood := state.round.likelihood) is None:
            return probabilities, belief
        if self._trust or state.round.seemed_novel:
            belief = hedged(belief)
        belief = belief * likelihood / belief.dot(likelihood)
        return belief.tolist(), belief

    def _tell(self, decision: Decision) -> Decision:
        """A decision as it is published."""
        return decision

    def _meet(self, estimate: Estimate, now_ns: int) -> tuple[State, list[Event]]:
        """The state of this person in this episode, after any other of theirs has been ended."""
        state, events = self._people.get(estimate.person), []
        if state and not state.goes_on_with(estimate):
            state, events = None, self._part_from(estimate.person, EPISODE_ENDED, "", now_ns)
        if state is None:
            if len(self._people) >= MOST_PEOPLE:
                oldest = min(self._people, key=lambda person: self._people[person].heard_ns)
                events += self._part_from(oldest, INTERRUPTED, _SILENT, now_ns)
            late = estimate.elapsed * 1e9 > self._stale_ns
            state = self._people[estimate.person] = self._new_state(estimate, joined_late=late)
        state.take(estimate, now_ns)
        if self._has_run_its_course(state):
            state.begin_round()
        return state, events

    def _has_run_its_course(self, state: State) -> bool:
        """In a stream, old answers must not bind the person's next intent."""
        so_far, estimate = state.round, state.estimate
        is_spent = so_far.asks >= max(self.spec.asking.most_asks, 1)
        return (
            self.policy.pace.streams
            and estimate.elapsed - so_far.talked_at > self.policy.pace.typical
            and (state.taken is not None or so_far.gave_up or is_spent)
            and not self._asking.is_for(estimate.person)
        )

    def _obstacle(self, estimate: Estimate, now_ns: int) -> Move | None:
        """Why this belief may not move the robot, if it may not."""
        if estimate.episode_ended:
            return _ENDED
        if now_ns - estimate.stamp_ns > self._stale_ns:
            return _OLD
        if now_ns == 0 and estimate.stamp_ns > 0:
            return _NO_CLOCK
        if estimate.unfamiliar:
            return Move(UNFAMILIAR, f"unlike training: {'; '.join(estimate.input_faults)}")
        if len(estimate.missing_inputs) >= self._input_count:
            return _NO_INPUT
        return None

    def _despite(self, obstacle: Move, state: State) -> Move:
        """The fallback is for when the robot cannot tell, so unfamiliar input still brings it."""
        is_due = state.estimate.elapsed - state.round.began >= self.spec.deadline
        if obstacle.state == UNFAMILIAR and is_due and not (state.taken or state.joined_late):
            return self._rules.fallback("the input is unfamiliar at the deadline") or obstacle
        return obstacle

    def _choose(
        self, state: State, now: Prospect, has_answered: bool, may_ask: bool, now_ns: int
    ) -> Move:
        estimate = state.estimate
        is_asked = self._asking.is_for(estimate.person)
        move = self._rules.next_move(now, state.round, estimate.elapsed, is_asked, has_answered)
        if estimate.settling and move.state != WATCHING:
            return AWAIT_ANSWER if is_asked else _SETTLING
        if state.joined_late and not estimate.settling:
            state.joined_late = False
            if move.act is not None:
                state.taken = move
                return _SERVED
        if why := self._objection(state, move, now):
            move = self._rules.confirm(why, now, state.round, estimate.elapsed, is_asked)
        if (is_asked or move.question is not None) and move.act is None and not may_ask:
            return _NOT_WANTED
        if move.question is not None and self._asking.question:
            return _OTHERS_TURN
        if move.question is not None and now_ns < state.quiet_until_ns:
            return _IN_COOLDOWN
        return move

    def _objection(self, state: State, move: Move, now: Prospect) -> str:
        """Why this move needs the person's word first; empty if it does not."""
        estimate, so_far, trust = state.estimate, state.round, self._trust
        if trust and not state.check and (move.act is not None or move.question is not None):
            state.check = trust.begin(estimate.person, estimate.episode)
        if move.act is None or move.fallback:
            return ""
        if so_far.answers:
            most_doubt = ANSWERED_SHARE * (self.spec.max_error or math.inf)
            return "" if self._rules.doubt(move.act, now.belief) < most_doubt else _UNPROVEN
        if state.seems_novel or (so_far.seemed_novel and self._asking.is_for(estimate.person)):
            return _NOVEL
        if not state.check:
            return ""
        is_proven = not so_far.asks and state.check.allows(
            self._commitment(state, move, now.belief)
        )
        return "" if is_proven else _UNPROVEN

    def _reconsider(self, state: State, taken: Move, now: Prospect) -> Move:
        assert taken.act is not None
        elapsed = state.estimate.elapsed
        is_outweighed = self._rules.outweighs(now, taken.act, taken.fallback)
        if is_outweighed and taken.fallback:  # it would only be taken again
            instead = Move(COMMITTED, "", now.act)
            is_outweighed = not (state.round.declined or self._objection(state, instead, now))
        if not is_outweighed:
            state.opposed_since = None
        else:
            state.opposed_since = elapsed if state.opposed_since is None else state.opposed_since
            if elapsed - state.opposed_since >= self.spec.retract_after:
                return _TURNED
        return _HOLD if state.estimate.person in self.ledger.standing else _SERVED

    def _carry_out(self, move: Move, state: State, belief: np.ndarray, now_ns: int) -> list[Event]:
        estimate, person = state.estimate, state.estimate.person
        if move.question is not None:
            so_far, question = state.round, self.spec.questions[move.question]
            seemed_novel = so_far.seemed_novel or state.seems_novel
            state.round = so_far._replace(asks=so_far.asks + 1, seemed_novel=seemed_novel)
            if seemed_novel and NONE_OF_THESE not in question.options:
                question = replace(question, options=(*question.options, NONE_OF_THESE))
            return [self._ask(state, question, belief, now_ns)]
        if move.act is not None:
            state.taken, commitment = move, self._commitment(state, move, belief)
            cancelled = self._close_question(person, CANCELLED, now_ns)
            return cancelled + self.ledger.commit(commitment, now_ns)
        if move.retracts:
            return self._retract(state, move.reason, belief, now_ns)
        if move is _ENDED:
            how = INTERRUPTED if estimate.interrupted else EPISODE_ENDED
            return self._part_from(person, how, _BELIEF_NODE_GONE, now_ns)
        if move.state == UNDECIDED:
            state.round = state.round._replace(gave_up=True)
        if move is _NOT_WANTED or move.state in (UNDECIDED, UNFAMILIAR):
            return self._close_question(person, CANCELLED, now_ns)
        return []

    def _ask(
        self,
        state: State,
        question: QuestionSpec,
        belief: np.ndarray,
        now_ns: int,
        places: Sequence[Place] = (),
    ) -> Event:
        estimate, timeout = state.estimate, self.spec.asking.timeout
        return self._asking.open(
            question, estimate.person, estimate.episode, timeout, now_ns, places
        )

    def _commitment(self, state: State, move: Move, belief: np.ndarray) -> Commitment:
        spec, estimate, act = self.spec, state.estimate, move.act
        assert act is not None
        return Commitment(
            estimate.stamp_ns,
            estimate.person,
            estimate.episode,
            estimate.elapsed,
            spec.acts[act],
            fallback=move.fallback,
            intent=spec.intents[belief.argmax()],
            confidence=1 - self._rules.doubt(act, belief),
            expected_cost=float((spec.regrets[act] + spec.least_costs).dot(belief)),
            reason=move.reason,
        )

    def _retract(self, state: State, why: str, belief: np.ndarray, now_ns: int) -> list[Event]:
        taken, state.taken, state.opposed_since = state.taken, None, None
        standing = self.ledger.standing.get(state.estimate.person)
        if self.policy.pace.streams or not standing:
            state.begin_round()
        if not (standing and taken):
            return []
        last_word = self._commitment(state, taken._replace(reason=why), belief)
        return self.ledger.end(last_word._replace(id=standing.id), RETRACTED, now_ns)

    def _interrupt(self, person: str, reason: str, now_ns: int) -> list[Event]:
        last = self._people[person].decision
        events = self._part_from(person, INTERRUPTED, reason, now_ns)
        if last and (last.state != STALE or last.committed_action):
            last = last._replace(committed_action="", question="")
            events.append(last._replace(state=STALE, reason=reason))
        return events

    def _part_from(self, person: str, how: str, why_interrupted: str, now_ns: int) -> list[Event]:
        events = self._close_question(person, CANCELLED, now_ns)
        del self._people[person]
        if commitment := self.ledger.standing.get(person):
            if how == INTERRUPTED:
                commitment = commitment._replace(stamp_ns=now_ns, reason=why_interrupted)
            events += self.ledger.end(commitment, how, now_ns)
        return events

    def _has_answered(self, person: str) -> bool:
        return bool(self._asking.answer) and self._asking.is_for(person)

    def _take_answer(self, state: State, now_ns: int) -> list[Event]:
        asked, answer, so_far = self._asking.question, self._asking.answer, state.round
        assert asked is not None
        question = [known.name for known in self.spec.questions].index(asked.name)
        option = asked.options.index(answer)
        if option == len(self.spec.questions[question].options):
            state.round = so_far._replace(declined=True)
            return self._close_question(asked.person, ANSWERED, now_ns, answer)
        likelihood = self.policy.answers.following(so_far.answers, question)[option]
        if so_far.likelihood is not None:
            likelihood = likelihood * so_far.likelihood
        answers = (*so_far.answers, (question, option))
        state.round = so_far._replace(answers=answers, likelihood=likelihood / likelihood.max())
        return self._close_question(asked.person, ANSWERED, now_ns, answer)

    def _time_out(self, now_ns: int) -> list[Event]:
        question, answer = self._asking.question, self._asking.answer
        # An answer that came in time may wait for its belief for as long as a belief stays fresh.
        if not (question and self._asking.is_overdue(now_ns - self._stale_ns * bool(answer))):
            return []
        return self._close_question(question.person, CANCELLED if answer else TIMED_OUT, now_ns)

    def _close_question(self, person: str, how: str, now_ns: int, answer: str = "") -> list[Event]:
        if not self._asking.is_for(person):
            return []
        state = self._people[person]
        state.round = state.round._replace(talked_at=state.estimate.elapsed)
        state.quiet_until_ns = now_ns + round(self.spec.asking.cooldown * 1e9)
        closed = self._asking.close(how, now_ns, answer)
        if self._trust and state.check and answer:
            self._trust.hear_answer(state.check, closed)
        return [closed]


def _check_probabilities(probabilities: Sequence[float], count: int) -> None:
    if len(probabilities) != count or not 0.99 < sum(probabilities) < 1.01:
        raise QmindError(
            f"A belief must be {count} probabilities that sum to 1. "
            "Give the belief node and the decision node the same model."
        )

"""Deciding among targets. The rules see ranks, and all that is remembered goes by id."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from qmind_ros.belief.estimate import Estimate, Targets
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.events import (
    ANSWERED,
    CANCELLED,
    CONFIRMED,
    RETRACTED,
    WATCHING,
    WRONG,
    Commitment,
    Decision,
    Event,
    Outcome,
    Place,
)
from qmind_ros.decision.person_state import PersonState
from qmind_ros.decision.policy import Policy
from qmind_ros.decision.rules import Move, Prospect, hedged
from qmind_ros.decision.shortlist import ANOTHER, IDLE, NO_ONE, WAIT, by_rank, shortlist
from qmind_ros.decision.spec import DecisionSpec, QuestionSpec
from qmind_ros.errors import QmindError

# Waiting is always open to the robot here, so it never has to act on a guess.
MOST_DOUBT = 0.1
# It asks only someone who has surely set out for a target, and has not lost interest since,
# and only if the options are likely to have that target.
MOST_NONE_TO_SET_OUT, MOST_NONE_TO_ASK, MOST_UNLISTED_TO_ASK = 0.01, 0.15, 0.5
LEAST_OPTION = 0.1  # of the likeliest target's probability

_IDLE = Move(WATCHING, "the person is not going for any target")
_TOO_EARLY = Move(WATCHING, "too unsure to commit, and too early to ask")
_LOST_INTEREST = Move(WATCHING, "the person no longer goes for any target", retracts=True)
_VANISHED = "its target has vanished"


@dataclass(slots=True)
class _TargetState(PersonState):
    listed: Sequence[str] = ()  # while an action is taken, its target stays first
    offered: dict[str, float] = field(default_factory=dict)  # and how likely each was when asked
    told: dict[str, float] = field(default_factory=dict)  # the likelihood of the answers
    named: str = ""  # in the last answer
    idle_since: float | None = None
    has_set_out: bool = False

    @property
    def targets(self) -> Targets:
        assert self.estimate.targets
        return self.estimate.targets

    def place_of(self, target: str) -> Place:
        pose = self.targets.poses[self.targets.ids.index(target)]
        return Place(self.estimate.stamp_ns, self.targets.frame, tuple(pose.tolist()))

    def begin_round(self) -> None:
        PersonState.begin_round(self)
        self.forget_answers()
        self.has_set_out = False

    def forget_answers(self) -> None:
        self.offered, self.told, self.named = {}, {}, ""


class TargetDecider(Decider[_TargetState]):
    _new_state = _TargetState

    def _adopt(self, spec: DecisionSpec, policy: Policy) -> None:
        super()._adopt(spec, replace(policy, doubt_limit=min(policy.doubt_limit, MOST_DOUBT)))

    def _intents(self, estimate: Estimate) -> tuple[str, ...]:
        if estimate.targets is None:
            raise QmindError("They have no targets. Give both nodes the same model.")
        return (*estimate.targets.ids, NONE)

    def _has_run_its_course(self, state: _TargetState) -> bool:
        """A round ends when the person is idle, though not while they may be waiting to answer."""
        so_far, estimate = state.round, state.estimate
        if estimate.probabilities[-1] <= IDLE:
            state.idle_since = None
            return False
        state.idle_since = estimate.elapsed if state.idle_since is None else state.idle_since
        is_talking = so_far.asks and (
            self._asking.is_for(estimate.person)
            or estimate.elapsed - so_far.talked_at <= self.policy.pace.typical
        )
        return not (state.taken or is_talking)

    def _notice(self, state: _TargetState, now_ns: int) -> list[Event]:
        """Follow the targets that a question or a commitment is about."""
        ids, person, events = state.targets.ids, state.estimate.person, []
        if any(target not in ids for target in state.offered):
            events += self._close_question(person, CANCELLED, now_ns)
            state.offered = {}
            if not state.taken:
                state.forget_answers()
        standing = self.ledger.standing.get(person)
        if state.taken and self._is_aimed(state.taken) and state.listed[0] not in ids:
            state.taken = state.opposed_since = None
            state.begin_round()
            if standing:
                last_word = standing._replace(stamp_ns=state.estimate.stamp_ns, reason=_VANISHED)
                events += self.ledger.end(last_word, RETRACTED, now_ns)
        elif standing and standing.target:
            standing = standing._replace(target_pose=state.place_of(standing.target))
            self.ledger.standing[person] = standing
            if arrived := state.estimate.arrived:
                if self._trust:
                    self._trust.hear_outcome(Outcome(now_ns, person, intent=arrived), standing)
                how = CONFIRMED if arrived == standing.target else WRONG
                events += self.ledger.report(standing, how, now_ns)
        return events

    def _believe(self, state: _TargetState) -> tuple[Sequence[float], np.ndarray]:
        ids, probabilities = state.targets.ids, state.estimate.probabilities
        if state.told:
            if self._trust and ids:
                probabilities = [*hedged(np.array(probabilities[:-1])), probabilities[-1]]
            names = (*ids, NONE)
            weights = [
                p * state.told.get(n, 1.0) for n, p in zip(names, probabilities, strict=True)
            ]
            if state.named in state.offered and not state.taken:
                # Someone who stops to answer seems idle, which must not outweigh what they say.
                place, then = ids.index(state.named), state.offered[state.named]
                weights[place] = max(weights[place], then * state.told[state.named])
            probabilities = (np.array(weights) / sum(weights)).tolist()
        is_held = state.taken is not None and self._is_aimed(state.taken)
        places = shortlist(probabilities, ids.index(state.listed[0]) if is_held else None)
        state.listed = [ids[place] for place in places]
        return probabilities, by_rank(probabilities, places)

    def _choose(
        self, state: _TargetState, now: Prospect, has_answered: bool, may_ask: bool, now_ns: int
    ) -> Move:
        if now.belief[NO_ONE] > IDLE and not self._asking.is_for(state.estimate.person):
            state.joined_late = False
            return _IDLE
        move = super()._choose(state, now, has_answered, may_ask, now_ns)
        state.has_set_out |= now.belief[NO_ONE] <= MOST_NONE_TO_SET_OUT
        is_keen = state.has_set_out and now.belief[NO_ONE] <= MOST_NONE_TO_ASK
        is_early = not is_keen or now.belief[ANOTHER] > MOST_UNLISTED_TO_ASK
        if move.act is not None and now.belief[NO_ONE] > IDLE:  # a fallback, while they are asked
            return _IDLE
        return _TOO_EARLY if move.question is not None and is_early else move

    def _reconsider(self, state: _TargetState, taken: Move, now: Prospect) -> Move:
        """Someone who has named their target may then keep still, and wait for the robot."""
        estimate, since = state.estimate, state.idle_since
        is_awaited = state.named and estimate.person in self.ledger.standing
        if (
            since is not None
            and estimate.elapsed - since >= self.spec.retract_after
            and not is_awaited
        ):
            return _LOST_INTEREST
        return super()._reconsider(state, taken, now)

    def _retract(
        self, state: _TargetState, why: str, belief: np.ndarray, now_ns: int
    ) -> list[Event]:
        events = super()._retract(state, why, belief, now_ns)
        state.begin_round()
        return events

    def _ask(
        self,
        state: _TargetState,
        question: QuestionSpec,
        belief: np.ndarray,
        now_ns: int,
        places: Sequence[Place] = (),
    ) -> Event:
        if self._trust:  # the robot may be wrong however sure it is
            belief = hedged(belief[: len(state.listed)])
        likely = [
            t for t, p in zip(state.listed, belief, strict=False) if p >= LEAST_OPTION * belief[0]
        ]
        raw = dict(zip(state.targets.ids, state.estimate.probabilities, strict=False))
        state.offered = {target: raw[target] for target in likely}
        text = "This one?" if len(likely) == 1 else question.text
        own = replace(question, text=text, options=(*likely, NONE))
        return super()._ask(state, own, belief, now_ns, tuple(map(state.place_of, likely)))

    def _take_answer(self, state: _TargetState, now_ns: int) -> list[Event]:
        answer, accuracy = self._asking.answer, min(self.spec.asking.accuracy, 1 - 1e-6)
        odds = accuracy / (1 - accuracy) * len(state.offered)
        state.named = "" if answer == NONE else answer
        # Someone who wants no target is less likely still to name one.
        named = {answer: odds, NONE: 1 - accuracy}
        for name, factor in (
            named if state.named else dict.fromkeys(state.offered, 1 / odds)
        ).items():
            state.told[name] = state.told.get(name, 1.0) * factor
        state.round = state.round._replace(answers=(*state.round.answers, (0, 0)))
        return self._close_question(state.estimate.person, ANSWERED, now_ns, answer)

    def _commitment(self, state: _TargetState, move: Move, belief: np.ndarray) -> Commitment:
        commitment = super()._commitment(state, move, belief)
        likeliest = state.listed[0] if state.listed else NONE
        if not self._is_aimed(move):
            return commitment._replace(intent=likeliest)
        place = state.place_of(likeliest)
        return commitment._replace(intent=likeliest, target=likeliest, target_pose=place)

    def _tell(self, decision: Decision) -> Decision:
        """Each action once, at its cost for the target that suits it best."""
        costs: dict[str, float] = {}
        for action, cost in zip(decision.actions, decision.expected_costs, strict=True):
            costs[action] = min(cost, costs.get(action, cost))
        is_idle = decision.probabilities[-1] == max(decision.probabilities)
        action = WAIT if is_idle else decision.action
        return decision._replace(action=action, actions=(*costs,), expected_costs=[*costs.values()])

    def _is_aimed(self, move: Move) -> bool:
        assert move.act is not None
        return bool(np.ptp(self.spec.regrets[move.act]))


def decider_class(spec: DecisionSpec) -> type[Decider]:
    return TargetDecider if spec.has_targets else Decider

"""Beliefs, answers and outcomes in; decisions, questions and commitments out."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from std_msgs.msg import String

import qmind_ros.msg as msg
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.events import (
    OPEN,
    STALE,
    UNFAMILIAR,
    ActiveCommitments,
    Answer,
    Commitment,
    Decision,
    Event,
    Outcome,
)
from qmind_ros.decision.heartbeats import Heartbeats
from qmind_ros.decision.ledger import Ledger
from qmind_ros.errors import QmindError, listed
from qmind_ros.messages.results import read_estimate, read_event
from qmind_ros.model.model import Model
from qmind_ros.nodes.commitment_topic import CommitmentTopic
from qmind_ros.nodes.diagnostics import ERROR, OK, WARN, Report, Stopwatch
from qmind_ros.nodes.hri_intents import IntentOutput
from qmind_ros.nodes.managed import MODEL_OPTIONS, ModelNode
from qmind_ros.nodes.parameters import Option
from qmind_ros.nodes.read_intent import ReadIntentServer
from qmind_ros.nodes.runtime import BEST_EFFORT, LATEST, MESSAGES, advertise, run_node, wall_timer
from qmind_ros.nodes.subscriptions import Listener

OPTIONS = (
    *MODEL_OPTIONS,
    Option("costs", "", 'Costs to use over the task\'s, such as "{ask: 0.5}".', live=True),
    Option("intent_topic", "", "Where to repeat commitments as hri_actions_msgs/Intent, if set."),
    Option("ask_only_for_goals", False, "Ask only while a read_intent goal is open.", live=True),
)
_PULSE_SECONDS = 0.1  # the next three are counted in these
_ACTIVE_PULSES = 10
_BELIEF_NODE_PATIENCE = 6
_DECISION_NODE_PATIENCE = 25
_SAME_MODEL = "Give the belief node and the decision node the same model."
_SECOND_NODE = "There is a second {} in this namespace. Stop one, or give it another namespace."


class DecisionNode(ModelNode[Decider]):
    def __init__(self) -> None:
        super().__init__("decision_node", OPTIONS)
        self._stopwatch = Stopwatch()
        self._tally = Counter(commitments=0, retractions=0, questions=0)
        self._problem: tuple[bytes, str] | None = None  # since the last report
        # Ids start at random, as no clock is sure to move on between runs. JSON can hold them.
        self._ledger = Ledger(first_id=1 + secrets.randbits(52))
        self._belief_nodes = Heartbeats(_BELIEF_NODE_PATIENCE)
        self._elders = Heartbeats(_DECISION_NODE_PATIENCE)  # decision nodes that came first
        self._run_id = self._pulses = 0
        self._decisions = advertise(self, msg.Decision, "decision")
        self._commitments = CommitmentTopic(self)
        self._active = advertise(self, msg.ActiveCommitments, "active", LATEST)
        self._questions = advertise(self, msg.Question, "question")
        self._goals = ReadIntentServer(self, self._ledger.standing.values, self._why_not_deciding)
        topic = self.parameters["intent_topic"]
        self._intents = IntentOutput(self, topic) if topic else None
        wall_timer(self, _PULSE_SECONDS, self._pulse)
        self.autostart()

    def make_engine(self, model: Model, changed: dict[str, Any]) -> Decider:
        decider = model.make_decider(self._ledger)
        self._change_costs(decider, changed.get("costs", self.parameters["costs"]))
        return decider

    def on_parameters(self, changed: dict[str, Any]) -> None:
        if "model" in changed:
            super().on_parameters(changed)
        elif "costs" in changed and self.configured:
            self._change_costs(self.engine, changed["costs"])

    def connect(self) -> None:
        # The first `active` waits half a period, in which an elder can be heard.
        self._run_id, self._pulses = time.time_ns(), _ACTIVE_PULSES // 2
        self._listeners = [
            Listener(self, msg.Belief, "belief", self._on_belief),
            Listener(self, msg.Heartbeat, "heartbeat", self._on_heartbeat, BEST_EFFORT),
            Listener(self, msg.ActiveCommitments, "active", self._on_active, LATEST),
            Listener(self, msg.Outcome, "outcome", self._on_outcome),
            Listener(self, msg.Answer, "answer", self._on_answer),
            Listener(self, String, "forgotten", lambda who: self.engine.forget(who.data or None)),
        ]

    def disconnect(self) -> None:
        for listener in self._listeners:
            listener.close()
        self._run_id, now_ns = 0, self.now_ns()
        self._publish([*self.engine.close(now_ns), self._ledger.active(now_ns)])
        self._goals.abort_all("The decision node has stopped, or changed its model.")

    def tick(self) -> None:
        if now_ns := self.now_ns():
            self._publish(self.engine.tick(now_ns))

    def reports(self) -> Iterator[Report]:
        problem, self._problem = self._problem, None
        topic = self._listeners[0].topic
        if self._elders:
            problem = ERROR, self._why_not_deciding()
        elif len(self._belief_nodes) > 1:
            problem = ERROR, f"{_SECOND_NODE.format('belief_node')} Only the first is followed."
        elif not problem and not self.count_publishers(topic):
            problem = ERROR, f"Nothing publishes {topic}. Start the belief node."
        values: dict[str, object] = {**self._tally, "open goals": len(self._goals)}
        for cause, count in self.engine.ignored.items():
            values[f"answers ignored as {cause}"] = count
        for cause, count in self.engine.ignored_outcomes.items():
            values[f"outcomes ignored as {cause}"] = count
        level, message = problem or (OK, f"Listening to {topic}.")
        yield Report("decisions", level, message, values)
        yield self._stopwatch.report()

    def _why_not_deciding(self) -> str:
        if self._elders:
            return f"{_SECOND_NODE.format('decision_node')} This one waits."
        return "" if self.active else "The decision node is not active."

    def _change_costs(self, decider: Decider, text: str) -> None:
        for note in decider.change_costs(text):
            self.get_logger().warning(note)

    def _pulse(self) -> None:
        followed, now_ns = self._belief_nodes.first, self.now_ns()
        self._belief_nodes.tick()
        self._elders.tick()
        self._commitments.tick()
        self._goals.tick(now_ns)
        if self.active:
            if self._belief_nodes.first != followed:
                self._publish(self.engine.lose_beliefs(now_ns))
            self._pulses += 1
            if self._pulses % _ACTIVE_PULSES == 0:
                self._publish([self._ledger.active(now_ns)])

    def _on_heartbeat(self, sender: Any) -> bool:
        """Note that a belief node lives, and say whether it is the one to follow."""
        if sender.model_id not in ("", self.model.digest):
            models = f"the model {sender.model_id}, and this node has {self.model.digest}"
            self._problem = ERROR, f"Ignoring a belief node that has {models}. {_SAME_MODEL}"
            return False
        if sender.run_id:
            self._belief_nodes.hear(sender.run_id)
        return sender.run_id in (0, self._belief_nodes.first)

    def _on_active(self, message: Any) -> None:
        if 0 < message.run_id < self._run_id:
            self._elders.hear(message.run_id)
            self._publish(self.engine.close(self.now_ns()))
            self._goals.abort_all(self._why_not_deciding())

    def _on_belief(self, belief: Any) -> None:
        start = time.perf_counter()
        if not self._on_heartbeat(belief) or self._elders:
            return
        limited = self.parameters["ask_only_for_goals"]
        may_ask = not limited or self._goals.is_waiting_for(belief.person)
        try:
            if self.model.task.intents not in (tuple(belief.intents), ()):
                intents = listed(belief.intents)
                raise QmindError(f"They are over other intents ({intents}). {_SAME_MODEL}")
            self._publish(self.engine.on_estimate(read_estimate(belief), self.now_ns(), may_ask))
        except QmindError as error:
            self._problem = ERROR, f"Beliefs are being ignored. {error}"
        self._stopwatch.add(time.perf_counter() - start)

    def _on_answer(self, answer: Any) -> None:
        self._publish(self.engine.on_answer(read_event(Answer, answer), self.now_ns()))

    def _on_outcome(self, outcome: Any) -> None:
        self._publish(self.engine.on_outcome(read_event(Outcome, outcome), self.now_ns()))

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Decision):
                self._publish_decision(event)
            elif isinstance(event, Commitment):
                self._publish_commitment(event)
            elif isinstance(event, ActiveCommitments):
                self._commitments.keep_only(event)
                if not self._elders:
                    self._active.publish(MESSAGES.event(event._replace(run_id=self._run_id)))
            else:
                self._questions.publish(MESSAGES.event(event))
                self._tally["questions"] += event.state == OPEN

    def _publish_decision(self, decision: Decision) -> None:
        self._decisions.publish(MESSAGES.event(decision))
        self._goals.on_decision(decision)
        if decision.state in (STALE, UNFAMILIAR) and not self._problem:
            self._problem = WARN, f"Not deciding: {decision.reason}."

    def _publish_commitment(self, commitment: Commitment) -> None:
        self._commitments.publish(commitment)
        self._tally["retractions" if commitment.retracted else "commitments"] += 1
        if not commitment.retracted:
            self._goals.on_commitment(commitment)
        if self._intents:
            self._intents.publish(commitment)


def main() -> int:
    return run_node(DecisionNode)

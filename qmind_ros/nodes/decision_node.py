"""Beliefs and answers in; decisions, questions and commitments out."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import qmind_ros.msg as msg
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.events import OPEN, STALE, Answer, Commitment, Decision, Event
from qmind_ros.errors import QmindError, listed
from qmind_ros.messages.packing import pack_decision
from qmind_ros.messages.results import read_estimate, read_event
from qmind_ros.model.model import Model
from qmind_ros.nodes.decoding import decoder
from qmind_ros.nodes.diagnostics import ERROR, OK, WARN, Report, Stopwatch
from qmind_ros.nodes.hri_intents import IntentOutput
from qmind_ros.nodes.managed import MODEL_OPTIONS, ModelNode
from qmind_ros.nodes.parameters import Option
from qmind_ros.nodes.runtime import LATCHED, MESSAGES, advertise, run_node, subscribe

OPTIONS = (
    *MODEL_OPTIONS,
    Option("costs", "", 'Costs to use over the task\'s, such as "{ask: 0.5}".', live=True),
    Option("intent_topic", "", "Where to repeat commitments as hri_actions_msgs/Intent, if set."),
)
_BELIEF = "qmind_ros/msg/Belief"


class DecisionNode(ModelNode[Decider]):
    def __init__(self) -> None:
        super().__init__("decision_node", OPTIONS)
        self._stopwatch = Stopwatch()
        self._tally = Counter(commitments=0, retractions=0, questions=0)
        self._problem: tuple[bytes, str] | None = None  # since the last report
        self._decisions = advertise(self, msg.Decision, "decision")
        self._commitments = advertise(self, msg.Commitment, "commitment", LATCHED)
        self._questions = advertise(self, msg.Question, "question")
        topic = self.parameters["intent_topic"]
        self._intents = IntentOutput(self, topic) if topic else None
        self.autostart()

    def make_engine(self, model: Model, changed: dict[str, Any]) -> Decider:
        decider = Decider(model.task.decision, model.policy, model.layout.input_names)
        self._change_costs(decider, changed.get("costs", self.parameters["costs"]))
        return decider

    def on_parameters(self, changed: dict[str, Any]) -> None:
        if "model" in changed:
            super().on_parameters(changed)
        elif "costs" in changed and self.configured:
            self._change_costs(self.engine, changed["costs"])

    def connect(self) -> None:
        decoder(_BELIEF)  # made now, so that the first belief does not wait for it
        self._beliefs = subscribe(self, msg.Belief, "belief", self._on_belief, raw=True)
        self._answers = subscribe(self, msg.Answer, "answer", self._on_answer)

    def disconnect(self) -> None:
        self.destroy_subscription(self._beliefs)
        self.destroy_subscription(self._answers)
        self._publish(self.engine.close(self.now_ns()))

    def tick(self) -> None:
        if now_ns := self.now_ns():
            self._publish(self.engine.tick(now_ns))

    def reports(self) -> Iterator[Report]:
        problem, self._problem = self._problem, None
        topic = self._beliefs.topic_name
        if not problem and not self.count_publishers(topic):
            problem = ERROR, f"Nothing publishes {topic}. Start the belief node."
        ignored = {f"answers ignored as {cause}": n for cause, n in self.engine.ignored.items()}
        level, message = problem or (OK, f"Listening to {topic}.")
        yield Report("decisions", level, message, {**self._tally, **ignored})
        yield self._stopwatch.report()

    def _change_costs(self, decider: Decider, text: str) -> None:
        for note in decider.change_costs(text):
            self.get_logger().warning(note)

    def _on_belief(self, content: bytes) -> None:
        start = time.perf_counter()
        if (belief := decoder(_BELIEF)(content)) is None:
            self.warn_of_garbage(self._beliefs.topic_name, _BELIEF)
            return
        try:
            if tuple(belief.intents) != self.model.task.intents:
                raise QmindError(
                    f"They are over other intents ({listed(belief.intents)}). "
                    "Give the belief node and the decision node the same model."
                )
            events = self.engine.on_estimate(read_estimate(belief), self.now_ns())
            self._publish(events)
            if isinstance(decision := events[-1], Decision) and decision.state == STALE:
                self._problem = WARN, f"Not deciding, because {decision.reason}."
        except QmindError as error:
            self._problem = ERROR, f"Beliefs are being ignored. {error}"
        self._stopwatch.add(time.perf_counter() - start)

    def _on_answer(self, answer: msg.Answer) -> None:
        self._publish(self.engine.on_answer(read_event(Answer, answer), self.now_ns()))

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Decision):
                self._decisions.publish(pack_decision(event))
            elif isinstance(event, Commitment):
                self._commitments.publish(MESSAGES.event(event))
                self._tally["retractions" if event.retracted else "commitments"] += 1
                if self._intents:
                    self._intents.publish(event)
            else:
                self._questions.publish(MESSAGES.event(event))
                self._tally["questions"] += event.state == OPEN


def main() -> int:
    return run_node(DecisionNode)

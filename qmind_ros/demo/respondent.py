"""The simulated person's side of a dialogue."""

from collections.abc import Callable
from typing import Any

from qmind_ros.decision import events
from qmind_ros.demo.person import ANSWER_SECONDS
from qmind_ros.messages.results import read_event
from qmind_ros.msg import Answer, Question
from qmind_ros.nodes.runtime import MESSAGES, RELIABLE


class Respondent:
    """Answers each open question after a moment's thought, with what `reply` gives, if anything."""

    def __init__(self, node: Any, reply: Callable[[events.Question], str | None]) -> None:
        self._reply = reply
        self._pending: events.Answer | None = None
        self._answers = node.create_publisher(Answer, "answer", RELIABLE)
        node.create_subscription(Question, "question", self._on_question, RELIABLE)

    @property
    def is_heard(self) -> bool:
        return self._answers.get_subscription_count() > 0

    def tick(self, now_ns: int) -> None:
        if self._pending and now_ns >= self._pending.stamp_ns:
            self._answers.publish(MESSAGES.event(self._pending))
            self._pending = None

    def _on_question(self, message: Question) -> None:
        question = read_event(events.Question, message)
        if question.state == events.OPEN and (option := self._reply(question)):
            due_ns = question.stamp_ns + round(ANSWER_SECONDS * 1e9)
            self._pending = events.Answer(due_ns, question.id, question.person, option)

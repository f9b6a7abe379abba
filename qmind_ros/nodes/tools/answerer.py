"""Puts the robot's questions to whoever is at the terminal."""

from collections.abc import Sequence

from rclpy.node import Node

from qmind_ros.decision.events import ANSWERED, NOT_UNDERSTOOD, OPEN, Answer
from qmind_ros.decision.understanding import Synonyms, meant_option, synonyms_for
from qmind_ros.msg import Answer as AnswerMessage
from qmind_ros.msg import Question
from qmind_ros.nodes.runtime import MESSAGES, RELIABLE, spin, wall_timer
from qmind_ros.nodes.tools.terminal import (
    DISCOVERY_SECONDS,
    KEYBOARD_SECONDS,
    discard_typing,
    missing_publisher,
    typed_byte,
)
from qmind_ros.spelling import folded
from qmind_ros.views.panels import one_line

MOST_LINE_BYTES = 4096


def answer_questions(node: Node) -> None:
    """Until Ctrl-C or the end of the input."""
    answerer = _Answerer(node)
    _say("Waiting for a question. Answer with a number or a name, and Enter. Ctrl-C ends.")
    spin(node, until=lambda: answerer.finished)


def chosen_option(
    typed: str, options: Sequence[str], synonyms: Synonyms | None = None
) -> str | None:
    """The option meant by its name, its number, or a beginning that only it has."""
    word = folded(typed.strip())
    numbered = {key: option for key, option in zip(_numbers(options), options, strict=True) if key}
    begun = [option for option in options if word and folded(option).startswith(word)]
    meant = numbered.get(word) or meant_option(typed, options, synonyms or {})
    return meant or (begun[0] if len(begun) == 1 else None)


def _numbers(options: Sequence[str]) -> list[str]:
    """Options that are themselves numbers get none, for 1 could then mean two things."""
    numbered = not any(option.isdigit() for option in options)
    return [str(place) if numbered else "" for place in range(1, len(options) + 1)]


class _Answerer:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._question: Question | None = None  # the one that waits for a line
        self._line = b""
        self.finished = False
        self._answers = node.create_publisher(AnswerMessage, "answer", RELIABLE)
        node.create_subscription(Question, "question", self._on_question, RELIABLE)
        wall_timer(node, KEYBOARD_SECONDS, self._read_keyboard)
        self._first_look = wall_timer(node, DISCOVERY_SECONDS, self._look_for_the_robot)

    def _look_for_the_robot(self) -> None:
        self._first_look.cancel()
        if advice := missing_publisher(self._node, "question", "qmind_ros/msg/Question"):
            _say(advice)

    def _on_question(self, question: Question) -> None:
        if question.state == OPEN:
            # What was typed for an earlier question must not answer this one.
            discard_typing()
            self._question, self._line = question, b""
            whom = f"To {question.person}: " if question.person else ""
            _say(f"{whom}{question.text} ({question.timeout:g} s to answer)")
            for number, option in zip(_numbers(question.options), question.options, strict=True):
                _say(f"{number:>4}  {option}")
            return
        if question.state == NOT_UNDERSTOOD:
            _say(f"The robot did not understand: {question.answer}")
            return
        if self._question is not None and self._question.id == question.id:
            self._question = None
        if question.state == ANSWERED:
            _say(f"The robot heard: {question.answer}")
        else:
            _say(f"The question is closed: {question.state.replace('_', ' ')}.")

    def _read_keyboard(self) -> None:
        while self._question is not None and (byte := typed_byte()) is not None:
            self._line += byte
            if byte in (b"\n", b"") or len(self._line) >= MOST_LINE_BYTES:
                line, self._line = self._line, b""
                self.finished = not line
                if line.strip():
                    self._answer(self._question, line.decode(errors="replace"))
                return

    def _answer(self, question: Question, typed: str) -> None:
        if (option := chosen_option(typed, question.options, synonyms_for(question, {}))) is None:
            _say(f"'{one_line(typed.strip(), 40)}' does not name one option. Try again.")
            return
        now_ns = self._node.get_clock().now().nanoseconds
        self._answers.publish(MESSAGES.event(Answer(now_ns, question.id, question.person, option)))
        self._question = None


def _say(text: str) -> None:
    print(one_line(text, 500), flush=True)

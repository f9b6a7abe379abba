"""What the robot did and was told, as a bag recorded it."""

from collections.abc import Iterator
from typing import Any

from qmind_ros.bags.reader import Bag
from qmind_ros.decision.asking import OpenQuestion
from qmind_ros.decision.events import ANSWERED, NOT_UNDERSTOOD, OPEN, Answer, Question
from qmind_ros.decision.understanding import Synonyms
from qmind_ros.messages.results import TOPICS, read_event


def recorded(bag: Bag, *kinds: type) -> Iterator[tuple[Any, int]]:
    """The events of these kinds on any topic, each with when it was recorded."""
    by_type: dict[str, Any] = {TOPICS[kind][1]: kind for kind in kinds}
    topics = {name: by_type[t.type] for name, t in bag.topics.items() if t.type in by_type}
    for topic, received_ns, message in bag.messages(topics):
        yield read_event(topics[topic], message), received_ns


def answered(bag: Bag, synonyms: Synonyms) -> Iterator[tuple[Question, int]]:
    """Each question as it opened, but with its answer, and when the opening was recorded.

    Answers count by the robot's own rules, so a bag needs only one of `answer` and the closings.
    """
    asking, opened, opened_ns = OpenQuestion(synonyms), None, 0
    for event, received_ns in recorded(bag, Question, Answer):
        if isinstance(event, Answer):
            if not (opened and opened.timeout and asking.is_overdue(received_ns)):
                asking.hear(event, received_ns)
            event = asking.close(ANSWERED, received_ns, asking.answer) if asking.answer else None
        if event is None or event.state == NOT_UNDERSTOOD:
            continue
        if event.state in (OPEN, ""):
            opened, opened_ns = event, received_ns
            asking.question = event._replace(stamp_ns=received_ns)
        elif opened and opened.id == event.id:
            if event.state == ANSWERED:
                yield opened._replace(answer=event.answer), opened_ns
            opened = asking.question = None

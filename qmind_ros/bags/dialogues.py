"""The questions and answers that a bag recorded, with the intent of whoever answered."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from qmind_ros.bags.reader import Bag
from qmind_ros.bags.recording import Episode, Recording
from qmind_ros.bags.source import BagLike
from qmind_ros.decision.answers import Dialogue
from qmind_ros.decision.asking import OpenQuestion
from qmind_ros.decision.events import ANSWERED, NOT_UNDERSTOOD, OPEN, Answer, Question
from qmind_ros.decision.understanding import Synonyms
from qmind_ros.messages.results import TOPICS, read_event
from qmind_ros.spelling import folded

if TYPE_CHECKING:
    from qmind_ros.model.task import Task

# A question may open this long after the frame that prompted it.
LONGEST_LAG_NS = 10**9


def read_dialogues(source: BagLike, task: "Task", recording: Recording) -> list[Dialogue]:
    """One dialogue for each labelled intent that was asked about. Adds to `recording.warnings`."""
    questions = task.decision.questions
    if not questions or task.sensing.targets:
        return []
    places = {
        (question.name, folded(option)): (index, place)
        for index, question in enumerate(questions)
        for place, option in enumerate(question.options)
    }
    episodes = _EpisodeIndex(recording.episodes)
    dialogues: dict[tuple[int, int, int], list[tuple[int, int]]] = defaultdict(list)
    left_out: Counter[str] = Counter()
    with Bag(source) as bag:
        for question, received_ns in _answered(bag, task.decision.asking.synonyms):
            # A hand-made question may have no stamp, or one from another clock than the frames'.
            times = question.stamp_ns, received_ns + recording.start_ns - bag.start_ns
            moments = (episodes.intent_at(question.person, time) for time in times)
            moment = next(filter(None, moments), None)
            place = places.get((question.name, folded(question.answer)))
            if place is None:
                left_out[f"the task has no question '{question.name}' with those options"] += 1
            elif moment is None:
                left_out["the person had no label when asked"] += 1
            else:
                dialogues[moment].append(place)
    for cause, count in left_out.most_common(3):
        recording.warnings.append(f"{recording.path}: {count} answers are left out, as {cause}.")
    return [Dialogue(intent, tuple(answers)) for (*_, intent), answers in dialogues.items()]


def _answered(bag: Bag, synonyms: Synonyms) -> Iterator[tuple[Question, int]]:
    """Each question as it opened, but with its answer, and when the opening was recorded.

    Answers count by the robot's own rules, so a bag needs only one of `answer` and the closings.
    """
    kinds: dict[str, Any] = {TOPICS[kind][1]: kind for kind in (Question, Answer)}
    topics = {name: kinds[topic.type] for name, topic in bag.topics.items() if topic.type in kinds}
    asking, opened, opened_ns = OpenQuestion(synonyms), None, 0
    for topic, received_ns, message in bag.messages(topics):
        event = read_event(topics[topic], message)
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


class _EpisodeIndex:
    def __init__(self, episodes: list[Episode]) -> None:
        self._episodes: dict[str, list[Episode]] = defaultdict(list)
        for episode in sorted(episodes, key=lambda episode: episode.stamps_ns[0]):
            self._episodes[episode.person].append(episode)

    def intent_at(self, person: str, time_ns: int) -> tuple[int, int, int] | None:
        """The episode, the frame at which the person's label then began, and that label."""
        episodes = self._episodes.get(person, [])
        index = bisect_right(episodes, time_ns, key=lambda episode: episode.stamps_ns[0]) - 1
        if index < 0 or time_ns > episodes[index].stamps_ns[-1] + LONGEST_LAG_NS:
            return None
        episode = episodes[index]
        labels = episode.labels[: np.searchsorted(episode.stamps_ns, time_ns, side="right")]
        began = int(np.flatnonzero(np.diff(labels, prepend=-2))[-1])
        return (episode.number, began, int(labels[-1])) if labels[-1] >= 0 else None

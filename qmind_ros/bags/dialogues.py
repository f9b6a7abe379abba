"""The questions and answers that a bag recorded, with the intent of whoever answered."""

from bisect import bisect_right
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import numpy as np

from qmind_ros.bags.conduct import answered
from qmind_ros.bags.playback import keep_to_our_robot
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.recording import Episode, Recording
from qmind_ros.bags.source import BagLike
from qmind_ros.decision.answers import Dialogue
from qmind_ros.spelling import folded

if TYPE_CHECKING:
    from qmind_ros.model.task import Task

# A question may open this long after the frame that prompted it.
LONGEST_LAG_NS = 10**9


def read_dialogues(source: BagLike, task: "Task", recording: Recording) -> list[Dialogue]:
    """One dialogue for each labelled intent that was asked about. Adds to `recording.warnings`."""
    questions = task.decision.questions
    if not questions or task.decision.has_targets:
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
        keep_to_our_robot(bag, task.sensing)
        for question, received_ns in answered(bag, task.decision.asking.synonyms):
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
        if episode.is_labelled_by_answers:  # every answer would seem right
            return None
        labels = episode.labels[: np.searchsorted(episode.stamps_ns, time_ns, side="right")]
        began = int(np.flatnonzero(np.diff(labels, prepend=-2))[-1])
        return (episode.number, began, int(labels[-1])) if labels[-1] >= 0 else None

"""What outcomes and answers say that a person meant: live, in replay and in training alike."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.estimate import Targets
from qmind_ros.decision.events import ANSWERED, Commitment, Outcome, Place, Question
from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.spelling import as_known

LONGEST_LEAD_NS = 10 * 10**9  # a report says nothing of what the person meant earlier than this
MOST_COMMITMENTS = 4096  # that an outcome can still be about


class Report(NamedTuple):
    person: str
    moment_ns: int  # within the episode that it is about, or after its end
    until_ns: int
    names: tuple[str, ...]  # they meant one of these intents or targets
    denies: bool = False  # if so, they meant none of them
    is_answer: bool = False
    place: Place | None = None  # of the target
    episode: int = 0  # given only where no commitment dates the report

    def among(self, targets: Targets) -> "Report":
        """A target goes by where it was: ids that follow positions start anew in each run."""
        if self.place is None:
            return self
        distances = np.linalg.norm(targets.poses[:, :3] - self.place.pose[:3], axis=1)
        return self._replace(names=(targets.ids[distances.argmin()],) if targets.ids else ())


class Reporter:
    """`knows_episodes` is false for a recorded robot, whose numbers for them are not ours."""

    def __init__(self, spec: DecisionSpec, knows_episodes: bool = True) -> None:
        self.ignored: Counter[str] = Counter()
        self._spec, self._knows_episodes = spec, knows_episodes
        self._latest: dict[tuple[str, int], Commitment] = {}

    def hear(self, event: Commitment | Question | Outcome, now_ns: int) -> Report | None:
        if isinstance(event, Outcome):
            return self._from_outcome(event, now_ns)
        if isinstance(event, Question):
            return self._from_question(event, now_ns)
        if not event.retracted:
            for key in ((event.person, event.episode), (event.person, 0)):
                self._latest.pop(key, None)
                self._latest[key] = event
            while len(self._latest) > MOST_COMMITMENTS:
                del self._latest[next(iter(self._latest))]
        return None

    def forget(self, person: str | None) -> None:
        self._latest = {k: v for k, v in self._latest.items() if person not in (None, v.person)}

    def _from_outcome(self, outcome: Outcome, now_ns: int) -> Report | None:
        spec, commitment = self._spec, self._latest.get((outcome.person, outcome.episode))
        meant = as_known(outcome.intent, spec.intents)
        if meant and not spec.has_targets and meant not in spec.intents:
            self.ignored["their intent is not in the task"] += 1
            return None
        if commitment is None:
            if not meant or (outcome.episode and not self._knows_episodes):
                self.ignored["their commitment is not known. Record `commitment` too"] += 1
                return None
            return Report(outcome.person, now_ns, now_ns, (meant,), episode=outcome.episode)
        names = (meant,) if meant else _served_by(commitment, spec)
        place = commitment.target_pose if names == (commitment.target,) else None
        is_dated = outcome.episode or place or not meant
        moment_ns = commitment.stamp_ns if is_dated else now_ns
        denies = outcome.wrong and not meant
        return Report(outcome.person, moment_ns, now_ns, names, denies, place=place)

    def _from_question(self, question: Question, now_ns: int) -> Report | None:
        if question.state != ANSWERED or not (names := meaning(question, self._spec)):
            return None
        places = dict(zip(question.options, question.option_poses, strict=False))
        place = places.get(question.answer)
        return Report(question.person, now_ns, now_ns, names, is_answer=True, place=place)


def meaning(question: Question, spec: DecisionSpec) -> tuple[str, ...]:
    """The intents under which its answer would be given, or the target that it names."""
    if spec.has_targets:
        return (question.answer,) if question.answer in question.options[:-1] else ()
    for known in spec.questions:
        if known.name == question.name and question.answer in known.options:
            is_meant = known.meant_by[known.options.index(question.answer)]
            return tuple(spec.intents[index] for index in np.flatnonzero(is_meant))
    return ()


def _served_by(commitment: Commitment, spec: DecisionSpec) -> tuple[str, ...]:
    """The intents for which a commitment is right. A fallback is a guess, and tells nothing."""
    if spec.has_targets:
        return (commitment.target,) if commitment.target else ()
    if commitment.fallback or commitment.action not in spec.acts:
        return ()
    return tuple(name for name in spec.intents if not spec.regret(commitment, name))

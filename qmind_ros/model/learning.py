"""Learning on the job: from the frames of recent episodes, and reports on them, to lessons."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.estimate import Targets
from qmind_ros.belief.memory import RIVALS, Lesson, Memory, Recalled, lesson_frames
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.events import Commitment, Outcome, Question
from qmind_ros.decision.reports import LONGEST_LEAD_NS, Report, Reporter
from qmind_ros.model.model import Model
from qmind_ros.sensing.frames import SECOND, EpisodeEnd, Frame
from qmind_ros.spelling import as_known

MOST_ENDED = 64  # episodes that can still be reported on
MOST_MOMENTS = 300  # of one episode; past that, the older ones are thinned
MOMENT_NS = SECOND // 25
# Answers come only when the robot is unsure, and never show where a lesson leads it astray.
ANSWER_WEIGHT = 0.3


class _Moment(NamedTuple):
    stamp_ns: int
    keys: np.ndarray
    probs: np.ndarray
    targets: Targets | None
    rivals: tuple[int, ...] = ()  # the places of the targets that `keys` and `probs` are of


@dataclass(slots=True)
class _Episode:
    person: str
    start_ns: int
    last_ns: int
    moments: list[_Moment] = field(default_factory=list)
    has_ended: bool = False
    reported_ns: int = -1  # earlier occasions cover the frames up to here
    report: Report | None = None  # the last word on the latest occasion
    is_pending: bool = False
    lesson: Lesson | None = None


class Learner:
    """A report waits until its occasion is over, so that it never bears on its own frames."""

    def __init__(self, model: Model, memory: Memory, knows_episodes: bool = True) -> None:
        self.memory = memory
        spec, pace = model.task.decision, model.policy.pace
        self._intents, self._reporter = model.task.intents, Reporter(spec, knows_episodes)
        self._intent_lasts = not (pace.streams or spec.has_targets)  # to the end of its episode
        self._lead_ns = LONGEST_LEAD_NS
        if not self._intent_lasts:
            self._lead_ns = min(self._lead_ns, round(pace.typical * SECOND))
        self._episodes: dict[int, _Episode] = {}
        self._ended: deque[int] = deque()

    @property
    def ignored(self) -> Counter[str]:
        """How many reports taught nothing, by cause."""
        return self._reporter.ignored

    def correct(
        self, frame: Frame, keys: np.ndarray, probs: np.ndarray, is_sound: bool
    ) -> Recalled:
        """The belief as the memory has it. Only a sound frame can become part of a lesson."""
        episode = self._follow(frame)
        if frame.targets and len(frame.targets.ids) < 2:
            return Recalled(probs, np.inf)
        due_ns = episode.moments[-1].stamp_ns + MOMENT_NS if episode.moments else 0
        is_due = is_sound and frame.stamp_ns >= due_ns
        if not (is_due or self.memory.lessons):
            return Recalled(probs, np.inf)
        moment = _moment(frame, keys, probs)
        if is_due:
            episode.moments.append(moment)
            if len(episode.moments) > MOST_MOMENTS:
                del episode.moments[1 : MOST_MOMENTS // 2 : 2]
        if not self.memory.lessons:
            return Recalled(probs, np.inf)
        recalled = self.memory.recall(frame.person, moment.keys, moment.probs)
        if not moment.rivals:
            return recalled
        # The rivals share what they had between them, so that `none` stays as it was.
        probs, rivals = probs.copy(), list(moment.rivals)
        probs[rivals] = probs[rivals].sum() * recalled.probs[: len(rivals)]
        return Recalled(probs, np.inf)

    def end(self, end: EpisodeEnd) -> None:
        if (episode := self._episodes.get(end.episode)) is None:
            return
        if end.arrived:
            self._take(Report(end.person, end.stamp_ns, end.stamp_ns, (end.arrived,)), episode)
        episode.has_ended = True
        self._settle(episode)
        self._ended.append(end.episode)
        if len(self._ended) > MOST_ENDED:
            self._episodes.pop(self._ended.popleft(), None)

    def hear(self, event: Commitment | Question | Outcome, now_ns: int) -> None:
        if (report := self._reporter.hear(event, now_ns)) is None:
            return
        if (episode := self._find(report)) is None:
            self.ignored["their person or episode is not known"] += 1
        else:
            self._take(report._replace(moment_ns=min(report.moment_ns, episode.last_ns)), episode)

    def forget(self, person: str | None) -> int:
        """Drop all that is kept of one person, or with None of everyone. Gives the lessons lost."""
        self._reporter.forget(person)
        self._episodes = {n: e for n, e in self._episodes.items() if person not in (None, e.person)}
        before = self.memory.lessons
        self.memory = Memory(each for each in before if person not in (None, each.person))
        return len(before) - len(self.memory.lessons)

    def _follow(self, frame: Frame) -> _Episode:
        if (episode := self._episodes.get(frame.episode)) is None:
            episode = _Episode(frame.person, frame.stamp_ns, frame.stamp_ns)
            self._episodes[frame.episode] = episode
        episode.last_ns = frame.stamp_ns
        if episode.report and frame.stamp_ns > episode.report.until_ns + self._lead_ns:
            self._settle(episode)
        return episode

    def _find(self, report: Report) -> _Episode | None:
        for number, episode in reversed(self._episodes.items()):
            is_meant = report.episode in (0, number) and episode.start_ns <= report.moment_ns
            if is_meant and episode.person in (report.person, ""):
                return episode
        return None

    def _take(self, report: Report, episode: _Episode) -> None:
        """The last word on an occasion counts, except that no answer overrules an outcome."""
        if last := episode.report:
            if report.moment_ns > last.until_ns + self._lead_ns * last.is_answer:
                self._settle(episode)
                episode.reported_ns, episode.lesson = last.until_ns, None
            elif (report.is_answer and not last.is_answer) or not report.names:
                return
        episode.report, episode.is_pending = report, True
        if episode.has_ended:
            self._settle(episode)

    def _settle(self, episode: _Episode) -> None:
        if not (episode.is_pending and (report := episode.report)):
            return
        episode.is_pending = False
        start_ns = max(episode.reported_ns, report.moment_ns - self._lead_ns)
        end_ns = report.moment_ns + self._lead_ns
        if not (report.is_answer and self._intent_lasts):
            end_ns = min(end_ns, report.until_ns)
        moments = [each for each in episode.moments if start_ns < each.stamp_ns <= end_ns]
        if lesson := self._lesson(episode.person, report, moments):
            others = (each for each in self.memory.lessons if each is not episode.lesson)
            self.memory, episode.lesson = Memory([*others, lesson]), lesson

    def _lesson(self, person: str, report: Report, moments: list[_Moment]) -> Lesson | None:
        if not (moments and report.names):
            return None
        if not self._intents:
            report = self._with_known_target(report, moments)
        told = [(moment, self._possible(report, moment)) for moment in moments]
        told = [(m, possible) for m, possible in told if 0 < m.probs.dot(possible) < 1 - 1e-9]
        if not told:
            return None
        kept = [told[index] for index in lesson_frames(len(told))]
        keys, probs, possible = zip(*((m.keys, m.probs, p) for m, p in kept), strict=True)
        weight = ANSWER_WEIGHT if report.is_answer else 1.0
        return Lesson(person, np.array(keys), np.array(probs), np.array(possible), weight)

    def _with_known_target(self, report: Report, moments: list[_Moment]) -> Report:
        nearest = min(moments, key=lambda each: abs(each.stamp_ns - report.moment_ns))
        assert nearest.targets
        report = report.among(nearest.targets)
        ids = {name: None for each in moments if each.targets for name in each.targets.ids}
        names = tuple(as_known(name, [*ids, NONE]) for name in report.names)
        if not set(names) <= {*ids, NONE}:
            self.ignored["their target was never there"] += 1
        return report._replace(names=names)

    def _possible(self, report: Report, moment: _Moment) -> np.ndarray:
        targets = moment.targets
        names = [targets.ids[place] for place in moment.rivals] if targets else self._intents
        possible = np.zeros(len(moment.probs), bool)
        possible[: len(names)] = [(name in report.names) != report.denies for name in names]
        return possible


def _moment(frame: Frame, keys: np.ndarray, probs: np.ndarray) -> _Moment:
    if frame.targets is None:
        return _Moment(frame.stamp_ns, keys, probs, None)
    rivals = np.argsort(-probs[:-1], kind="stable")[:RIVALS]
    own_keys, shares = np.zeros((RIVALS, keys.shape[1]), np.float32), np.zeros(RIVALS)
    own_keys[: len(rivals)] = units = keys[rivals]
    own_keys[: len(rivals)] /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-6
    shares[: len(rivals)] = probs[rivals] + 1e-12
    return _Moment(frame.stamp_ns, own_keys, shares / shares.sum(), frame.targets, (*rivals,))

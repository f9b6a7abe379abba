"""Labels from the field: the outcomes that the robot reported, and the answers that it got."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qmind_ros.bags.conduct import answered, recorded
from qmind_ros.bags.reader import Bag
from qmind_ros.decision.events import Commitment, Outcome, Place, Question
from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.sensing.frames import SECOND
from qmind_ros.spelling import as_known

if TYPE_CHECKING:
    from qmind_ros.bags.recording import Episode

LONGEST_LEAD_NS = 10 * SECOND  # a report says nothing of what the person meant earlier than this


class Report(NamedTuple):
    person: str
    moment_ns: int  # within the episode that it is about, or after its end
    until_ns: int
    meant: str  # empty if it only says that the robot was wrong
    is_answer: bool = False
    place: Place | None = None  # of the target, whose id may have been given by position


class FieldLabel(NamedTuple):
    episode: "Episode"
    frames: slice
    meant: str
    is_answer: bool


def read_field_labels(
    bag: Bag, spec: DecisionSpec, episodes: Sequence["Episode"], offset_ns: int
) -> tuple[list[FieldLabel], list[str]]:
    """The labels, and warnings. `offset_ns` leads from receive times to the clock of the frames."""
    left_out: Counter[str] = Counter()
    reports = [*_outcomes(bag, spec, offset_ns, left_out), *_answers(bag, spec, offset_ns)]
    by_person: dict[str, list[Episode]] = defaultdict(list)
    for episode in sorted(episodes, key=lambda each: each.stamps_ns[0]):
        by_person[episode.person].append(episode)
    by_episode: dict[int, tuple[Episode, list[Report]]] = {}
    for report in sorted(reports, key=lambda each: each.until_ns):
        own = by_person.get(report.person) or by_person[""]
        if (count := bisect_right(own, report.moment_ns, key=lambda e: e.stamps_ns[0])) == 0:
            left_out["their person or episode is not in the bag"] += 1
        else:
            by_episode.setdefault(own[count - 1].number, (own[count - 1], []))[1].append(report)
    labels = [label for episode, own in by_episode.values() for label in _spans(episode, own)]
    warnings = [
        f"{bag.path}: {n:,} outcomes or answers give no label, as {why}."
        for why, n in left_out.items()
    ]
    return labels, warnings


def _outcomes(
    bag: Bag, spec: DecisionSpec, offset_ns: int, left_out: Counter[str]
) -> Iterator[Report]:
    """The live node's numbers for episodes are not the bag's, so its commitments date them."""
    latest: dict[tuple[str, int], Commitment] = {}
    for event, received_ns in recorded(bag, Commitment, Outcome):
        if isinstance(event, Commitment):
            if not event.retracted:
                latest[event.person, event.episode] = latest[event.person, 0] = event
            continue
        now_ns, commitment = received_ns + offset_ns, latest.get((event.person, event.episode))
        meant, place = as_known(event.intent, spec.intents), None
        if commitment and not (event.intent or event.wrong):
            meant = commitment.target or _served_by(commitment.action, spec)
        if commitment and meant and meant == commitment.target:
            place = commitment.target_pose
        if not commitment and (event.episode or not event.intent):
            left_out["their commitment is not in the bag. Record `commitment` too"] += 1
        elif meant and not spec.has_targets and meant not in spec.intents:
            left_out["their intent is not in the task"] += 1
        else:
            is_dated = event.episode or place or not event.intent
            moment_ns = commitment.stamp_ns if commitment and is_dated else now_ns
            yield Report(event.person, moment_ns, now_ns, meant, place=place)


def _served_by(action: str, spec: DecisionSpec) -> str:
    """The intent for which an action is right, if there is just one."""
    if action not in spec.acts:
        return ""
    served = np.flatnonzero(spec.regrets[spec.acts.index(action)] == 0)
    return spec.intents[served[0]] if len(served) == 1 else ""


def _answers(bag: Bag, spec: DecisionSpec, offset_ns: int) -> Iterator[Report]:
    for question, received_ns in answered(bag, spec.asking.synonyms):
        asked_ns = received_ns + offset_ns
        meant, place = _meaning(question, spec)
        if meant:
            yield Report(question.person, asked_ns, asked_ns, meant, True, place)


def _meaning(question: Question, spec: DecisionSpec) -> tuple[str, Place | None]:
    """Only an answer that one intent alone would give is a label."""
    if spec.has_targets:
        place = dict(zip(question.options, question.option_poses, strict=False)).get(
            question.answer
        )
        return question.answer if place else "", place
    for known in spec.questions:
        if known.name == question.name and question.answer in known.options:
            intents = np.flatnonzero(known.meant_by[known.options.index(question.answer)])
            return spec.intents[intents[0]] if len(intents) == 1 else "", None
    return "", None


def _spans(episode: "Episode", reports: list[Report]) -> Iterator[FieldLabel]:
    """Each outcome covers the time since the one before, and overrules the answers in that."""
    stamps, start, answer = episode.stamps_ns, 0, None

    def label(report: Report, end: int) -> Iterator[FieldLabel]:
        moment_ns = min(report.moment_ns, stamps[-1])
        first = max(start, int(np.searchsorted(stamps, moment_ns - LONGEST_LEAD_NS)))
        if meant := _as_in_bag(report, episode):
            yield FieldLabel(episode, slice(first, end), meant, report.is_answer)

    for report in reports:
        end = int(np.searchsorted(stamps, report.until_ns, side="right"))
        if answer and report.moment_ns - answer.moment_ns > LONGEST_LEAD_NS:
            answered_at = int(np.searchsorted(stamps, answer.until_ns, side="right"))
            yield from label(answer, answered_at)
            start = answered_at
        answer = report if report.is_answer else None
        if not report.is_answer:
            yield from label(report, end)
            start = end
    if answer:
        is_short = stamps[-1] - answer.until_ns <= LONGEST_LEAD_NS // 2
        yield from label(
            answer, len(stamps) if is_short else int(np.searchsorted(stamps, answer.until_ns))
        )


def _as_in_bag(report: Report, episode: "Episode") -> str:
    """A target goes by where it was: ids that follow positions start anew in each run."""
    if report.place is None:
        return report.meant
    frame = int(np.searchsorted(episode.stamps_ns, report.place.stamp_ns, side="right")) - 1
    targets = episode.targets[max(frame, 0)]
    distances = np.linalg.norm(targets.poses[:, :3] - report.place.pose[:3], axis=1)
    return targets.ids[distances.argmin()] if targets.ids else ""

"""Labels from the field: the outcomes that the robot reported, and the answers that it got."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qmind_ros.bags.conduct import answered, recorded
from qmind_ros.bags.reader import Bag
from qmind_ros.decision.events import ANSWERED, Commitment, Outcome
from qmind_ros.decision.reports import LONGEST_LEAD_NS, Report, Reporter
from qmind_ros.decision.spec import DecisionSpec

if TYPE_CHECKING:
    from qmind_ros.bags.recording import Episode


class FieldLabel(NamedTuple):
    episode: "Episode"
    frames: slice
    meant: str
    is_answer: bool


def read_field_labels(
    bag: Bag, spec: DecisionSpec, episodes: Sequence["Episode"], offset_ns: int
) -> tuple[list[FieldLabel], list[str]]:
    """The labels, and warnings. `offset_ns` leads from receive times to the clock of the frames."""
    reporter = Reporter(spec, knows_episodes=False)
    answers = ((q._replace(state=ANSWERED), at) for q, at in answered(bag, spec.asking.synonyms))
    events = [*recorded(bag, Commitment, Outcome), *answers]
    heard = (reporter.hear(event, received_ns + offset_ns) for event, received_ns in events)
    reports, left_out = [report for report in heard if report], reporter.ignored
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
    """Only a report that leaves one intent or target is a label."""
    if report.place:
        frame = int(np.searchsorted(episode.stamps_ns, report.place.stamp_ns, side="right")) - 1
        report = report.among(episode.targets[max(frame, 0)])
    return report.names[0] if len(report.names) == 1 and not report.denies else ""

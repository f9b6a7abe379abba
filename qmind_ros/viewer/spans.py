"""Labels as the page edits them: stretches of time that never overlap for one person."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

SHORTEST = 1e-4  # seconds; what an edit leaves of a label below this is dropped


@dataclass(frozen=True, order=True)
class Span:
    start: float
    end: float
    intent: str = ""  # none in a stretch that has no label
    person: str = ""  # empty for everyone
    others: Mapping[str, str] = field(default_factory=dict, compare=False)  # its other columns

    def overlaps(self, other: "Span") -> bool:
        is_shared = self.person == other.person or not (self.person and other.person)
        return is_shared and self.start < other.end and other.start < self.end


def paint(labels: Iterable[Span], new: Span, people: Collection[str]) -> list[Span]:
    """The labels with `new` over them. With no intent, it only clears its stretch."""
    painted = [new] if new.intent else []
    for old in labels:
        if not old.overlaps(new):
            painted.append(old)
            continue
        rest = [replace(old, end=new.start), replace(old, start=new.end)]
        if new.person and not old.person:  # the others keep what was everyone's
            shared = replace(old, start=max(old.start, new.start), end=min(old.end, new.end))
            rest += [replace(shared, person=each) for each in people if each != new.person]
        painted += [each for each in rest if each.end - each.start >= SHORTEST]
    return sorted(painted)

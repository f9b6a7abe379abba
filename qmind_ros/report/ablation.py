"""What the trainer's comparison of variants says about the user's data."""

from typing import Any, NamedTuple

from qmind_ros.training.options import VARIANTS
from qmind_ros.training.selection import CLEAR_LEAD, LEAST_LEAD


class VariantRow(NamedTuple):
    name: str
    description: str
    loss: float
    cost: float
    low: float
    high: float
    dropped: bool
    leads: dict[str, tuple[float, float]]  # in log loss over other rows, and its standard error


class Effect(NamedTuple):
    """What one part of the filter adds: the lead of a variant over the same one without it."""

    part: str
    better: str
    plainer: str
    lead: float
    error: float

    @property
    def verdict(self) -> str:
        if abs(self.lead) <= max(CLEAR_LEAD * self.error, LEAST_LEAD):
            return "makes no clear difference"
        return "helps" if self.lead > 0 else "hurts"


class Ablation(NamedTuple):
    chosen: str
    reason: str
    rows: list[VariantRow]

    @property
    def effects(self) -> list[Effect]:
        raw = "raw-" if self.chosen.startswith("raw-") else ""
        pairs = {
            "Context": self._context_pair(raw),
            "Coherence": (f"{raw}full", f"{raw}incoherent"),
            "The encoder": ("full", "raw-full"),
        }
        if not raw:
            # The encoder's memory can stand in for context, and so hide that the data has any.
            pairs["Without it, context"] = self._context_pair("raw-")
        leads = {}
        for row in self.rows:
            for other, (lead, error) in row.leads.items():
                leads[row.name, other] = lead, error
                # Only a dropped variant has its comparisons with those that went on.
                leads.setdefault((other, row.name), (-lead, error))
        return [Effect(part, *pair, *leads[pair]) for part, pair in pairs.items() if pair in leads]

    def _context_pair(self, raw: str) -> tuple[str, str]:
        """The full filter stands in for its incoherent limit, if it was tried on more folds."""
        reach = {row.name: 1 if row.dropped else 2 for row in self.rows}
        rotating = max(f"{raw}incoherent", f"{raw}full", key=lambda name: reach.get(name, 0))
        return rotating, f"{raw}bayes"


def read_ablation(training: dict[str, Any]) -> Ablation | None:
    """None for a model file that lacks the record, which a robot has no need of."""
    try:
        rows = [_row(candidate) for candidate in training["candidates"]]
        return Ablation(str(training["chosen"]), str(training["reason"]), rows) if rows else None
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def _row(candidate: dict[str, Any]) -> VariantRow:
    name, (low, high) = candidate["name"], candidate["interval"]
    numbers = candidate["loss"], candidate["cost"], low, high
    loss, cost, low, high = map(float, numbers)
    leads = {other: (float(a), float(b)) for other, (a, b) in candidate["leads"].items()}
    return VariantRow(
        name, VARIANTS[name].description, loss, cost, low, high, candidate["dropped"], leads
    )

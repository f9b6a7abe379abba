"""What the trainer's comparison of variants says about the user's data."""

from typing import Any, NamedTuple

from qmind_ros.training.options import VARIANTS

CLEAR = 2.0  # standard errors


class Row(NamedTuple):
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
        if abs(self.lead) <= CLEAR * self.error or round(self.lead, 3) == 0:
            return "makes no clear difference"
        return "helps" if self.lead > 0 else "hurts"


class Ablation(NamedTuple):
    chosen: str
    reason: str
    rows: list[Row]

    @property
    def effects(self) -> list[Effect]:
        raw = "raw-" if self.chosen.startswith("raw-") else ""
        pairs = {
            "Context": (f"{raw}incoherent", f"{raw}bayes"),
            "Coherence": (f"{raw}full", f"{raw}incoherent"),
            "The encoder": ("full", "raw-full"),
        }
        leads = {
            (other, row.name): (-a, e) for row in self.rows for other, (a, e) in row.leads.items()
        }
        return [Effect(part, *pair, *leads[pair]) for part, pair in pairs.items() if pair in leads]


def read_ablation(training: dict[str, Any]) -> Ablation | None:
    """None for a model file that lacks the record, which a robot has no need of."""
    try:
        rows = [_row(**candidate) for candidate in training["candidates"]]
        return Ablation(str(training["chosen"]), str(training["reason"]), rows) if rows else None
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def _row(
    name: str, loss: float, cost: float, interval: list, dropped: bool, **rest: dict[str, list]
) -> Row:
    low, high = map(float, interval)
    leads = {other: (float(a), float(e)) for other, (a, e) in rest.get("leads", {}).items()}
    return Row(
        name, VARIANTS[name].description, float(loss), float(cost), low, high, dropped, leads
    )

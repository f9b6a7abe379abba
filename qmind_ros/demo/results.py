"""What the robot did in each trial, and whether that was right."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from qmind_ros.decision.events import Commitment
from qmind_ros.demo.recording import Trial


@dataclass
class DemoResult:
    trial: Trial
    commitments: list[Commitment] = field(default_factory=list)
    asked: bool = False

    @property
    def verdict(self) -> str:
        """A wrong commitment stays wrong when it is retracted, for the robot had begun to move."""
        right_deed = self.trial.plan.right_deed
        if any((each.target or each.action) != right_deed for each in self.commitments):
            return "wrong"
        if not right_deed:
            return "wrong" if self.asked else "right"
        return "right" if self.commitments and not self.commitments[-1].retracted else "undecided"

    @property
    def deeds(self) -> str:
        steps = ["ask"] if self.asked else []
        for c in self.commitments:
            deed, seconds = (
                f"{c.action} {c.target}".strip(),
                (c.stamp_ns - self.trial.start_ns) / 1e9,
            )
            steps.append("retract" if c.retracted else f"{deed} at {seconds:.1f} s")
        return ", ".join(steps) or "nothing"


def result_at(results: Sequence[DemoResult], stamp_ns: int) -> DemoResult:
    """That of the trial which had last begun."""
    return next((o for o in reversed(results) if o.trial.start_ns <= stamp_ns), results[0])


def summary(results: Sequence[DemoResult]) -> str:
    verdicts = Counter(result.verdict for result in results)
    return (
        f"{len(results)} trials: {verdicts['right']} right, {verdicts['wrong']} wrong, "
        f"{verdicts['undecided']} undecided; asked in {sum(o.asked for o in results)}."
    )

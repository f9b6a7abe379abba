"""What the decider keeps of each person."""

from dataclasses import dataclass, field

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import Decision
from qmind_ros.decision.rules import Move, Round
from qmind_ros.decision.trust import Check

# Time that fits no intent must be made up for by as much that does, between these many seconds.
NOVEL_SECONDS = (0.25, 10.0)


@dataclass(slots=True)
class PersonState:
    """Where the robot stands with one person in one episode."""

    estimate: Estimate  # the newest
    heard_ns: int = 0  # when that came
    decision: Decision | None = None
    round: Round = field(default_factory=Round)
    taken: Move | None = None  # the round's commitment, even once the robot has closed it
    opposed_since: float | None = None  # seconds into the episode
    quiet_until_ns: int = 0
    joined_late: bool = False  # so a decider before this one may have committed
    check: Check | None = None  # of this round, while the robot earns trust
    novel_seconds: float = 0.0

    @property
    def seems_novel(self) -> bool:
        return self.estimate.novel or self.novel_seconds > NOVEL_SECONDS[0]

    def begin_round(self) -> None:
        self.round, self.check = Round(self.estimate.elapsed, self.estimate.elapsed), None

    def goes_on_with(self, estimate: Estimate) -> bool:
        """A belief node that starts again numbers its episodes anew."""
        before = self.estimate
        return before.episode == estimate.episode and before.elapsed <= estimate.elapsed

    def take(self, estimate: Estimate, now_ns: int) -> None:
        if estimate.novel or self.novel_seconds:
            step = (estimate.elapsed - self.estimate.elapsed) * (1 if estimate.novel else -1)
            self.novel_seconds = min(max(self.novel_seconds + step, 0.0), NOVEL_SECONDS[1])
        self.estimate, self.heard_ns = estimate, now_ns

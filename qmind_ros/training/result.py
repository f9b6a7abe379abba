"""What a training gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from qmind_ros.bags.recording import Recording
from qmind_ros.belief.inference import Beliefs
from qmind_ros.belief.targets.filter import TargetTrace
from qmind_ros.model.model import Model
from qmind_ros.training.comparison import Candidate

Traces = Sequence[Sequence[Beliefs | TargetTrace]]  # for each recording's episodes


@dataclass(frozen=True)
class Training:
    model: Model
    recordings: list[Recording]
    held_out: Traces  # from filters that never saw them
    candidates: list[Candidate]
    reason: str
    notes: list[str]

"""The task file: what a person may intend, what the robot senses, and what its actions cost."""

from dataclasses import dataclass
from pathlib import Path

from qmind_ros.belief.parameters import MOST_DIMENSIONS
from qmind_ros.decision.spec import DECISION_KEYS, DecisionSpec, parse_decision
from qmind_ros.files import read_text
from qmind_ros.sensing.spec import SENSING_KEYS, SensingSpec, parse_sensing
from qmind_ros.settings import Setting, parse_settings
from qmind_ros.spelling import folded

MOST_TASK_BYTES = 256 * 1024
MOST_INTENTS = MOST_DIMENSIONS


@dataclass(frozen=True)
class Task:
    text: str  # as the user wrote it, which is what the model file stores
    intents: tuple[str, ...]  # none in a task with targets
    sensing: SensingSpec
    decision: DecisionSpec


def read_task(path: Path) -> Task:
    return parse_task(read_text(Path(path), "task file", MOST_TASK_BYTES), str(path))


def parse_task(text: str, source: str) -> Task:
    """`source` names the text in errors."""
    setting = parse_settings(text, source)
    keys = setting.keys(("inputs", "actions"), ("intents", *SENSING_KEYS, *DECISION_KEYS))
    if "intents" not in keys and "targets" not in keys:
        setting.refuse("the key 'intents' is missing. Add it, or `targets`.")
    if "intents" in keys and "targets" in keys:
        keys["targets"].refuse("targets take the place of `intents`. Remove one of the two.")
    intents = _parse_intents(keys["intents"]) if "intents" in keys else ()
    return Task(text, intents, parse_sensing(keys), parse_decision(keys, intents))


def _parse_intents(setting: Setting) -> tuple[str, ...]:
    intents = setting.names()
    if not 2 <= len(intents) <= MOST_INTENTS:
        setting.refuse(f"list from 2 to {MOST_INTENTS} intents, like [handover, withdraw].")
    # Labels are matched in any letter case.
    if len({folded(intent) for intent in intents}) < len(intents):
        setting.refuse("two intents differ only in letter case, or not visibly. Rename one.")
    return intents

"""What the decider says and hears: the ROS-free forms of the messages with the same names."""

from collections.abc import Sequence
from typing import NamedTuple

# Decision.state
WATCHING = "watching"
ASKING = "asking"
COMMITTED = "committed"
UNDECIDED = "undecided"
STALE = "stale"
ENDED = "ended"

# Question.state
OPEN = "open"
ANSWERED = "answered"
TIMED_OUT = "timed_out"
CANCELLED = "cancelled"


class Decision(NamedTuple):
    stamp_ns: int
    person: str
    episode: int
    action: str
    actions: Sequence[str]
    expected_costs: Sequence[float]
    intents: Sequence[str]
    probabilities: Sequence[float]
    state: str = WATCHING
    reason: str = ""
    committed_action: str = ""
    question: str = ""


class Commitment(NamedTuple):
    stamp_ns: int
    person: str
    episode: int
    elapsed: float
    action: str
    retracted: bool = False
    fallback: bool = False
    intent: str = ""
    confidence: float = 0.0
    expected_cost: float = 0.0
    reason: str = ""


class Question(NamedTuple):
    stamp_ns: int
    id: int
    person: str
    episode: int
    name: str
    text: str
    options: Sequence[str]
    timeout: float
    state: str = OPEN
    answer: str = ""


class Answer(NamedTuple):
    stamp_ns: int
    id: int
    person: str
    option: str


Event = Decision | Commitment | Question

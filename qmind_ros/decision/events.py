"""What the decider says and hears: the ROS-free forms of the messages with the same names."""

from collections.abc import Sequence
from typing import NamedTuple

# Decision.state
WATCHING = "watching"
ASKING = "asking"
COMMITTED = "committed"
UNDECIDED = "undecided"
STALE = "stale"
UNFAMILIAR = "unfamiliar"
ENDED = "ended"

# Question.state
OPEN = "open"
NOT_UNDERSTOOD = "not_understood"
ANSWERED = "answered"
TIMED_OUT = "timed_out"
CANCELLED = "cancelled"

NONE_OF_THESE = "none of these"  # an option, when the person does something that fits no intent

# EndedCommitment.how
CONFIRMED = "confirmed"
WRONG = "wrong"
RETRACTED = "retracted"
EPISODE_ENDED = "episode_ended"
INTERRUPTED = "interrupted"

Pose = tuple[float, ...]  # x y z, then the quaternion x y z w


class Place(NamedTuple):
    """Where a target is."""

    stamp_ns: int = 0
    frame: str = ""
    pose: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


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
    id: int = 0
    target: str = ""
    target_pose: Place = Place()


class EndedCommitment(NamedTuple):
    stamp_ns: int
    commitment: Commitment
    how: str


class ActiveCommitments(NamedTuple):
    stamp_ns: int
    commitments: Sequence[Commitment]
    ended: Sequence[EndedCommitment]
    run_id: int = 0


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
    option_poses: Sequence[Place] = ()


class Answer(NamedTuple):
    stamp_ns: int
    id: int
    person: str
    option: str


class Outcome(NamedTuple):
    stamp_ns: int
    person: str = ""
    episode: int = 0
    intent: str = ""
    wrong: bool = False


Event = Decision | Commitment | Question | ActiveCommitments

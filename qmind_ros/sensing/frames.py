"""What sensing hands to the model."""

from collections.abc import Sequence
from typing import NamedTuple

from qmind_ros.belief.estimate import Targets

SECOND = 10**9


class Frame(NamedTuple):
    """Every input of one person at one time."""

    stamp_ns: int
    person: str  # empty when the task has no {person}
    episode: int  # counts from 1, over all people
    values: Sequence[float]  # NaN where missing
    missing_inputs: tuple[str, ...] = ()
    position: tuple[float, float, float] | None = None
    position_frame: str = ""
    foreign_frames: tuple[tuple[str, str], ...] = ()  # inputs left out for their frame_id, and that
    targets: Targets | None = None


class EpisodeEnd(NamedTuple):
    """Follows an episode's last frame, and has that frame's stamp."""

    stamp_ns: int
    person: str
    episode: int
    arrived: str = ""  # the target that the person came near, if that is what ended it


FrameEvent = Frame | EpisodeEnd

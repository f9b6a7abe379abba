"""What the filter concludes at one frame: the ROS-free form of the `Belief` message."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Targets(NamedTuple):
    """Those that are present at one frame."""

    ids: tuple[str, ...]
    poses: np.ndarray  # (n, 7): x y z, then the quaternion x y z w
    frame: str
    fault: str = ""  # why some or all are missing


class Estimate(NamedTuple):
    stamp_ns: int
    person: str
    episode: int
    elapsed: float  # seconds since the episode's first frame
    probabilities: Sequence[float]
    coherence: float = 0.0
    entropy: float = 0.0  # of the probabilities, in bits
    missing_inputs: tuple[str, ...] = ()
    episode_ended: bool = False  # if so, this repeats the episode's last frame
    position: tuple[float, float, float] | None = None
    position_frame: str = ""
    unfamiliar: bool = False
    settling: bool = False  # an input has yet to show that its sensor works
    input_faults: tuple[str, ...] = ()  # "NAME: cause", for each input that is not trusted
    familiarity: float = 1.0
    interrupted: bool = False  # the episode was ended by the belief node, not by the person
    targets: Targets | None = None  # if so, the probabilities are theirs, and then that of `none`
    arrived: str = ""  # the target at which the episode ended
    novel: bool = False  # the sensors work, but what the person does fits no intent

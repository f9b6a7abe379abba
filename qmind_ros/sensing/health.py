"""How each input is doing, for diagnostics and `qmind inspect`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InputHealth:
    name: str
    origin: str  # the topic, or the two TF frames
    messages: int
    rate: float  # recent messages a second, over all people
    usual_rate: float  # in the training bags, for one person
    age: float | None  # seconds since the last message; None if there has been none
    silent: bool  # no message within the input's timeout
    invalid: int  # messages with NaN, infinity or a zero quaternion
    late: int  # messages that came after their frame had gone; later frames use them
    drops: dict[str, int]  # by cause
    hint: str = ""  # why a TF input is silent

"""What the training bags settled about the inputs. It is stored in the model file."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from qmind_ros.errors import QmindError
from qmind_ros.sensing.names import parse_path
from qmind_ros.sensing.spec import DELAYS, RATES

MOST_FEATURES = 2048
TF_TYPE = "tf2_msgs/msg/TFMessage"
ANY_TYPE = ""  # cues and targets are read by their shape
TF_TOPICS = ("/tf", "/tf_static")
ORIENTATION_FEATURES = ("xx", "xy", "xz", "yx", "yy", "yz")

_FIXED_WIDTHS = {"number": 1, "angle": 2, "orientation": len(ORIENTATION_FEATURES), "length": 0}
_SIZED_KINDS = ("array", "joints", "scan", "cue")


@dataclass(frozen=True)
class Part:
    """One piece of a message. A `length` part gives no numbers: it checks an array's size."""

    kind: str
    path: str
    size: int = 0

    @property
    def width(self) -> int:
        return _FIXED_WIDTHS.get(self.kind, self.size)


@dataclass(frozen=True)
class Loss:
    """A sign that the features from `start` to `end` are no measurement."""

    kind: str  # they are all `zeros`, the `quaternion` is zero, or the `covariance` starts with −1
    path: str
    start: int
    end: int


@dataclass(frozen=True)
class InputLayout:
    name: str
    message_type: str
    parts: tuple[Part, ...]
    features: tuple[str, ...]
    period: float = 0.0  # usual seconds between samples
    slowest_period: float = 0.0  # the same for the slowest publisher of its joints
    joints: tuple[str, ...] = ()
    angles: bool = False  # whether each number becomes its cosine and sine
    position: int | None = None  # the first of three features that say where the person is
    frame_ids: tuple[str, ...] = ()  # those of its headers in training; none allows any
    losses: tuple[Loss, ...] = ()


@dataclass(frozen=True)
class Layout:
    rate: float
    max_delay: float
    inputs: tuple[InputLayout, ...]

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return tuple(layout.name for layout in self.inputs)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{each.name}.{name}" for each in self.inputs for name in each.features)

    @cached_property
    def input_of_feature(self) -> tuple[int, ...]:
        return tuple(index for index, each in enumerate(self.inputs) for _ in each.features)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Any) -> "Layout":
        try:
            inputs = tuple(_input_from_json(each) for each in stored["inputs"])
            layout = cls(float(stored["rate"]), float(stored["max_delay"]), inputs)
            _require(RATES[0] <= layout.rate <= RATES[1], "rate")
            _require(DELAYS[0] <= layout.max_delay <= DELAYS[1], "max_delay")
            _require(0 < len(layout.feature_names) <= MOST_FEATURES, "number of features")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise QmindError(
                f"The model's description of its inputs is damaged ({error}). Train it again."
            ) from None
        return layout


def _input_from_json(stored: Any) -> InputLayout:
    layout = InputLayout(
        name=str(stored["name"]),
        message_type=str(stored["message_type"]),
        parts=tuple(Part(str(p["kind"]), str(p["path"]), int(p["size"])) for p in stored["parts"]),
        features=tuple(map(str, stored["features"])),
        period=float(stored["period"]),
        slowest_period=float(stored["slowest_period"]),
        joints=tuple(map(str, stored["joints"])),
        angles=bool(stored["angles"]),
        position=None if stored["position"] is None else int(stored["position"]),
        frame_ids=tuple(map(str, stored.get("frame_ids", ()))),
        losses=tuple(
            Loss(str(each["kind"]), str(each["path"]), int(each["start"]), int(each["end"]))
            for each in stored.get("losses", ())
        ),
    )
    for loss in layout.losses:
        _require(loss.kind in ("zeros", "quaternion", "covariance"), "sign of a loss")
        _require(0 <= loss.start <= loss.end <= len(layout.features), "sign of a loss")
        parse_path(loss.path)
    for part in layout.parts:
        _require(part.kind in (*_FIXED_WIDTHS, *_SIZED_KINDS) and part.size >= 0, "kind of field")
        _require(bool(parse_path(part.path)) or part.kind == "orientation", "path")
        _require((part.kind == "joints") == bool(layout.joints), "joints")
        _require(part.kind != "joints" or part.size == len(layout.joints), "joints")
    width = sum(part.width for part in layout.parts) * (2 if layout.angles else 1)
    _require(0 < width == len(layout.features), "number of features")
    _require(0 < layout.period < 1e9 and 0 <= layout.slowest_period < 1e9, "period")
    _require(layout.position is None or 0 <= layout.position <= width - 3, "position")
    return layout


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"bad {what}")

"""Panels as rviz markers.

A panel is a flat card in the y-z plane that faces -x, as the robot sees someone who stands before
it, unless it is given a yaw. It is laid out in card widths, `across` from the left edge and
`down` from the top.
"""

import math
import statistics
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from qmind_ros.decision.events import ENDED, STALE
from qmind_ros.sensing.names import is_optical
from qmind_ros.views.colours import intent_colour, state_colours
from qmind_ros.views.panels import HISTORY_SECONDS, Panel, one_line

MOST_BARS = 6
LIFETIME_SECONDS = 3  # so that a monitor that is killed leaves no picture that looks alive
_IDS_PER_PANEL = 100
_CARDS_IN_A_ROW = 4
_SPACING = 1.05  # the least between the middles of two cards, in card widths
_FIXED_PLACE = (1.5, 0.0, 1.0)  # metres; the foot of the first card
_HEADROOM = 0.3  # metres between a person's position and their card

_MARGIN, _ROW, _BANNER, _CHART = 0.04, 0.095, 0.13, 0.2
_BAR_LEFT, _BAR_RIGHT = 0.4, 0.79
_LAYER = 0.004  # between things that overlap, so that they do not flicker
_CARD, _TROUGH, _INK, _FAINT_INK, _WARNING = "#16181D", "#30343C", "#FFFFFF", "#A8AEB8", "#FF9E80"


@dataclass(frozen=True)
class _Stand:
    """Where a card stands, and how large it is."""

    frame: str
    foot: tuple[float, float, float]  # the middle of its lower edge: forward, left and up
    yaw: float
    width: float

    def beside(self, others: Sequence["_Stand"]) -> "_Stand":
        """This stand, moved to the right as far as it takes to cover none of the `others`."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        lefts = []
        for other in others:
            x, y, z = (theirs - ours for theirs, ours in zip(other.foot, self.foot, strict=True))
            if other.frame == self.frame and max(abs(cos * x + sin * y), abs(z)) < self.width:
                lefts.append(cos * y - sin * x)
        spacing, shift = _SPACING * self.width, 0.0
        for left in sorted(lefts, reverse=True):
            if abs(left - shift) < spacing:
                shift = left - spacing
        x, y, z = self.foot
        return replace(self, foot=(x - sin * shift, y + cos * shift, z))

    def pose(self, offset: Point) -> Pose:
        """The pose in `frame` of a point of the card."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        forward = self.foot[0] + cos * offset.x - sin * offset.y
        left = self.foot[1] + sin * offset.x + cos * offset.y
        up = self.foot[2] + offset.z
        w, z = math.cos(self.yaw / 2), math.sin(self.yaw / 2)
        if is_optical(self.frame):
            turn = Quaternion(x=(w - z) / 2, y=-(w + z) / 2, z=(w + z) / 2, w=(w - z) / 2)
            return Pose(position=Point(x=-left, y=-up, z=forward), orientation=turn)
        return Pose(position=Point(x=forward, y=left, z=up), orientation=Quaternion(z=z, w=w))


class Painter:
    """Draws panels, and deletes what it drew last time and does not need now."""

    def __init__(self, frame: str, width: float = 1.0, yaw: float = 0.0) -> None:
        self._frame, self._width, self._yaw = frame, width, yaw
        self._drawn: dict[tuple[str, int], Header] = {}

    def paint(self, panels: Sequence[Panel], has_tf: bool = True) -> MarkerArray:
        """Without TF, rviz can show only the monitor's own frame, so all is drawn in that."""
        markers: list[Marker] = []
        stands: list[_Stand] = []
        for panel in panels:
            stand = _Stand(*self._place(panel, has_tf), self._yaw, self._width)
            stands.append(stand.beside(stands))
            markers += _Card(panel, stands[-1]).markers
        markers += _target_marks(panels, self._frame)
        before, self._drawn = self._drawn, {(m.ns, m.id): m.header for m in markers}
        markers += [
            Marker(header=header, ns=key[0], id=key[1], action=Marker.DELETE)
            for key, header in before.items()
            if key not in self._drawn
        ]
        return MarkerArray(markers=markers)

    def _place(self, panel: Panel, has_tf: bool) -> tuple[str, tuple[float, float, float]]:
        """The frame of a card, and the middle of its foot with x forward and z up."""
        frame = panel.position_frame or self._frame
        if panel.position and (has_tf or frame == self._frame):
            x, y, z = panel.position
            forward, left, up = (z, -x, -y) if is_optical(frame) else (x, y, z)
            return frame, (forward, left, up + _HEADROOM)
        row, column = divmod(panel.slot, _CARDS_IN_A_ROW)
        side = (column + 1) // 2 * (-1) ** column  # the middle first, then right and left in turn
        x, y, z = _FIXED_PLACE
        aside, above = 1.1 * self._width * side, 1.4 * self._width * row
        sin, cos = math.sin(self._yaw), math.cos(self._yaw)
        return self._frame, (x - sin * aside, y + cos * aside, z + above)


class _Card:
    def __init__(self, panel: Panel, stand: _Stand) -> None:
        self._panel, self._stand, self._width = panel, stand, stand.width
        # A zero stamp means the latest transform, whichever clock rviz is on.
        self._header = Header(frame_id=stand.frame)
        self._shown = panel.shown_intents(MOST_BARS)
        self._faded = panel.state in (STALE, ENDED)
        lines = bool(panel.person) + len(self._shown) + 1 + bool(panel.missing_inputs)
        self._height = _BANNER + _CHART + (lines + 0.8) * _ROW + 2.5 * _MARGIN
        self.markers: list[Marker] = []
        unscaled = Vector3(x=1.0, y=1.0, z=1.0)
        self._shapes = self._add("card", Marker.TRIANGLE_LIST, _INK, unscaled, Point())
        self._draw()

    def _draw(self) -> None:
        panel = self._panel
        self._rectangle(0.0, 1.0, 0.0, self._height, _CARD, layer=0)
        down = 0.0
        if panel.person:
            self._text(panel.person, 0.5, _ROW / 2, 0.065, _INK, room=0.9)
            down += _ROW
        down = self._banner(down) + _MARGIN / 2
        for z in self._shown:
            p = panel.probabilities[z]
            self._bar(down, panel.intents[z], p, f"{p:.0%}", self._colour(z))
            down += _ROW
        self._chart(down + _MARGIN / 2)
        down += _CHART + _MARGIN
        self._bar(down, "coherence", panel.coherence_share, f"{panel.coherence:.2f}", None)
        if panel.missing_inputs:
            missing = f"missing: {', '.join(panel.missing_inputs)}"
            self._text(missing, 0.5, down + 1.5 * _ROW, 0.055, _WARNING, room=0.92)

    def _banner(self, top: float) -> float:
        ink, ground = state_colours(self._panel.state)
        bottom = top + _BANNER + 0.8 * _ROW
        self._rectangle(0.0, 1.0, top, bottom, ground, layer=1)
        state = self._panel.state.upper()
        if self._panel.detail:
            self._text(state, 0.5, top + 0.062, 0.085, ink, room=0.92)
            self._text(self._panel.detail, 0.5, bottom - 0.058, 0.075, ink, room=0.92)
        else:
            self._text(state, 0.5, (top + bottom) / 2, 0.085, ink, room=0.92)
        return bottom

    def _bar(self, top: float, name: str, share: float, value: str, colour: str | None) -> None:
        """A bar with no colour of its own is a thin grey one, which is not taken for an intent."""
        middle, half = top + _ROW / 2, _ROW * (0.36 if colour else 0.12)
        ink, size = (_INK, 0.065) if colour and not self._faded else (_FAINT_INK, 0.055)
        end = _BAR_LEFT + (_BAR_RIGHT - _BAR_LEFT) * max(share, 0.0)
        self._rectangle(_BAR_LEFT, _BAR_RIGHT, middle - half, middle + half, _TROUGH, layer=1)
        self._rectangle(_BAR_LEFT, end, middle - half, middle + half, colour or _FAINT_INK, layer=2)
        self._text(name, _BAR_LEFT / 2, middle, size, ink, room=_BAR_LEFT - _MARGIN)
        self._text(value, (_BAR_RIGHT + 1) / 2 - 0.005, middle, size, ink, room=0.17)

    def _chart(self, top: float) -> None:
        """The last seconds of each probability, with the present at the right edge."""
        left, right, history = _MARGIN, 1 - _MARGIN, self._panel.history
        self._rectangle(left, right, top, top + _CHART, _TROUGH, layer=1)
        if len(history) < 2:
            return
        ages = [min((history[-1][0] - then) / HISTORY_SECONDS, 1.0) for then, _ in history]
        thickness = Vector3(x=0.012 * self._width)
        for place, z in enumerate(self._shown):
            line = self._add("history", Marker.LINE_STRIP, self._colour(z), thickness, Point())
            layer = 3 + place / 4
            line.points = [
                self._point(right - age * (right - left), top + _CHART * (0.95 - 0.9 * p[z]), layer)
                for age, (_, p) in zip(ages, history, strict=True)
            ]

    def _colour(self, intent: int) -> str:
        return "#6B717B" if self._faded else intent_colour(intent)

    def _rectangle(
        self, left: float, right: float, top: float, bottom: float, colour: str, layer: int
    ) -> None:
        a, b = self._point(left, top, layer), self._point(right, top, layer)
        c, d = self._point(right, bottom, layer), self._point(left, bottom, layer)
        self._shapes.points += [a, d, c, a, c, b]
        self._shapes.colors += [_rgba(colour)] * 6

    def _text(
        self, text: str, across: float, down: float, size: float, colour: str, room: float
    ) -> None:
        """Centred text that shrinks, and then is cut, to fit its `room`."""
        letter = 0.5  # about the width of a letter over its height
        text = _ascii(one_line(text, int(room / (0.6 * size * letter)))).strip() or "?"
        height = min(size, room / (len(text) * letter)) * self._width
        # rviz2 takes scale.x as the width of a space, and without it makes each a metre wide.
        scale, at = Vector3(x=height / 2, z=height), self._point(across, down, layer=10)
        self._add("text", Marker.TEXT_VIEW_FACING, colour, scale, at).text = text

    def _add(self, ns: str, kind: int, colour: str, scale: Vector3, at: Point) -> Marker:
        marker = Marker(
            header=self._header,
            ns=ns,
            id=self._panel.slot * _IDS_PER_PANEL + sum(m.ns == ns for m in self.markers),
            type=kind,
            pose=self._stand.pose(at),
            scale=scale,
            color=_rgba(colour),
            lifetime=Duration(sec=LIFETIME_SECONDS),
            frame_locked=True,
        )
        self.markers.append(marker)
        return marker

    def _point(self, across: float, down: float, layer: float) -> Point:
        """From the middle of the card's foot."""
        width = self._width
        return Point(
            x=-layer * _LAYER * width, y=(0.5 - across) * width, z=(self._height - down) * width
        )


def _target_marks(panels: Sequence[Panel], own_frame: str) -> Iterator[Marker]:
    """A ball on each target, as large as its probability for whoever most wants it."""
    wanted: dict[str, tuple[float, int, Panel]] = {}
    for panel in panels:
        if panel.state not in (STALE, ENDED):
            for z, place in enumerate(panel.target_places):
                name, p = panel.intents[z], panel.probabilities[z]
                if math.isfinite(sum(place)) and p >= wanted.get(name, (0.0,))[0]:
                    wanted[name] = p, z, panel
    places = [panel.target_places[z] for _, z, panel in wanted.values()]
    size = _target_size(places)
    for number, ((name, (p, z, panel)), (x, y, height)) in enumerate(
        zip(wanted.items(), places, strict=True)
    ):
        header = Header(frame_id=panel.position_frame or own_frame)
        shared = {"header": header, "id": number, "lifetime": Duration(sec=LIFETIME_SECONDS)}
        width, lift = size * (0.25 + 0.75 * math.sqrt(p)), 0.8 * size
        ball = Marker(
            ns="targets", type=Marker.SPHERE, color=_rgba(intent_colour(z), 0.7), **shared
        )
        ball.pose.position, ball.scale = (
            Point(x=x, y=y, z=height),
            Vector3(x=width, y=width, z=width),
        )
        words = Marker(ns="target text", type=Marker.TEXT_VIEW_FACING, color=_rgba(_INK), **shared)
        above = (x, y - lift, height) if is_optical(header.frame_id) else (x, y, height + lift)
        words.pose.position = Point(x=above[0], y=above[1], z=above[2])
        words.scale = Vector3(x=0.2 * size, z=0.4 * size)
        words.text = _ascii(f"{one_line(name, 24)} {p:.0%}")
        yield from (ball, words)


def _target_size(places: Sequence[Sequence[float]]) -> float:
    """Half the usual way to a neighbour, so that cups on a table and doors in a hall both read."""
    gaps = [min((math.dist(a, b) for b in places if a != b), default=0.3) for a in places]
    return min(0.5 * statistics.median(gaps or [0.3]), 1.0)


@lru_cache
def _rgba(colour: str, opacity: float = 1.0) -> ColorRGBA:
    red, green, blue = (byte / 255 for byte in bytes.fromhex(colour[1:]))
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)


def _ascii(text: str) -> str:
    """The font of rviz has no other letters."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return plain.encode("ascii", "replace").decode()

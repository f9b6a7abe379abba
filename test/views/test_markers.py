from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.views import INTENTS, LEANING
from visualization_msgs.msg import Marker

from qmind_ros.views.colours import intent_colour
from qmind_ros.views.markers import Painter
from qmind_ros.views.panels import Panel

PANEL = Panel(0, "p1", INTENTS, LEANING, [(0.0, LEANING), (1.0, LEANING)], 0.25, "watching", "")


def paint(panel, has_tf=True, **options):
    return Painter("base_link", **options).paint([panel], has_tf).markers


def xyz(point):
    return np.array([point.x, point.y, point.z])


def hex_colour(colour):
    return "#" + bytes(round(255 * c) for c in (colour.r, colour.g, colour.b)).hex().upper()


def bar_length(card, colour):
    corners = zip(card.points, card.colors, strict=True)
    return np.ptp([point.y for point, painted in corners if hex_colour(painted) == colour])


def test_each_intent_has_a_named_bar_of_its_own_colour_as_long_as_its_probability():
    markers = paint(PANEL)
    lengths = np.array([bar_length(markers[0], intent_colour(z)) for z in range(3)])
    assert lengths / lengths.sum() == pytest.approx(LEANING)
    assert {"p1", "WATCHING", *INTENTS, "70%", "coherence", "0.25"} <= {m.text for m in markers}
    lines = [hex_colour(m.color) for m in markers if m.type == Marker.LINE_STRIP]
    assert lines == [intent_colour(z) for z in range(3)]


@given(st.lists(st.sets(st.integers(0, 5)), min_size=2, max_size=4), st.integers(2, 40))
def test_rviz_is_left_with_just_the_last_picture_and_no_id_comes_twice(crowds, intents):
    painter, in_rviz = Painter("base_link"), set()
    for crowd in crowds:
        even = [1 / intents] * intents
        panel = replace(PANEL, intents="i" * intents, probabilities=even, history=[(0, even)] * 2)
        markers = painter.paint([replace(panel, slot=slot) for slot in crowd]).markers
        assert len({(m.ns, m.id) for m in markers}) == len(markers)
        added = {(m.ns, m.id) for m in markers if m.action == Marker.ADD}
        in_rviz = (in_rviz | added) - {(m.ns, m.id) for m in markers if m.action == Marker.DELETE}
        assert in_rviz == added
        assert bool(added) == bool(crowd)


@given(st.text(max_size=200))
def test_any_text_is_in_the_font_of_rviz_and_has_narrow_spaces(text):
    markers = paint(replace(PANEL, person=text, detail=text, intents=(text,) * 3))
    for marker in (m for m in markers if m.type == Marker.TEXT_VIEW_FACING):
        assert marker.text.strip() and marker.text.isascii() and marker.text.isprintable()
        assert 0 < marker.scale.x < marker.scale.z


def test_a_panel_stands_above_its_person():
    card = paint(replace(PANEL, position=(2.0, 1.0, 1.5), position_frame="camera"))[0]
    assert card.header.frame_id == "camera"
    assert xyz(card.pose.position) == pytest.approx([2.0, 1.0, 1.8])


@pytest.mark.parametrize(("position", "has_tf"), [(None, True), ((2.0, 1.0, 1.5), False)])
def test_a_panel_that_rviz_could_not_place_stands_at_a_fixed_place(position, has_tf):
    markers = paint(replace(PANEL, position=position, position_frame="camera"), has_tf)
    assert {m.header.frame_id for m in markers} == {"base_link"}
    assert markers[0].pose == paint(PANEL)[0].pose


def test_panels_at_fixed_places_do_not_overlap():
    feet = [xyz(paint(replace(PANEL, slot=slot))[0].pose.position) for slot in range(9)]
    assert min(np.linalg.norm(a - b) for i, a in enumerate(feet) for b in feet[:i]) > 1.0


@given(st.lists(st.floats(-2, 2), min_size=2, max_size=6))
def test_the_panels_of_people_who_stand_close_move_apart(lefts):
    panels = [replace(PANEL, slot=i, position=(1.0, y, 1.0)) for i, y in enumerate(lefts)]
    cards = [m for m in Painter("base_link").paint(panels).markers if m.ns == "card"]
    assert cards[0].pose.position.y == lefts[0]
    assert min(np.diff(sorted(card.pose.position.y for card in cards))) > 1.0


@pytest.mark.parametrize("yaw", [0.0, 1.0])
@pytest.mark.parametrize(("frame", "up"), [("map", [0, 0, 1]), ("eye_optical_frame", [0, -1, 0])])
def test_a_card_is_upright_and_its_text_is_on_it(frame, up, yaw):
    card, *rest = paint(replace(PANEL, position=(0.0, 0.0, 0.0), position_frame=frame), yaw=yaw)
    q = card.pose.orientation
    turn = Rotation.from_quat([q.x, q.y, q.z, q.w])
    assert turn.apply([0, 0, 1]) == pytest.approx(up)
    for text in (m for m in rest if m.text):
        depth, aside, _ = turn.inv().apply(xyz(text.pose.position) - xyz(card.pose.position))
        assert -0.1 < depth < 0 and abs(aside) < 0.5

import io
import math

import pytest
from rich.console import Console
from support.views import SECOND, belief, decision

from qmind_ros.views.panels import HISTORY_SECONDS, MOST_PANELS, NO_DECISION, Board
from qmind_ros.views.terminal import draw_panels, status_line


def board_with(first_belief, first_decision=None):
    board = Board(episode_gap=2.0)
    board.on_belief(first_belief, 0)
    if first_decision:
        board.on_decision(first_decision, 0)
    return board


def printed(panels, width=100):
    console = Console(file=io.StringIO(), width=width)
    console.print(draw_panels(panels))
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        ({"state": "watching"}, ""),
        ({"state": "asking", "question": "Which one?"}, "Which one?"),
        ({"state": "committed", "committed_action": "hand_over"}, "hand_over"),
        ({"state": "stale", "committed_action": "hand_over"}, ""),
    ],
)
def test_a_panel_shows_the_state_with_its_question_or_action(fields, detail):
    (panel,) = board_with(belief(), decision(**fields)).panels(0)
    assert (panel.state, panel.detail) == (fields["state"], detail)


def test_the_bars_are_the_probabilities_after_the_answers():
    (panel,) = board_with(belief(), decision(probabilities=(0.0, 1.0, 0.0))).panels(0)
    assert panel.probabilities == (0.0, 1.0, 0.0)


def test_a_commitment_is_not_shown_once_the_decision_node_falls_silent():
    board = board_with(belief(), decision(state="committed", committed_action="hand_over"))
    for step in range(1, 30):
        board.on_belief(belief(elapsed=step / 10), step * SECOND // 10)
    assert board.panels(3 * SECOND)[0].state == NO_DECISION


def test_a_new_episode_keeps_the_place_and_nothing_else():
    board = board_with(belief("a"))
    board.on_belief(belief("b", elapsed=3.0), 0)
    board.on_decision(decision("b", state="committed"), 0)
    board.on_belief(belief("b", episode=2), 0)
    board.on_decision(decision("b", state="ended"), 0)  # late, and of the first episode
    panel = board.panels(0)[1]
    assert (panel.slot, panel.state, len(panel.history)) == (1, NO_DECISION, 1)


def test_a_silent_person_goes_stale_and_then_vanishes():
    board = board_with(belief(), decision(state="committed"))
    assert board.panels(2 * SECOND)[0].state == "stale"
    assert board.panels(4 * SECOND) == []


def test_a_slow_rate_is_not_taken_for_silence():
    board = board_with(belief())
    board.on_belief(belief(elapsed=2.0), 2 * SECOND)
    assert board.panels(4 * SECOND)[0].state != "stale"


def test_an_ended_episode_shows_what_was_done_for_a_moment():
    board = board_with(belief(), decision(state="committed", committed_action="hand_over"))
    board.on_belief(belief(episode_ended=True), 0)
    board.on_decision(decision(state="ended"), 0)
    assert [(p.state, p.detail) for p in board.panels(SECOND)] == [("ended", "hand_over")]
    assert board.panels(2 * SECOND) == []


def test_people_vanish_when_time_jumps_back():
    board = Board()
    board.on_belief(belief(), 100 * SECOND)
    assert board.panels(0) == []


def test_a_panel_glides_after_its_person_and_stays_while_they_are_hidden():
    board = board_with(belief(position=(0.0, 0.0, 1.0), position_frame="map"))
    board.on_belief(belief(elapsed=0.1, position=(1.0, 0.0, 1.0), position_frame="map"), 0)
    (moved,) = board.panels(0)
    assert 0.1 < moved.position[0] < 0.5
    board.on_belief(belief(elapsed=0.2), 0)
    board.on_belief(belief(elapsed=0.3, position=(math.nan, 0.0, 0.0)), 0)
    (hidden,) = board.panels(0)
    assert (hidden.position, hidden.position_frame) == (moved.position, "map")


def test_history_is_short_at_any_rate():
    board = Board()
    for step in range(5000):
        board.on_belief(belief(elapsed=step / 500), 0)
    history = board.panels(0)[0].history
    assert len(history) <= 52
    assert history[-1][0] - history[0][0] == pytest.approx(HISTORY_SECONDS, abs=0.2)


def test_a_crowd_gets_a_bounded_number_of_panels_whose_places_are_used_again():
    board = Board()
    for number in range(200):
        board.on_belief(belief(str(number)), 0)
    assert len(board.panels(0)) == MOST_PANELS
    board.on_belief(belief("late"), 60 * SECOND)
    assert [(p.person, p.slot) for p in board.panels(60 * SECOND)] == [("late", 0)]


@pytest.mark.parametrize("probabilities", [(), (1.0,), (math.nan, 0.5, 0.5), (-1.0, 1.0, 1.0)])
def test_a_belief_that_is_none_is_not_drawn(probabilities):
    assert board_with(belief(probabilities=probabilities)).panels(0) == []


def test_of_many_intents_the_most_probable_are_shown_in_the_tasks_order():
    many = belief(probabilities=(0.1, 0.2, 0.05, 0.5, 0.15), intents=tuple("abcde"))
    assert board_with(many).panels(0)[0].shown_intents(3) == [1, 3, 4]


@pytest.mark.parametrize("width", [60, 200])
def test_the_terminal_shows_the_whole_panel(width):
    first = belief("p7", coherence=0.25, missing_inputs=("gaze",))
    panels = board_with(first, decision("p7", state="asking", question="Which one?")).panels(0)
    text = printed(panels, width)
    for part in ("p7", "ASKING", "Which one?", "give", "70%", "0.25", "missing: gaze"):
        assert part in text
    assert status_line(panels[0]) == "p7: asking Which one? (give 70%)"


def test_names_cannot_style_or_steer_the_terminal():
    name = "[/red]\x1b[2Jx"
    panels = board_with(belief(name, intents=(name, "b", "c"), missing_inputs=(name,))).panels(0)
    text = printed(panels) + status_line(panels[0])
    assert "\x1b" not in text
    assert text.count("[/red]") == 5

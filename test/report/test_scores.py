import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import TASK

from qmind_ros.model.task import parse_task
from qmind_ros.report import curves
from qmind_ros.report.ablation import read_ablation
from qmind_ros.report.scores import ScoredEpisode, score_frames
from qmind_ros.training.comparison import mean_interval

SPEC = parse_task(TASK, "task").decision
SURE_LEFT, UNSURE = [0.9, 0.05, 0.05], [0.3, 0.4, 0.3]
seeds = st.integers(0, 2**32 - 1)


def reading(probabilities, labels, weights=None):
    labels, t = np.array(labels), np.arange(len(labels), dtype=float)
    weights = (labels >= 0) * np.array(1.0 if weights is None else weights)
    return ScoredEpisode(0, "", 1, 0.0, t, np.array(probabilities), 0 * t, labels, weights)


def calibrated(seed, frames):
    """Labels drawn from the beliefs themselves."""
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet([0.3] * 3, frames)
    labels = random.multinomial(1, probabilities).argmax(axis=1)
    return score_frames([reading(probabilities, labels, random.uniform(0.1, 1, frames))], SPEC)


def test_scores_are_weighted_means_over_the_labelled_frames():
    beliefs = [SURE_LEFT, UNSURE, SURE_LEFT, SURE_LEFT]
    scores = score_frames([reading(beliefs, [0, 1, -1, 2], [1, 2, 9, 5])], SPEC).scores()
    log_loss = -(np.log(0.9) + 2 * np.log(0.4) + 5 * np.log(0.05)) / 8
    assert scores == pytest.approx(((2 * 0.2 + 5) / 8, 3 / 8, log_loss, 2 / 8, 5 / 8, 1, 3))


def test_a_certain_mistake_has_a_finite_log_loss():
    assert 10 < score_frames([reading([[1.0, 0, 0]], [1])], SPEC).scores().log_loss < 20


def test_time_counts_from_the_episodes_start_or_the_last_change_of_label():
    frames = score_frames([reading([UNSURE] * 7, [-1, 0, -1, 0, 1, 1, 0])], SPEC)
    assert frames.age.tolist() == [1, 3, 0, 1, 0]


def test_the_curve_over_time_shows_when_the_belief_becomes_right():
    curve = curves.over_time(
        score_frames([reading([UNSURE] * 2 + [SURE_LEFT] * 2, [0] * 4)] * 3, SPEC)
    )
    expected = [[0, 1, 2, 3], [0, 0, 1, 1], [1, 1, 0, 0], [0.2, 0.2, 0, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(curve, expected)


def test_episodes_rank_by_cost_and_then_by_belief_in_the_truth():
    beliefs = [[0.99, 0.01, 0], UNSURE, [0, 1, 0], SURE_LEFT]
    frames = score_frames([reading([belief], [0]) for belief in beliefs], SPEC)
    assert frames.worst_first().tolist() == [2, 1, 3, 0]


def test_reliability_tells_honest_beliefs_from_overconfident_ones():
    assert curves.reliability(calibrated(0, 20_000)).calibration_error < 0.015
    bold = curves.reliability(score_frames([reading([SURE_LEFT] * 2, [0, 1])], SPEC))
    assert bold.overconfidence == pytest.approx(0.4)


@given(seeds, st.integers(1, 200))
def test_the_confusion_table_adds_up_to_the_accuracy(seed, length):
    frames = calibrated(seed, length)
    table, shares = curves.confusion(frames), frames.intent_shares()
    np.testing.assert_allclose(table.sum(axis=1), shares > 0)
    assert table.diagonal() @ shares == pytest.approx(frames.scores().accuracy)


@given(seeds)
def test_the_trade_off_falls_to_zero_through_the_tasks_own_point(seed):
    frames = calibrated(seed, 300)
    curve, scores = curves.trade_off(frames), frames.scores()
    assert curve.error_rate[[0, -1]] == pytest.approx([1 - scores.accuracy, 0], abs=1e-9)
    assert (np.diff(curve.error_rate) < 1e-12).all()
    assert np.interp(scores.ask_rate, *curve) == pytest.approx(scores.error_rate, abs=0.005)


def test_the_interval_is_as_wide_as_theory_says():
    values = np.random.default_rng(1).normal(size=400)
    margin = 1.96 * values.std() / 20
    expected = values.mean() - margin, values.mean() + margin
    assert mean_interval(values, np.ones(400)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("lead", "verdict"), [(0.05, "helps"), (-0.05, "hurts"), (0.01, "makes no clear difference")]
)
def test_a_part_of_the_filter_matters_only_beyond_its_noise(lead, verdict):
    row = {"loss": 1, "cost": 1, "interval": [0, 2], "dropped": False}
    candidates = [
        {**row, "name": "incoherent", "leads": {"bayes": [lead, 0.01]}},
        {**row, "name": "bayes", "leads": {"incoherent": [-lead, 0.01]}},
    ]
    [effect] = read_ablation({"chosen": "bayes", "reason": "", "candidates": candidates}).effects
    assert (effect.part, effect.verdict) == ("Context", verdict)

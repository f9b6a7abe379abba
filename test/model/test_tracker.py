import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import reach

from qmind_ros.belief.inference import Inference, trace_episodes
from qmind_ros.model.storage import load_model
from qmind_ros.model.tracker import Tracker
from qmind_ros.sensing.frames import EpisodeEnd, Frame

STEP_NS = 50_000_000


def test_people_who_overlap_and_return_get_the_beliefs_of_a_batch(model_path):
    model, random = load_model(model_path), np.random.default_rng(0)
    tracker, episodes = Tracker(model), [reach(random, intent) for intent in (0, 1, 2, 0)]
    episodes[1][5:9] = np.nan
    estimates = {}
    for pair in ((0, 1), (2, 3)):
        for t in range(len(episodes[0])):
            for person, number in zip("ab", pair, strict=True):
                frame = Frame(t * STEP_NS, person, number, episodes[number][t])
                estimates.setdefault(number, []).append(tracker.update(frame))
        ended = tracker.update(EpisodeEnd(t * STEP_NS, "a", pair[0]))
        assert ended == estimates[pair[0]][-1]._replace(episode_ended=True)
    for number, trace in enumerate(trace_episodes(model.ensemble, episodes)):
        found = [[*each.probabilities, each.coherence] for each in estimates[number]]
        np.testing.assert_allclose(found, np.column_stack(trace[:2]), rtol=0, atol=1e-13)
    last = estimates[3][-1]
    assert last.elapsed == pytest.approx(0.95)
    assert last.entropy == pytest.approx(-np.dot(last.probabilities, np.log2(last.probabilities)))


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.integers(0, 2**32 - 1))
def test_runs_of_any_length_give_what_single_frames_give(model_path, run_lengths, seed):
    ensemble, random = load_model(model_path).ensemble, np.random.default_rng(seed)
    values, fresh = random.normal(size=(150, 3)), random.random(150) < 0.05
    fresh[0], cuts = True, np.cumsum(run_lengths)

    def beliefs(cuts):
        inference = Inference(ensemble)
        runs = zip(np.split(values, cuts), np.split(fresh, cuts), strict=True)
        return np.vstack([np.column_stack(inference.advance(*run).trace) for run in runs])

    np.testing.assert_allclose(beliefs(cuts), beliefs(np.arange(1, 150)), rtol=0, atol=1e-13)


def test_a_value_far_outside_the_training_data_is_named(model_path):
    tracker = Tracker(load_model(model_path))
    tracker.update(Frame(0, "", 1, np.array([0.5, np.nan, 0.0])))
    assert tracker.take_faults() == []
    tracker.update(Frame(STEP_NS, "", 1, np.array([0.5, 0.0, 300.0])))
    assert tracker.take_faults() == ["hand: hand.point.z is far from anything in training"]


def test_a_frame_of_the_wrong_width_is_refused(model_path):
    with pytest.raises(ValueError, match=r"\(5, 3\), not \(5, 2\)"):
        trace_episodes(load_model(model_path).ensemble, [np.zeros((5, 2))])

from itertools import cycle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import reach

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
    for number, trace in enumerate(model.filter.trace(episodes)):
        assert np.array_equal([each.probabilities for each in estimates[number]], trace.probs)
        assert np.array_equal([each.coherence for each in estimates[number]], trace.coherence)
    last = estimates[3][-1]
    assert last.elapsed == pytest.approx(0.95)
    assert last.entropy == pytest.approx(-np.dot(last.probabilities, np.log2(last.probabilities)))


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.integers(0, 2**32 - 1))
def test_runs_of_any_length_give_what_single_frames_give(model_path, run_lengths, seed):
    model, random, events = load_model(model_path), np.random.default_rng(seed), []
    numbers = {"a": 1, "b": 2}
    for t, person in enumerate(random.choice(["a", "b"], 150, p=[0.8, 0.2]).tolist()):
        events.append(Frame(t * STEP_NS, person, numbers[person], random.normal(size=3).tolist()))
        if random.random() < 0.05:
            events.append(EpisodeEnd(t * STEP_NS, person, numbers[person]))
            numbers[person] += 2
    tracker, estimates, lengths = Tracker(model), [], cycle(run_lengths)
    while run := events[len(estimates) :][: next(lengths)]:
        estimates += tracker.update_all(run)
    assert estimates == list(map(Tracker(model).update, events))


def test_a_value_far_outside_the_training_data_is_named(model_path):
    tracker = Tracker(load_model(model_path))
    tracker.update(Frame(0, "", 1, np.array([0.5, np.nan, 0.0])))
    assert tracker.unfamiliar_features() == []
    tracker.update(Frame(STEP_NS, "", 1, np.array([0.5, 0.0, 300.0])))
    assert tracker.unfamiliar_features() == ["hand.point.z"]

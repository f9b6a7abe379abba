import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from qmind_ros.training.dataset import Dataset, frame_weights
from qmind_ros.training.folds import make_folds


def folds_of(labels, bags):
    labels = [np.broadcast_to(label, 6) for label in labels]
    data = Dataset.of("abc", 10.0, [0], [np.zeros((6, 1))] * len(labels), labels, bags)
    return make_folds(data, np.random.default_rng(0))


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 6)), min_size=10, max_size=40))
def test_every_fold_leaves_every_intent_to_learn_from(episodes):
    labels, bags = np.transpose(episodes)
    assume(np.bincount(labels + 1, minlength=4)[1:].min() >= 2)
    folds = folds_of(labels, bags)
    for fold in range(len(folds)):
        assert set(labels[folds.of_episode != fold]) >= {0, 1, 2}
        assert labels[folds.of_episode == fold].max() >= 0


def test_a_person_is_never_on_both_sides():
    bags = np.repeat(np.arange(6), 3)
    folds = folds_of([0, 1, 2] * 6, bags)
    assert folds.unit == "bags"
    assert all(len(set(folds.of_episode[bags == bag])) == 1 for bag in range(6))


def test_a_bag_for_each_intent_is_split_into_neighbouring_episodes():
    labels = np.repeat([0, 1, 2], 8)
    folds = folds_of(labels, bags=labels)
    assert folds.unit == "episodes"
    assert np.array_equal(folds.of_episode[::2], folds.of_episode[1::2])


def test_a_trial_weighs_its_frames_by_time_and_a_stream_evenly():
    trial, stream, unlabelled = frame_weights(list(map(np.array, [[1, -1, 1], [0, 1], [-1]])))
    assert trial == pytest.approx([0.25, 0, 0.75])
    assert stream == pytest.approx([0.5, 0.5])
    assert unlabelled == [0]

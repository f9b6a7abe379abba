import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qmind_ros.belief.encoder import RunningEncoder
from qmind_ros.belief.fit.standardising import fit_encoder
from qmind_ros.belief.sequences import bounds_of, first_frames

seeds = st.integers(0, 2**32 - 1)
FRESH = first_frames(bounds_of([30, 20]))


def wander(seed):
    return np.random.default_rng(seed).normal(size=(50, 3)).cumsum(axis=0)


def fitted(values):
    return fit_encoder(values, FRESH, np.array([0, 0, 1]), rate=20.0, memory=True)


@given(seeds)
def test_features_depend_only_on_the_past_of_their_episode(seed):
    values, other = wander(seed), wander(seed + 1)
    encoder = fitted(values)
    other[30:40] = values[30:40]
    first, second = (RunningEncoder(encoder).advance(x, FRESH) for x in (values, other))
    assert np.array_equal(first[30:40], second[30:40])


@given(seeds, st.sampled_from([1e-6, 1e6]))
def test_units_and_origin_make_no_difference(seed, unit):
    values = wander(seed)
    first, second = (
        RunningEncoder(fitted(x)).advance(x, FRESH) for x in (values, unit * (values + 50))
    )
    np.testing.assert_allclose(first, second, atol=1e-6)


@given(seeds)
def test_a_missing_input_gives_zeros_and_leaves_the_others_alone(seed):
    values = wander(seed)
    encoder, holed = fitted(values), values.copy()
    holed[10:20, 2] = np.nan
    whole, partial = (RunningEncoder(encoder).advance(x, FRESH) for x in (values, holed))
    assert not partial[10:20, encoder.input_of_column == 1].any()
    assert np.array_equal(*(f[:, encoder.input_of_column == 0] for f in (whole, partial)))
    assert np.isfinite(partial).all()

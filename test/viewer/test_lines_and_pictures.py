"""What is drawn is what the bag holds."""

import io
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.bags import write_bag
from support.cameras import compressed, image, plain

from qmind_ros.bags.source import as_source
from qmind_ros.errors import QmindError
from qmind_ros.viewer.guessing import guess
from qmind_ros.viewer.pictures import Pictures, as_jpeg
from qmind_ros.viewer.tracks import BUCKETS, HEIGHT, Track


def colour(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)))[12, 16].tolist()


@given(st.sampled_from([50, 50_000]), st.integers(0, 999))
def test_no_peak_no_missing_value_and_no_pause_is_lost_in_drawing(count, seed):
    peak, hole = np.random.default_rng(seed).choice(count, 2, replace=False)
    times, values = np.arange(count) / count, np.zeros((count, 1))
    values[peak], values[hole] = 1, np.nan
    track = Track.of([(times, values), (times + 2, np.zeros((count, 1)))])
    drawn = track.window(0, 3, np.array([[0], [1]]))
    x, y = np.array(drawn["x"]), np.array(drawn["y"][0])
    assert len(x) <= 2 * BUCKETS + 3 and x[y == HEIGHT] == pytest.approx(times[peak], abs=0.006)
    ((start, end),) = (drawn["buckets"][each] for each in drawn["missing"][0])
    assert start <= times[hole] <= end and y[x.searchsorted(1.5)] == -1


@given(st.integers(0, 999))
def test_a_held_out_guess_is_that_of_a_fit_without_the_example(seed):
    examples, labels = [*np.random.default_rng(seed).normal(size=(9, 5))], np.arange(9) % 3
    without = guess(examples[1:], labels[1:], examples[:1])[1]
    np.testing.assert_allclose(guess(examples, labels, [])[0][:1], without, atol=1e-9)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (image(0, "rgb8", plain(200, 90, 0), padding=4), [200, 90, 0]),
        (image(0, "bgr8", plain(0, 90, 200)), [200, 90, 0]),
        (image(0, "bgra8", plain(0, 90, 200, 255)), [200, 90, 0]),
        (image(0, "mono8", plain(90)), [90] * 3),
        (image(0, "yuv422", plain(128, 90)), [90] * 3),
        (image(0, "16UC1", plain(900, dtype=np.uint16)), [255] * 3),
        (image(0, "32FC1", plain(np.nan, dtype=np.float32)), [0] * 3),
        (compressed(0, plain(200, 90, 0), "png"), [200, 90, 0]),
        (
            compressed(
                0, plain(900, dtype=np.uint16)[..., 0], "png", bytes(12), "16UC1; compressedDepth"
            ),
            [255] * 3,
        ),
    ],
)
def test_a_picture_has_its_colours(message, expected):
    assert colour(as_jpeg(message)) == pytest.approx(expected, abs=3)


def test_a_picture_that_cannot_be_shown_says_why():
    with pytest.raises(QmindError, match="nv21"):
        as_jpeg(image(0, "nv21", plain(0)))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_the_picture_is_that_of_the_cursors_time(tmp_path, storage):
    shots = [
        ("/c", t, image(t, "mono8", np.full((600, 800), 10 * t, np.uint8))) for t in (*range(9), 20)
    ]
    bag = as_source(write_bag(tmp_path / "bag", shots, storage))
    with closing(Pictures()) as pictures:
        assert [colour(pictures.at(bag, "/c", t))[0] for t in (7.1, 0, 20, 3)] == [70, 0, 200, 30]
        assert pictures.at(bag, "/c", 15) is None

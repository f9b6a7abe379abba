import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bags import at, episode_end, float_array, point
from support.sensing import (
    Rig,
    assert_same_frames,
    by_arrival,
    frames_in,
    ramp,
    seconds_of,
    times,
    values_of,
)

from qmind_ros.errors import QmindError
from qmind_ros.sensing.frames import EpisodeEnd

TWO = "hand: {topic: /hand}, slow: {topic: /slow}"


@pytest.fixture(scope="module")
def one_input(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("one"), ramp(0, 3))


@pytest.fixture(scope="module")
def two_inputs(tmp_path_factory):
    training = by_arrival(ramp(0, 3, 100), ramp(0, 3, 5, "/slow"))
    return Rig(tmp_path_factory.mktemp("two"), training, TWO, "rate: 20")


@pytest.fixture
def rig(one_input):
    one_input.restart()
    return one_input


@pytest.fixture
def pair(two_inputs):
    two_inputs.restart()
    return two_inputs


def episodes_of(frames):
    numbers = dict.fromkeys(frame.episode for frame in frames)
    return [[frame for frame in frames if frame.episode == number] for number in numbers]


def later(messages, seconds):
    return [(topic, t + seconds, body) for topic, t, body in messages]


def test_one_input_adds_no_wait(rig):
    for message in ramp(0.37, 2.37):
        assert seconds_of(rig.push([message])) == [round(message[1], 6)]


def test_jitter_in_stamps_costs_no_frame_and_no_wait(rig):
    stamps = np.arange(50) / 10 + np.random.default_rng(0).uniform(-0.004, 0.004, 50)
    for t in stamps:
        (frame,) = rig.push([("/hand", t, point(t, t))])
        assert frame.values[0] == t


def test_frames_lie_on_a_grid_and_take_each_inputs_latest_sample(pair):
    frames = pair.play(by_arrival(ramp(0, 2, 100), ramp(0, 2, 5, "/slow")))
    grid = np.arange(40) / 20
    np.testing.assert_allclose(seconds_of(frames), grid)
    np.testing.assert_allclose(values_of(frames)[:, 0], grid)
    np.testing.assert_allclose(values_of(frames)[:, 3], np.arange(40) // 4 / 5)


@given(st.floats(0, 0.24), st.floats(0, 0.24), st.floats(0, 0.1), st.booleans())
def test_messages_that_arrive_in_time_give_the_same_frames(two_inputs, fast, slow, lag, ticking):
    expected = two_inputs.play(by_arrival(ramp(lag, 2, 100), ramp(0, 2, 5, "/slow")))
    arrivals = by_arrival(ramp(lag, 2, 100, delay=fast), ramp(0, 2, 5, "/slow", delay=slow))
    if abs(lag + fast - slow) > 0.24:
        return
    two_inputs.restart()
    events = []
    for message in arrivals:
        events += two_inputs.framer.tick(at(message[1])) if ticking else []
        events += two_inputs.push([message])
    assert_same_frames(frames_in(events + two_inputs.framer.finish()), expected)


def test_input_that_dies_is_named_and_stops_counting_while_output_goes_on(pair):
    frames, waits = [], []
    for message in by_arrival(ramp(0, 5, 100), ramp(0, 1, 5, "/slow")):
        frames += (new := pair.push([message]))
        waits += [message[1] - stamp for stamp in seconds_of(new)]
    assert len(frames) == 100
    assert max(waits) < pair.layout.max_delay + 0.011
    assert waits[-1] == pytest.approx(0, abs=1e-6)
    assert [frame.missing_inputs for frame in frames[28:30]] == [(), ("slow",)]
    assert np.isnan(values_of(frames)[29:, 3:]).all()
    health = pair.health(5)
    assert health["slow"].silent
    assert health["slow"].age == pytest.approx(4.2)
    assert not health["hand"].silent
    assert health["hand"].rate == pytest.approx(100)


def test_input_that_never_speaks_is_named(pair):
    frames = pair.play(ramp(0, 1, 100))
    assert {frame.missing_inputs for frame in frames} == {("slow",)}
    assert (pair.health(1)["slow"].silent, pair.health(1)["slow"].age) == (True, None)


def test_input_with_a_timeout_holds_its_value_between_changes(tmp_path):
    messages = by_arrival(ramp(0, 9), [("/slow", 0, point(0, 5))])
    rig = Rig(tmp_path, messages, "hand: {topic: /hand}, slow: {topic: /slow, timeout: 60}")
    assert values_of(rig.play(messages))[:, 3].tolist() == [5] * 90


def test_input_that_is_always_late_is_counted_and_used_by_later_frames(pair):
    frames = pair.play(by_arrival(ramp(0, 3, 100), ramp(0, 3, 5, "/slow", delay=0.4)))
    assert len(frames) == 60
    assert 0 < frames[40].values[0] - frames[40].values[3] < 0.41
    assert pair.health()["slow"].late > 10


def test_slow_pipeline_in_the_training_bags_lengthens_the_wait(tmp_path):
    delayed = by_arrival(ramp(0, 3), ramp(0, 3, topic="/slow", delay=0.6))
    rig = Rig(tmp_path, delayed, TWO)
    assert rig.layout.max_delay == 0.85
    values = values_of(rig.play(delayed))
    np.testing.assert_array_equal(values[:, 0], values[:, 3])


def test_inputs_on_different_clocks_are_refused_until_one_uses_receive_time(tmp_path):
    messages = by_arrival(ramp(0, 3), ramp(-900, -897, topic="/slow", delay=900))
    with pytest.raises(QmindError, match="give 'slow' `stamp: received`"):
        Rig(tmp_path, messages, TWO)
    rig = Rig(tmp_path, messages, "hand: {topic: /hand}, slow: {topic: /slow, stamp: received}")
    assert [frame.missing_inputs for frame in rig.play(messages)] == [()] * 30


def test_input_whose_clock_is_wrong_on_the_robot_is_named_and_resets_nothing(pair):
    frames = pair.play(by_arrival(ramp(0, 3, 100), ramp(-900, -897, 5, "/slow", delay=900)))
    assert (len(frames), len(episodes_of(frames))) == (60, 1)
    assert "one clock" in next(iter(pair.health()["slow"].drops))


def test_twice_the_sensor_rate_gives_the_same_frames(rig):
    assert_same_frames(rig.play(ramp(0, 2, 20)), rig.play(ramp(0, 2)))


@pytest.mark.parametrize(("rate", "measured"), [(30, 30), (12.5, 12.5), (1000, 100)])
def test_rate_is_measured_if_left_out(tmp_path, rate, measured):
    assert (
        Rig(tmp_path, ramp(0, 0.4, rate) + ramp(9, 9.4, rate), settings="").layout.rate == measured
    )


@pytest.mark.parametrize("message", [point(None, 1.0), float_array([1.0])])
def test_zero_stamp_or_no_header_means_receive_time(tmp_path, message):
    messages = [("/hand", t, message) for t in times(5, 6)]
    assert seconds_of(Rig(tmp_path, messages).play(messages)) == pytest.approx(times(5, 6))


def test_stamps_that_never_advance_are_refused(tmp_path):
    with pytest.raises(QmindError, match="never advance"):
        Rig(tmp_path, [("/hand", t, point(1, t)) for t in times(0, 3)])


def test_short_silence_gives_no_frames_and_keeps_the_episode(rig):
    frames = rig.play(ramp(0, 1) + ramp(2.5, 3))
    assert seconds_of(frames) == pytest.approx(times(0, 1.3) + times(2.5, 3))
    assert len(episodes_of(frames)) == 1


def test_long_silence_starts_an_episode_on_a_new_grid(rig):
    first, second = episodes_of(rig.play(ramp(0, 1) + ramp(4.03, 5.03)))
    assert (len(first), seconds_of(second)[0], len(second)) == (10, 4.03, 10)


def test_tick_ends_a_silent_episode_once(rig):
    rig.push(ramp(0, 1))
    assert rig.framer.tick(at(2.8)) == []
    assert rig.framer.tick(at(3)) == [EpisodeEnd(at(0.9), "", 1)]
    assert rig.framer.tick(at(9)) == rig.framer.people == []


def test_old_bag_played_fast_on_the_wall_clock_gives_the_same_frames(pair):
    messages = by_arrival(
        *(ramp(s, s + 2, r, t) for s in (0, 9) for r, t in [(100, "/hand"), (5, "/slow")])
    )
    hurried = [(topic, 1e8 + t / 50, body) for topic, t, body in messages]
    assert_same_frames(pair.play(hurried), pair.play(messages))


@pytest.mark.parametrize("clock_loops", [False, True])
@pytest.mark.parametrize("straggler_after", [None, 1, 2, 3, 8])
@pytest.mark.parametrize("length", [1.5, 6])
def test_second_pass_of_a_looping_bag_equals_the_first(rig, clock_loops, straggler_after, length):
    once = ramp(0, length)
    again = later(once, 0 if clock_loops else length)
    if straggler_after:
        again.insert(straggler_after, ("/hand", again[straggler_after - 1][1], once[-1][2]))
    first, second = episodes_of(rig.play(once + again))
    assert_same_frames(second, first)
    assert len(first) == len(once)


def test_loop_of_several_inputs_and_episodes_equals_the_first_pass(pair):
    once = by_arrival(
        *(ramp(s, s + 2, r, t) for s in (0, 9) for r, t in [(100, "/hand"), (5, "/slow")])
    )
    again = later(once, 11)
    again.insert(6, ("/slow", again[5][1], point(10.9, 99)))
    episodes = episodes_of(pair.play(once + again))
    assert len(episodes) == 4
    assert_same_frames(episodes[2] + episodes[3], episodes[0] + episodes[1])


def test_loop_after_a_pause_starts_at_once(rig):
    rig.push(ramp(0, 5))
    assert seconds_of(frames_in(rig.push([("/hand", 9, point(0, 0))]))) == [0]


@pytest.mark.parametrize("stamp", [5.0, 4.8, 4.0, 0.1, -1000])
def test_one_late_or_repeated_message_resets_nothing(rig, stamp):
    messages = ramp(0, 7)
    expected = rig.play(messages)
    messages.insert(51, ("/hand", 5.01, point(stamp, 99)))
    frames = rig.play(messages)
    assert_same_frames(frames, expected)
    assert len(episodes_of(frames)) == sum(rig.health()["hand"].drops.values()) == 1


def test_no_timeout_fires_when_the_clock_starts(rig):
    events = [e for _, _, body in ramp(0, 1) for e in rig.framer.push("/hand", body, 0)]
    events += rig.framer.tick(0) + rig.framer.tick(at(1))
    assert not rig.health(1)["hand"].silent
    events += rig.push(ramp(1, 2))
    assert [event.episode for event in frames_in(events)] == [1] * len(events) == [1] * 20


@pytest.mark.parametrize("sensor_delay", [0, 0.15])
def test_episode_message_cuts_at_its_stamp_though_sensors_lag(rig, sensor_delay):
    events = []
    end = [("", 0.95, episode_end(0.95))]
    for topic, t, body in by_arrival(ramp(0, 2, delay=sensor_delay), end):
        push = rig.framer.push_episode_end
        events += rig.push([(topic, t, body)]) if topic else push(body, at(t))
    first, second = episodes_of(frames_in(events))
    assert (len(first), len(second)) == (10, 10)


def test_reset_ends_the_episode_at_once_and_its_echo_does_not_end_the_next(rig):
    rig.push(ramp(0, 1, delay=500))
    assert rig.framer.end_episode(at(500.95)) == [EpisodeEnd(at(0.9), "", 1)]
    rig.push(ramp(1, 1.1, delay=500))
    assert rig.framer.push_episode_end(episode_end(500.95), at(501)) == []
    assert {frame.episode for frame in rig.push(ramp(1.1, 2, delay=500))} == {2}


@given(st.lists(st.sampled_from([0.1, 0.1, 0.104, 0.05, 0.13, 0.19, 0, -0.1, 0.4, 3]), max_size=60))
def test_lone_input_gives_the_frames_that_it_gives_in_company(one_input, tmp_path_factory, steps):
    twice = "hand: {topic: /hand}, again: {topic: /hand}"
    stamps = enumerate(np.cumsum([9, *steps]))
    messages = [("/hand", i / 10, point(t, i if i % 7 else np.nan)) for i, t in stamps]
    alone = one_input.play(messages)
    together = Rig(tmp_path_factory.getbasetemp(), ramp(0, 1), twice).play(messages)
    assert_same_frames([frame._replace(values=frame.values[:3]) for frame in together], alone)
    assert [frame[5:] for frame in together] == [frame[5:] for frame in alone]


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 12), st.floats(0, 1)), max_size=60))
def test_any_stamps_give_episodes_that_are_in_order_and_end_once(two_inputs, arrivals):
    two_inputs.restart()
    events, now = [], 0.0
    for slow, stamp, wait in arrivals:
        now += wait
        events += two_inputs.push([("/slow" if slow else "/hand", now, point(stamp, 1))])
    for *frames, end in episodes_of(events + two_inputs.framer.finish()):
        assert frames == frames_in(frames)
        assert (np.diff([frame.stamp_ns for frame in frames]) > 0).all()
        assert end == EpisodeEnd(frames[-1].stamp_ns, "", frames[0].episode)

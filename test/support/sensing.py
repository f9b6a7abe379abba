"""Tasks and Framers for tests of sensing. Messages are (topic, seconds received, message)."""

import secrets

import numpy as np
from support.bags import START_NS, at, point, write_bag

from qmind_ros.bags.recording import read_recording
from qmind_ros.bags.survey import survey_layout
from qmind_ros.model.task import parse_task
from qmind_ros.sensing.framer import Framer
from qmind_ros.sensing.frames import Frame

HAND = "hand: {topic: /hand}"


def task_text(inputs=HAND, settings="rate: 10"):
    actions = "{go: {give: 0, take: 1}, stay: {give: 1, take: 0}, ask: 0.2}"
    return f"intents: [give, take]\n{settings}\ninputs: {{{inputs}}}\nactions: {actions}\n"


def task_with(inputs=HAND, settings="rate: 10"):
    return parse_task(task_text(inputs, settings), "task.yaml")


def times(start, end, rate=10):
    """From `start` up to, and without, `end`."""
    return [start + step / rate for step in range(round((end - start) * rate))]


def ramp(start, end, rate=10, topic="/hand", delay=0.0):
    """Points whose x is their stamp."""
    return [(topic, t + delay, point(t, t)) for t in times(start, end, rate)]


def by_arrival(*streams):
    return sorted((each for stream in streams for each in stream), key=lambda each: each[1])


class Rig:
    """A task, with the layout that a bag of `training` messages gives it."""

    def __init__(self, folder, training, inputs=HAND, settings="rate: 10"):
        self.task = task_with(inputs, settings)
        self.bag = write_bag(folder / secrets.token_hex(4), training)
        self.layout = survey_layout([self.bag], self.task)
        self.restart()

    def restart(self):
        self.framer = Framer(self.task.sensing, self.layout)

    def push(self, messages):
        return [e for topic, t, body in messages for e in self.framer.push(topic, body, at(t))]

    def play(self, messages):
        """All the frames that a new Framer makes of the messages."""
        self.restart()
        return frames_in(self.push(messages) + self.framer.finish())

    def recorded(self):
        """The episodes of the training bag."""
        return read_recording(self.bag, self.task, self.layout).episodes

    def health(self, seconds=0.0):
        return {each.name: each for each in self.framer.health(at(seconds))}


def frames_in(events):
    return [event for event in events if isinstance(event, Frame)]


def seconds_of(events):
    return [round((event.stamp_ns - START_NS) / 1e9, 6) for event in events]


def values_of(frames):
    return np.array([frame.values for frame in frames])


def assert_same_frames(found, expected):
    assert expected
    assert seconds_of(found) == seconds_of(expected)
    np.testing.assert_allclose(values_of(found), values_of(expected), atol=1e-12)

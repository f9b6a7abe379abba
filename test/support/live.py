"""What a test plays to live nodes, and reads back. Times are seconds after START_NS."""

from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from qmind_ros.msg import ActiveCommitments, Answer, Belief, Commitment, Decision, Question
from rosgraph_msgs.msg import Clock
from support.bags import at
from support.models import FRAMES, RATE

from qmind_ros.nodes.runtime import LATCHED, MESSAGES, RELIABLE


def point(seconds, x=0.0, y=0.0):
    """With None for `seconds`, a zero stamp. It jitters, as a sensor that works does."""
    jitter = 0.01 * np.random.default_rng(round((seconds or 0) * 100) % 100).normal(size=2)
    header = MESSAGES.header(0 if seconds is None else at(seconds), "base_link")
    return PointStamped(header=header, point=Point(x=x + jitter[0], y=float(y), z=jitter[1]))


def reach_left(start=0.0):
    return [point(start + frame / RATE, y=frame / FRAMES) for frame in range(FRAMES)]


class SimulatedTime:
    def __init__(self, ros):
        self.publisher = ros.publisher(Clock, "/clock", 1)

    def set(self, seconds):
        self.publisher.publish(Clock(clock=MESSAGES.header(at(seconds)).stamp))


class Hand:
    """A sensor, and the beliefs that come of it."""

    def __init__(self, ros, topic="/hand", belief="belief", qos=RELIABLE):
        self._ros = ros
        self.beliefs = ros.collect(Belief, belief)
        self.publisher = ros.publisher(PointStamped, topic, qos)
        self._belief_topic = belief

    def connect(self):
        self._ros.wait_for(self.publisher.get_subscription_count)
        self._ros.wait_for_publisher(self._belief_topic)
        return self

    @property
    def frames(self):
        return [belief for belief in self.beliefs if not belief.episode_ended]

    def play(self, messages):
        """Publish messages that each make a frame, and return their beliefs."""
        before = len(self.frames)
        for message in messages:
            self.publisher.publish(message)
        self._ros.wait_for(lambda: len(self.frames) >= before + len(messages))
        return self.frames[before:]


class Reports:
    """What the nodes say on /diagnostics."""

    def __init__(self, ros):
        self._ros = ros
        self._arrays = ros.collect(DiagnosticArray, "/diagnostics")

    def wait_for(self, name, words="", meanwhile=lambda: None):
        """The next status whose name ends with `name`, and whose message has `words`."""

        def find():
            meanwhile()
            statuses = (status for array in self._arrays for status in array.status)
            return next((s for s in statuses if s.name.endswith(name) and words in s.message), None)

        self._arrays.clear()
        return self._ros.wait_for(find)

    def value(self, name, key):
        return {each.key: each.value for each in self.wait_for(name).values}[key]


class Scene:
    """One person before both nodes, on a clock that moves with their frames."""

    def __init__(self, ros, model, environment=None, **parameters):
        self._ros, self._model, self.seconds = ros, model, 0.0
        self.belief_node = self.start("belief_node")
        self.decision_node = self.start("decision_node", environment=environment, **parameters)
        self.decisions = ros.collect(Decision, "decision")
        self.questions = ros.collect(Question, "question")
        self.commitments = ros.collect(Commitment, "commitment", LATCHED)
        self.active = ros.collect(ActiveCommitments, "active", LATCHED)
        self._answers, self.clock = ros.publisher(Answer, "answer"), SimulatedTime(ros)
        ros.wait_for(self._answers.get_subscription_count)
        self._hand = Hand(ros).connect()
        self.reports = Reports(ros)
        ros.wait_for(lambda: self.clock.publisher.get_subscription_count() == 2)
        self.reports.wait_for("decisions", "Listening", lambda: self.clock.set(0))

    @property
    def standing(self):
        return self.active[-1].commitments if self.active else []

    def start(self, node, **options):
        return self._ros.start(node, model=self._model, use_sim_time=True, **options)

    def send(self, x=0.0, y=0.0):
        self.clock.set(self.seconds)
        self._hand.publisher.publish(point(self.seconds, x, y + 0.01 * np.sin(99 * self.seconds)))
        self.seconds += 0.05

    def step(self, x=0.0, y=0.0):
        """Send a frame, and wait for its decision."""
        stamp = MESSAGES.header(at(self.seconds)).stamp
        self.send(x, y)
        self._ros.wait_for(lambda: any(d.header.stamp == stamp for d in self.decisions[-3:]))

    def hesitate(self, until):
        while not until():
            assert self.seconds < 5, self.decisions[-1]
            self.step()

    def reach_left(self):
        for frame in range(20):
            self.step(y=frame / 20)

    def answer(self, option):
        self._answers.publish(Answer(id=self.questions[0].id, option=option))
        self._ros.spin(0.2)


def process_status(process, field):
    """A number from /proc, such as VmRSS in kB."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))

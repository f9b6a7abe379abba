"""What a test plays to live nodes, and reads back. Times are seconds after START_NS."""

from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from qmind_ros.msg import Belief
from rosgraph_msgs.msg import Clock
from support.bags import at
from support.models import FRAMES, RATE

from qmind_ros.nodes.runtime import MESSAGES, RELIABLE


def point(seconds, x=0.0, y=0.0):
    """With None for `seconds`, a zero stamp."""
    header = MESSAGES.header(0 if seconds is None else at(seconds), "base_link")
    return PointStamped(header=header, point=Point(x=float(x), y=float(y)))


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


def process_status(process, field):
    """A number from /proc, such as VmRSS in kB."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))

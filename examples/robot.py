"""A robot that obeys commitments, asks the questions, and reports how each action went.

    python3 examples/robot.py --ros-args -r __ns:=/qmind

Replace `start`, `stop` and `say` with your own. Here an action takes `work_seconds` and succeeds,
and the person's words come as text on `speech`.
"""

import contextlib
import time

import rclpy
from qmind_ros.msg import ActiveCommitments, Answer, Commitment, Outcome, Question
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

PATIENCE_SECONDS = 2.0  # `active` comes every second while the decision node lives


class Robot(Node):
    def __init__(self) -> None:
        super().__init__("robot")
        self.work_seconds = self.declare_parameter("work_seconds", 2.0).value
        self.held: dict[int, Commitment] = {}  # by id, until `active` no longer lists them
        self.due: dict[int, float] = {}  # when the work on each will be done
        self.heard_at = time.monotonic()
        self.question: Question | None = None
        self.answers = self.create_publisher(Answer, "answer", 10)
        self.outcomes = self.create_publisher(Outcome, "outcome", 10)
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(ActiveCommitments, "active", self.on_active, latched)
        self.create_subscription(Question, "question", self.on_question, 10)
        self.create_subscription(String, "speech", self.on_speech, 10)
        self.create_timer(0.1, self.check)

    def start(self, commitment: Commitment) -> None:
        self.get_logger().info(f"Starting {commitment.action}.")
        self.due[commitment.id] = time.monotonic() + self.work_seconds

    def stop(self, commitment: Commitment) -> None:
        if self.due.pop(commitment.id, None):
            self.get_logger().info(f"Stopping {commitment.action}.")

    def say(self, text: str) -> None:
        self.get_logger().info(f"Saying: {text}")

    def on_active(self, active: ActiveCommitments) -> None:
        self.get_logger().info("The decision node is there.", once=True)
        self.heard_at = time.monotonic()
        self.hold(active.commitments)

    def hold(self, commitments: list[Commitment]) -> None:
        before, self.held = self.held, {each.id: each for each in commitments}
        for key in before.keys() - self.held.keys():
            self.stop(before[key])
        for key in self.held.keys() - before.keys():
            self.start(self.held[key])

    def check(self) -> None:
        if time.monotonic() > self.heard_at + PATIENCE_SECONDS:
            self.hold([])
        for key in [key for key, due in self.due.items() if time.monotonic() > due]:
            del self.due[key]
            done = self.held[key]
            self.get_logger().info(f"Finished {done.action}.")
            # Set `wrong`, or `intent`, if the person turned out to want something else.
            self.outcomes.publish(Outcome(person=done.person, episode=done.episode))

    def on_question(self, question: Question) -> None:
        if question.state == Question.OPEN:
            self.question = question
            self.say(f"{question.text} {', '.join(question.options)}?")
        elif question.state == Question.NOT_UNDERSTOOD:
            self.say(f"Sorry, was that {' or '.join(question.options)}?")
        else:
            self.question = None

    def on_speech(self, speech: String) -> None:
        if self.question:
            self.answers.publish(Answer(id=self.question.id, option=speech.data))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Robot())

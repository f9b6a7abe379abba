"""The action `read_intent`: watch a person until there is a commitment, or the time is up."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from qmind_ros.action import ReadIntent
from qmind_ros.decision.events import Commitment, Decision
from qmind_ros.nodes.runtime import MESSAGES

MOST_GOALS = 256


@dataclass(eq=False)
class _Goal:
    handle: ServerGoalHandle
    seconds_left: float
    result: Future = field(default_factory=Future)
    unsent: Decision | None = None

    def is_about(self, person: str) -> bool:
        return self.handle.request.person in ("", person)


class ReadIntentServer:
    """`standing()` gives the commitments that stand, and `refusal()` why no goal can be taken."""

    def __init__(
        self, node: Node, standing: Callable[[], Iterable[Commitment]], refusal: Callable[[], str]
    ) -> None:
        self._standing, self._refusal, self._logger = standing, refusal, node.get_logger()
        self._goals: list[_Goal] = []
        self._ticked_ns = 0
        self._server = ActionServer(
            node,
            ReadIntent,
            "read_intent",
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=10,
        )

    def __len__(self) -> int:
        return len(self._goals)

    def is_waiting_for(self, person: str) -> bool:
        return any(goal.is_about(person) for goal in self._goals)

    def on_decision(self, decision: Decision) -> None:
        for goal in self._goals:
            if goal.is_about(decision.person):
                goal.unsent = decision

    def on_commitment(self, commitment: Commitment) -> None:
        for goal in [goal for goal in self._goals if goal.is_about(commitment.person)]:
            message = MESSAGES.event(commitment)
            self._finish(goal, ReadIntent.Result(committed=True, commitment=message))

    def tick(self, now_ns: int) -> None:
        """Time that runs back, or starts from zero with /clock, uses up no goal's timeout."""
        passed = max(now_ns - self._ticked_ns, 0) / 1e9 if self._ticked_ns else 0.0
        self._ticked_ns = now_ns
        for goal in list(self._goals):
            if goal.handle.is_cancel_requested or goal.seconds_left <= 0:
                self._finish(goal, ReadIntent.Result(message="The time is up."))
            elif goal.unsent:
                feedback = ReadIntent.Feedback(decision=MESSAGES.event(goal.unsent))
                goal.handle.publish_feedback(feedback)
            goal.seconds_left, goal.unsent = goal.seconds_left - passed, None

    def abort_all(self, message: str) -> None:
        for goal in list(self._goals):
            self._finish(goal, ReadIntent.Result(message=message))

    def _on_goal(self, request: ReadIntent.Goal) -> GoalResponse:
        refusal = self._refusal()
        if not request.timeout >= 0:
            refusal = f"Its timeout is {request.timeout}. Give seconds, or 0 for no limit."
        elif len(self._goals) >= MOST_GOALS:
            refusal = f"{MOST_GOALS} goals are open. Cancel some, or give them a timeout."
        if refusal:
            self._logger.warning(f"A read_intent goal was rejected. {refusal}")
        return GoalResponse.REJECT if refusal else GoalResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> ReadIntent.Result:
        goal = _Goal(handle, handle.request.timeout or math.inf)
        self._goals.append(goal)
        for commitment in self._standing():
            self.on_commitment(commitment)
        result: Any = await goal.result
        if handle.is_cancel_requested:
            handle.canceled()
            return ReadIntent.Result(message="The goal was cancelled.")
        if result.committed:
            handle.succeed()
        else:
            handle.abort()
        return result

    def _finish(self, goal: _Goal, result: ReadIntent.Result) -> None:
        self._goals.remove(goal)
        goal.result.set_result(result)

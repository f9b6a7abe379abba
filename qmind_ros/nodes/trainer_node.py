"""`qmind train` as a node: behind the action `train`, or once from its parameters."""

import threading
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from qmind_ros.action import Train
from qmind_ros.bags.finding import parse_sources
from qmind_ros.errors import QmindError
from qmind_ros.model.task import read_task
from qmind_ros.nodes.parameters import SHOW_OVERRIDES, Option, Parameters
from qmind_ros.nodes.runtime import run_node, wall_timer
from qmind_ros.report.training_job import run_training
from qmind_ros.training.trainer import TrainOptions

OPTIONS = (
    Option("bags", [""], "Bags or patterns to train on once, each BAG or BAG=INTENT."),
    Option("task", "task.yaml", "The task file, unless a goal names one."),
    Option("out", "model.npz", "The model file to write, unless a goal names one."),
    Option("seed", 0, "The seed of a training from `bags`.", limits=(0, 2**32 - 1)),
    Option("variant", "", "The variant to fit to `bags`. Empty chooses on held-out episodes."),
    Option("jobs", 0, "How many cores to use; 0 for all.", limits=(0, 1024)),
    Option("msg", [""], ".msg files or their folders, for types that the bags do not define."),
)
_POLL_SECONDS = 0.2
_INTERRUPTED = 130


class _Cancelled(Exception):
    pass


class Job(threading.Thread):
    """One training, beside the executor so that the node still answers. It never touches ROS."""

    def __init__(self, goal: Train.Goal, parameters: Parameters) -> None:
        super().__init__()
        self._goal, self._given = goal, parameters
        self.cancelled = False
        self.feedback = Train.Feedback(stage="starting")
        self.result = Train.Result(message="Cancelled. Nothing was written.")
        self.start()

    def run(self) -> None:
        try:
            self.result = self._train()
        except _Cancelled:
            pass
        except Exception as error:
            known = isinstance(error, QmindError)
            self.result = Train.Result(message=str(error) if known else traceback.format_exc())

    def _train(self) -> Train.Result:
        goal, parameters = self._goal, self._given
        task = read_task(Path(goal.task or parameters["task"]).expanduser())
        sources = parse_sources(_expand(goal.bags), parameters["msg"]) if goal.bags else []
        options = TrainOptions(
            seed=goal.seed, variant=goal.variant or None, jobs=parameters["jobs"] or None
        )
        out = Path(goal.out or parameters["out"]).expanduser().absolute()
        result = run_training(sources, task, out, options, self._progress)
        return Train.Result(
            success=True,
            message="\n".join([result.summary, *result.notes]),
            model=str(result.model_path),
            report=str(result.report_path or ""),
        )

    def _progress(self, stage: str, share: float) -> None:
        if self.cancelled:
            raise _Cancelled
        self.feedback = Train.Feedback(stage=stage, progress=float(share))


def _expand(words: Iterable[str]) -> Iterator[str]:
    """A launch argument may hold a list."""
    for word in words:
        is_one = Path(word).expanduser().exists()
        yield from [word] if is_one else filter(None, map(str.strip, word.strip("[]").split(",")))


class TrainerNode(Node):
    _job: Job | None = None

    def __init__(self) -> None:
        super().__init__("trainer_node", **SHOW_OVERRIDES)
        self.exit_code: int | None = None
        self._given = parameters = Parameters(self, OPTIONS)
        self._goal: ServerGoalHandle | None = None
        self._finished: Future = Future()
        self._stage = ""
        wall_timer(self, _POLL_SECONDS, self._poll)
        if parameters["bags"]:
            fields = {name: parameters[name] for name in ("bags", "seed", "variant")}
            self._job = Job(Train.Goal(**fields), parameters)
        else:
            self._server = ActionServer(
                self,
                Train,
                "train",
                self._execute,
                goal_callback=self._on_goal,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
            )
            self.get_logger().info("Waiting for goals on the action `train`.")

    def destroy_node(self) -> None:
        if self._job:
            self.exit_code, self._job.cancelled = _INTERRUPTED, True
            self._job.join()
        super().destroy_node()

    def _on_goal(self, goal: Train.Goal) -> GoalResponse:
        if self._job:
            self.get_logger().warning("A goal was refused: cancel the training that is under way.")
            return GoalResponse.REJECT
        self._job, self._finished = Job(goal, self._given), Future()
        return GoalResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> Train.Result:
        self._goal = goal
        result: Any = await self._finished
        if result.success:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return result

    def _poll(self) -> None:
        if (job := self._job) is None:
            return
        if job.feedback.stage != self._stage:
            self._stage = job.feedback.stage
            self.get_logger().info(f"{job.feedback.progress:4.0%} {self._stage}")
        if not job.is_alive():
            self._finish(job.result)
        elif self._goal:
            job.cancelled = self._goal.is_cancel_requested
            self._goal.publish_feedback(job.feedback)

    def _finish(self, result: Train.Result) -> None:
        self._job = self._goal = None
        if result.success:
            self.get_logger().info(result.message)
        else:
            self.get_logger().error(result.message)
        self._finished.set_result(result)
        if self._given["bags"]:
            self.exit_code = 0 if result.success else 1


def main() -> int:
    return run_node(TrainerNode)

"""Sensor messages in, one `Belief` a frame out."""

import gc
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from std_msgs.msg import String
from std_srvs.srv import Trigger

from qmind_ros.messages.results import MessageMaker
from qmind_ros.model.memory_file import memory_path
from qmind_ros.model.model import Model
from qmind_ros.model.tracker import Tracker
from qmind_ros.msg import Belief, EpisodeEnd, Heartbeat
from qmind_ros.nodes.decoding import installed_types
from qmind_ros.nodes.diagnostics import OK, WARN, Report, Stopwatch
from qmind_ros.nodes.input_reports import InputReports
from qmind_ros.nodes.inputs import INPUT_OPTIONS, Inputs, check_patterns
from qmind_ros.nodes.learning import Learning
from qmind_ros.nodes.managed import MODEL_OPTIONS, ModelNode, read_model
from qmind_ros.nodes.parameters import Option
from qmind_ros.nodes.runtime import MESSAGES, advertise, run_node, wall_timer
from qmind_ros.nodes.subscriptions import Listener
from qmind_ros.sensing.framer import Framer
from qmind_ros.sensing.frames import FrameEvent
from qmind_ros.sensing.targets.framer import TargetFramer, make_framer
from qmind_ros.srv import Forget

OPTIONS = (
    *MODEL_OPTIONS,
    *INPUT_OPTIONS,
    Option("learn", True, "Whether to learn from outcomes and answers, and use what was learned."),
    Option("memory", "", "The file for what is learned; by default, one beside the model."),
)
HEARTBEAT_SECONDS = 0.2
_BELIEF_TYPE = "qmind_ros/msg/Belief"
_COMPILER = ThreadPoolExecutor(1)
_KERNEL_SECONDS = 0.02  # for which frames may wait; kernels that are in use take far less


class Pipeline(NamedTuple):
    framer: Framer
    tracker: Tracker
    learning: Learning | None


class BeliefNode(ModelNode[Pipeline]):
    def __init__(self) -> None:
        super().__init__("belief_node", OPTIONS)
        self._stopwatch = Stopwatch()
        self._inputs = Inputs(self, self.parameters, self._receive)
        self._coming: tuple[str, Model, Future[Tracker]] | None = None
        self._beliefs = advertise(self, Belief, "belief")
        # rosbags makes and packs a list of poses in under half the time that rclpy takes.
        self._types = installed_types(_BELIEF_TYPE)
        self._types.get_msgdef(_BELIEF_TYPE)  # compiles the packer, before a frame waits for it
        self._maker = MessageMaker(self._types.types.__getitem__, np.array)
        self._episode_ends = advertise(self, EpisodeEnd, "episode_end")
        self._heartbeats, self._run_id = advertise(self, Heartbeat, "heartbeat"), time.time_ns()
        wall_timer(self, HEARTBEAT_SECONDS, self._beat)
        Listener(self, EpisodeEnd, "episode_end", self._on_episode_end)
        self.create_service(Trigger, "reset", self._on_reset)
        self._forgotten = advertise(self, String, "forgotten")
        self.create_service(Forget, "forget", self._on_forget)
        self.autostart()
        gc.freeze()  # so that no frame waits while numba's objects are searched for garbage

    def on_parameters(self, changed: dict[str, Any]) -> None:
        """The old model goes on until the kernels of the new one are ready."""
        if "model" in changed and self.active:
            self._make_framer(model := read_model(changed["model"]))
            self._coming = changed["model"], model, _COMPILER.submit(Tracker, model)
            wait([self._coming[2]], _KERNEL_SECONDS)
            self._swap_if_ready()
        else:
            super().on_parameters(changed)

    def make_engine(self, model: Model, changed: dict[str, Any]) -> Pipeline:
        framer, self._coming = self._make_framer(model), None
        if not self.parameters["learn"]:
            return Pipeline(framer, Tracker(model), None)
        model_path = Path(changed.get("model", self.parameters["model"])).expanduser()
        beside_model = memory_path(model_path, model, self.get_namespace())
        if self.configured and self.engine.learning:  # the new model may be this one again
            self.engine.learning.flush()
        learning = Learning(self, model, Path(self.parameters["memory"] or beside_model))
        return Pipeline(framer, Tracker(model, learning.learner), learning)

    def connect(self) -> None:
        framer = self.engine.framer
        list_topic = framer.list_topic if isinstance(framer, TargetFramer) else ""
        self._inputs.follow(framer.topic_patterns, list_topic)
        self._input_reports = InputReports(
            self.model.task.sensing, self.get_namespace(), self._inputs
        )
        if self.engine.learning:
            self.engine.learning.connect()

    def release(self) -> None:
        self._inputs.close()

    def disconnect(self) -> None:
        self._publish(self.engine.framer.finish(), interrupted=True)
        if self.engine.learning:
            self.engine.learning.disconnect()

    def tick(self) -> None:
        self._publish(self.engine.framer.tick(self.now_ns()))
        self._swap_if_ready()
        self._inputs.maintain()
        if self.engine.learning:
            self.engine.learning.save()

    def reports(self) -> Iterator[Report]:
        framer, tracker, learning = self.engine
        yield from self._input_reports.describe(framer.health(self.now_ns()), len(framer.people))
        if isinstance(framer, TargetFramer):
            yield self._input_reports.describe_targets(framer)
        yield self._stopwatch.report()
        if learning:
            yield learning.report()
        if faults := tracker.take_faults():
            yield Report("familiarity", WARN, f"Unlike training: {'; '.join(faults)}.")
        else:
            yield Report("familiarity", OK, "No input is far from the training data.")

    def _make_framer(self, model: Model) -> Framer:
        framer = make_framer(model.task.sensing, model.layout, self.get_namespace())
        check_patterns(self, framer.topic_patterns)
        return framer

    def _swap_if_ready(self) -> None:
        if self._coming and self._coming[2].done():
            path, model, _ = self._coming
            self.adopt(path, model, {"model": path})

    def _beat(self) -> None:
        if self.active:
            self._heartbeats.publish(Heartbeat(run_id=self._run_id, model_id=self.model.digest))

    def _receive(self, topic: str, message: Any) -> None:
        start = time.perf_counter()
        events = self.engine.framer.push(topic, message, self.now_ns())
        self._publish(events)
        self._stopwatch.add(time.perf_counter() - start, len(events))

    def _publish(self, events: list[FrameEvent], interrupted: bool = False) -> None:
        for estimate in map(self.engine.tracker.update, events):
            if interrupted and estimate.episode_ended:
                estimate = estimate._replace(interrupted=True)
            intents, digest = self.model.task.intents, self.model.digest
            belief = self._maker.belief(estimate, intents, digest, self._run_id)
            self._beliefs.publish(bytes(self._types.serialize_cdr(belief, _BELIEF_TYPE)))

    def _on_episode_end(self, message: EpisodeEnd) -> None:
        if self.active:
            self._publish(self.engine.framer.push_episode_end(message, self.now_ns()))

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = self.active
        response.message = "Every episode has ended." if self.active else "The node is not active."
        if self.active:
            now_ns = self.now_ns()
            self._publish(self.engine.framer.end_episode(now_ns))
            # A bag that records this is cut at the same place in training and in replay.
            self._episode_ends.publish(EpisodeEnd(header=MESSAGES.header(now_ns)))
        return response

    def _on_forget(self, request: Forget.Request, response: Forget.Response) -> Forget.Response:
        if bool(request.person) == request.everyone:
            response.message = "Give either a `person`, or `everyone: true`."
            return response
        self._forgotten.publish(String(data=request.person))
        if self.configured and self.engine.learning:
            response.success, response.message = self.engine.learning.forget(request.person or None)
        else:
            response.message = "No memory file is open: configure the node, with `learn` true."
        return response


def main() -> int:
    # A frame lets go of the GIL dozens of times, and a compiling thread would keep it 5 ms at each.
    sys.setswitchinterval(0.0002)
    return run_node(BeliefNode)

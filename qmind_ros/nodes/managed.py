"""What the belief and decision nodes share: a lifecycle around a model that can be swapped."""

import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from qmind_ros.errors import QmindError
from qmind_ros.model.model import Model
from qmind_ros.model.storage import load_model
from qmind_ros.nodes.diagnostics import ERROR, OK, WARN, Diagnostics, Report
from qmind_ros.nodes.parameters import SHOW_OVERRIDES, Option, Parameters
from qmind_ros.nodes.runtime import wall_timer

MODEL_OPTIONS = (
    Option("model", "", "The file that `qmind train` wrote. Set it to swap models.", live=True),
    Option("autostart", True, "Whether to configure and activate with no lifecycle manager."),
    Option("tick_rate", 20.0, "Checks for timeouts a second.", limits=(1.0, 1000.0)),
)


def read_model(path: str) -> Model:
    if not path:
        raise QmindError("No model was given. Set `model` to the file that `qmind train` wrote.")
    return load_model(Path(path).expanduser())


class ModelNode[Engine](LifecycleNode):
    """A subclass makes its ROS-free engine from a model, and connects it to topics while active."""

    model: Model
    engine: Engine
    configured = active = False

    def __init__(self, name: str, options: Iterable[Option]) -> None:
        super().__init__(name, **SHOW_OVERRIDES)
        self.parameters = Parameters(self, options, self.on_parameters)
        self.exit_code: int | None = None
        self._failure = ""
        self._note_time_source()
        self.add_post_set_parameters_callback(self._note_time_source)
        self._diagnostics = Diagnostics(self, self._all_reports)
        wall_timer(self, 1 / self.parameters["tick_rate"], self._tick_if_active)

    def make_engine(self, model: Model, changed: dict[str, Any]) -> Engine:
        """Do all that can fail, and change nothing. `changed` has parameters about to be set."""
        raise NotImplementedError

    def connect(self) -> None:
        raise NotImplementedError

    def disconnect(self) -> None:
        """Close all that the engine has open, so that no listener is left waiting."""
        raise NotImplementedError

    def release(self) -> None:
        """Close what outlasts a swap of engines."""

    def tick(self) -> None:
        raise NotImplementedError

    def reports(self) -> Iterable[Report]:
        raise NotImplementedError

    def now_ns(self) -> int:
        """ROS time, which unless it is simulated is the system's, and quicker to read there."""
        return self.get_clock().now().nanoseconds if self._simulated else time.time_ns()

    def autostart(self) -> None:
        """With no manager to try again, a node that cannot start exits."""
        if self.parameters["autostart"]:
            if self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
                self.trigger_activate()
            if not self.active:
                self.exit_code = 1

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(lambda: self._load(self.parameters["model"], {}))

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._activate)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._deactivate)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.configured = False
        return self._attempt(self._deactivate)

    on_shutdown = on_cleanup

    def on_parameters(self, changed: dict[str, Any]) -> None:
        if "model" in changed and self.configured:
            self._load(changed["model"], changed)

    def wind_down(self) -> None:
        self._deactivate()

    def destroy_node(self) -> None:
        self._deactivate()  # after an exception too
        super().destroy_node()

    def adopt(self, path: str, model: Model, changed: dict[str, Any]) -> None:
        engine = self.make_engine(model, changed)
        if self.active:
            self.disconnect()
        self.model, self.engine, self.configured = model, engine, True
        subject = (
            f"the intents {', '.join(model.task.intents)}" if model.task.intents else "targets"
        )
        self.get_logger().info(f"Loaded {path}, with {subject}.")
        if self.active:
            self._activate()

    def _load(self, path: str, changed: dict[str, Any]) -> None:
        self.adopt(path, read_model(path), changed)

    def _activate(self) -> None:
        self.connect()
        self.active = True
        self.get_logger().info("Active.")

    def _deactivate(self) -> None:
        if self.active:
            self.active = False
            self.release()
            self.disconnect()

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        """rclpy swallows what a transition raises, so it is logged here."""
        try:
            step()
        except Exception as error:
            self._failure = str(error) if isinstance(error, QmindError) else traceback.format_exc()
            self.get_logger().error(self._failure)
            return TransitionCallbackReturn.FAILURE
        self._failure = ""
        return TransitionCallbackReturn.SUCCESS

    def _note_time_source(self, _: object = None) -> None:
        self._simulated = self.get_parameter("use_sim_time").value is True

    def _tick_if_active(self) -> None:
        if self.active:
            self.tick()

    def _all_reports(self) -> Iterator[Report]:
        yield self._node_report()
        if self.active:
            yield from self.reports()

    def _node_report(self) -> Report:
        values: dict[str, object] = {"model": self.parameters["model"]}
        if self.configured:
            values["model id"] = self.model.digest
        if self._failure:
            return Report("node", ERROR, self._failure, values)
        if not self.active:
            return Report("node", WARN, "Not active. Configure and activate it.", values)
        if self.now_ns() == 0:
            message = "use_sim_time is set, but no /clock has come. Publish it, or unset that."
            return Report("node", WARN, message, values)
        return Report("node", OK, "Active.", values)

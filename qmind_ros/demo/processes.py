"""The real nodes as child processes, in a ROS domain that has no one else in it."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qmind_ros.errors import QmindError
from qmind_ros.nodes.runtime import active_middleware

NAMESPACE = "/qmind"
_DOMAINS = range(50, 102)
_STOP_SECONDS = 10.0
_PR_SET_PDEATHSIG = 1
# Those that obey ROS_AUTOMATIC_DISCOVERY_RANGE, and the settings that would overrule it.
_STAY_ON_LOOPBACK = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp", "rmw_cyclonedds_cpp")
_NETWORK_SETTINGS = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
)


def keep_to_loopback(domain: int | None = None) -> int:
    """Keep this process and its children away from any robot, and return their domain."""
    if (middleware := active_middleware()) not in _STAY_ON_LOOPBACK:
        raise QmindError(
            f"The demo's commitments must reach no robot, and {middleware} cannot be kept to "
            f"loopback. Run it with RMW_IMPLEMENTATION={_STAY_ON_LOOPBACK[0]}."
        )
    if domain is None:
        usual = os.environ.get("ROS_DOMAIN_ID")
        domain = next((d for d in _DOMAINS if str(d) != usual and _is_unused(d)), None)
    if domain is None:
        raise QmindError("Every ROS domain that was tried is in use. Choose one with --domain.")
    for name in _NETWORK_SETTINGS:
        os.environ.pop(name, None)
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    return domain


def _is_unused(domain: int) -> bool:
    """Whether the port that DDS gives to a domain's first process is free."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", 7410 + 250 * domain))
        except OSError:
            return False
    return True


class Nodes:
    """Nodes that run `model` on simulated time. Each prints to its own file in `logs`."""

    def __init__(self, model: Path, logs: Path) -> None:
        self._model, self._logs = model, logs
        self.processes: dict[str, subprocess.Popen] = {}
        logs.mkdir(parents=True, exist_ok=True)

    def start(self, name: str, other_model: str = "") -> None:
        # The node runs beside the model, because ROS would read a whole path as YAML.
        command = [sys.executable, "-m", "qmind_ros.nodes.start", name, "--ros-args"]
        command += ["-r", f"__ns:={NAMESPACE}", "-p", f"model:={other_model or self._model.name}"]
        command += ["-p", "use_sim_time:=true", "--disable-external-lib-logs"]
        prctl = ctypes.CDLL(None).prctl
        with self.log(name).open("a") as log:
            self.processes[name] = subprocess.Popen(
                command,
                cwd=self._model.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is ours to pass on
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),  # leave no orphan
            )

    def log(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def check(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise QmindError(f"{name} ended early. Its reason is in {self.log(name)}.")

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def stop(self) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        for process in self.processes.values():
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def running_nodes(model: Path, logs: Path) -> Iterator[Nodes]:
    nodes = Nodes(model, logs)
    try:
        for name in ("belief_node", "decision_node", "monitor_node"):
            nodes.start(name)
        yield nodes
    finally:
        nodes.stop()

"""Real nodes as separate processes on loopback, and a node in the test that talks to them.

from support.ros import ros  # the fixture

def test_it(ros):
    node = ros.start("belief_node", model=path)
    beliefs = ros.collect(Belief, "belief")
    hand = ros.publisher(PoseStamped, "/hand/pose")
    ros.wait_for(hand.get_subscription_count)
"""

import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import rclpy
import yaml
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameterTypes, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from qmind_ros.nodes.runtime import RELIABLE

PATIENCE = 60.0  # seconds; a first start compiles kernels
RESEND = 3.0  # seconds
# Each test has a domain to itself, so that it hears nothing of the one before.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_FIRST_DOMAIN = int(os.environ.get("QMIND_TEST_DOMAIN", "10")) + 10 * _WORKER
_domains = itertools.cycle(range(_FIRST_DOMAIN, _FIRST_DOMAIN + 10))


class Process:
    """A child process, with what it has printed."""

    def __init__(self, command, environment, log):
        self._log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                command,
                env=environment,
                cwd=log.parent,
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
            )
        self.pid = self.popen.pid

    @property
    def output(self):
        return self._log.read_text()

    @property
    def running(self):
        return self.popen.poll() is None

    def wait(self):
        return self.popen.wait(PATIENCE)

    def stop(self, number=signal.SIGINT):
        """Send a signal, and return the exit code."""
        self.popen.send_signal(number)
        return self.finish()

    def finish(self):
        try:
            return self.popen.wait(15)
        finally:
            self.popen.kill()
            self.popen.stdin.close()


class Ros:
    """One ROS domain: the processes in it, and `node`, which is the test's own."""

    def __init__(self, folder, domain):
        self.folder = folder
        self.environment = dict(
            os.environ,
            ROS_DOMAIN_ID=str(domain),
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
            ROS_LOG_DIR=str(folder / "log"),
        )
        self.processes = []
        self.context = rclpy.Context()
        rclpy.init(
            args=["--ros-args", "--disable-external-lib-logs"],
            context=self.context,
            domain_id=domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("test", context=self.context)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)

    def run(self, *command, **environment):
        """Start any command in this domain. An environment variable set to None is removed."""
        merged = {**self.environment, **environment}
        process = Process(
            [str(word) for word in command],
            {name: str(value) for name, value in merged.items() if value is not None},
            self.folder / f"process_{len(self.processes)}.log",
        )
        self.processes.append(process)
        return process

    def start(self, node, *ros_arguments, environment=None, **parameters):
        """Start one of our nodes. It is not yet ready when this returns."""
        file = self.folder / f"parameters_{len(self.processes)}.yaml"
        if node == "belief_node":  # tests share models, and must not share what is learned
            parameters.setdefault("memory", self.folder / "memory.npz")
        plain = {k: str(v) if isinstance(v, os.PathLike) else v for k, v in parameters.items()}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": plain}}))
        arguments = ["--ros-args", *(["--params-file", file] if plain else []), *ros_arguments]
        command = [sys.executable, "-m", "qmind_ros.nodes.start", node, *arguments]
        return self.run(*command, **(environment or {}))

    def publisher(self, kind, topic, qos=RELIABLE):
        return self.node.create_publisher(kind, topic, qos)

    def collect(self, kind, topic, qos=RELIABLE):
        """A list that fills with the topic's messages while the test waits."""
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def wait_for(self, condition, seconds=PATIENCE):
        """Spin until `condition()` is true, and return its value."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            if time.monotonic() > deadline:
                printed = "\n".join(process.output for process in self.processes)
                raise TimeoutError(f"Waited {seconds} s in vain. The processes printed:\n{printed}")
            self._executor.spin_once(timeout_sec=0.01)
        return value

    def wait_for_publisher(self, topic):
        """A publisher finds this end a moment after it is found, and keeps nothing till then.

        Endpoints are announced in order, so a node that can answer a new client has found them all.
        """

        def named():
            infos = self.node.get_publishers_info_by_topic(self.node.resolve_topic_name(topic))
            return [info for info in infos if not info.node_name.startswith("_")]

        info = self.wait_for(named)[0]
        name = f"{info.node_namespace.rstrip('/')}/{info.node_name}"
        self.call(GetParameterTypes, f"{name}/get_parameter_types")

    def spin(self, seconds):
        end = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() >= end, seconds + PATIENCE)

    def call(self, kind, service, request=None, repeatable=True):
        """DDS can lose the reply to a client that the server has yet to find, so it asks again."""
        client = self.node.create_client(kind, service)
        self.wait_for(client.service_is_ready)
        self.spin(0.05 if repeatable else 0.5)
        futures, start = [], time.monotonic()

        def replies():
            if not futures or (repeatable and time.monotonic() > start + RESEND * len(futures)):
                futures.append(client.call_async(request or kind.Request()))
            return [future.result() for future in futures if future.done()]

        reply = self.wait_for(replies)[0]
        self.node.destroy_client(client)
        return reply

    def set_parameter(self, node, name, value):
        """The result has `successful` and `reason`."""
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, f"{node}/set_parameters", request).results[0]

    def state(self, node):
        """The lifecycle state. A node answers only once it has started."""
        return self.call(GetState, f"{node}/get_state").current_state.label

    def transition(self, node, label):
        request = ChangeState.Request()
        request.transition.label = label
        return self.call(ChangeState, f"{node}/change_state", request, repeatable=False).success

    def close(self):
        try:
            for process in self.processes:
                process.popen.send_signal(signal.SIGINT)
            for process in self.processes:
                process.finish()  # a second signal can make `ros2 launch` hang
        finally:
            self._executor.shutdown()
            self.node.destroy_node()
            self.context.try_shutdown()


@contextmanager
def ros_domain(folder):
    domain = Ros(folder, next(_domains))
    try:
        yield domain
    finally:
        domain.close()


@pytest.fixture
def ros(tmp_path):
    """A domain for one test, which fails if any of its processes printed a traceback."""
    with ros_domain(tmp_path) as domain:
        yield domain
    for process in domain.processes:
        assert "Traceback" not in process.output, process.output

"""Starting, stopping and reconfiguring real nodes."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import ReliabilityPolicy
from support.live import Hand, Reports, Scene, point, reach_left
from support.targets import day_one

import qmind_ros
from qmind_ros.model.storage import save_model
from qmind_ros.nodes.diagnostics import ERROR
from qmind_ros.nodes.start import THREAD_POOLS

SHOW_COMPILING = {"NUMBA_DUMP_BYTECODE": 1, "PYTHONUNBUFFERED": 1}


@pytest.mark.parametrize("name", ["belief_node", "decision_node"])
@pytest.mark.parametrize("signals", [[signal.SIGINT] * 2, [signal.SIGTERM]], ids=["int", "term"])
def test_a_signal_gives_a_clean_exit(ros, small, name, signals):
    node = ros.start(name, model=small.model)
    assert ros.state(name) == "active"
    for number in signals:
        node.popen.send_signal(number)
        time.sleep(0.1)
    assert node.wait() == 0


def test_a_node_that_is_stopped_ends_its_episodes(ros, small):
    node = ros.start("belief_node", model=small.model, use_sim_time=True)
    hand = Hand(ros).connect()
    hand.play(reach_left())
    assert node.stop() == 0
    assert ros.wait_for(lambda: hand.beliefs[-1].episode_ended)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"model": "absent.npz"}, "absent.npz"),
        ({"tick_rate": 0}, "'tick_rate' cannot be 0. Use a number from 1 to 1000"),
        ({"tick_rate": 0.5}, "'tick_rate' is out of range. Use a number from 1 to 1000"),
        ({"costs": "{aks: 1}"}, "Did you mean 'ask'?"),
        ({"costs": {"ask": 1}}, "Put its value in quotes"),
        ({"model": "", "modle": "model.npz"}, "Did you mean 'model'?"),
        ({"qos_overrides./decision.publisher.reliability": "sure"}, "qos_overrides"),
    ],
)
def test_a_node_that_cannot_start_says_why_and_exits(ros, small, parameters, words):
    node = ros.start("decision_node", **{"model": small.model, **parameters})
    assert node.wait() == 1
    assert words in node.output


def test_a_wrong_model_path_is_logged_and_configuring_again_works(ros, small):
    node = ros.start("belief_node", model="/absent/model.npz", autostart=False)
    assert not ros.transition("belief_node", "configure")
    assert "/absent/model.npz" in node.output
    assert Reports(ros).wait_for("node", "/absent/model.npz").level == ERROR
    assert ros.set_parameter("belief_node", "model", str(small.model)).successful
    assert all(ros.transition("belief_node", step) for step in ("configure", "activate"))
    hand = Hand(ros).connect()
    hand.play(reach_left())

    assert ros.transition("belief_node", "deactivate")
    ros.wait_for(lambda: hand.beliefs[-1].episode_ended)
    ros.wait_for(lambda: not hand.publisher.get_subscription_count())
    assert all(ros.transition("belief_node", step) for step in ("cleanup", "configure", "activate"))
    assert hand.connect().play(reach_left(5))[-1].probabilities[0] > 0.8
    assert ros.transition("belief_node", "shutdown")


def test_a_model_is_swapped_while_running_and_a_bad_one_is_refused(ros, small, reworded):
    ros.start("belief_node", model=small.model, use_sim_time=True)
    hand = Hand(ros).connect()
    hand.play(reach_left()[:10])
    refusal = ros.set_parameter("belief_node", "model", str(small.task))
    assert not refusal.successful
    assert str(small.task) in refusal.reason
    assert hand.play(reach_left()[10:])[-1].elapsed == pytest.approx(0.95)

    assert ros.set_parameter("belief_node", "model", str(reworded("ahead", "on"))).successful
    ros.wait_for(lambda: hand.beliefs[-1].episode_ended)
    assert hand.play(reach_left(1))[-1].intents == ["left", "right", "on"]


def test_no_frame_is_lost_while_a_new_models_kernels_compile(ros, small, tmp_path):
    save_model(day_one(), other := tmp_path / "targets.npz")
    cache = {"NUMBA_CACHE_DIR": tmp_path / "kernels"}
    ros.start("belief_node", model=other, use_sim_time=True, environment=cache)
    hand, sent = Hand(ros).connect(), 0
    assert ros.set_parameter("belief_node", "model", str(small.model)).successful
    while sent < 2 or hand.frames[-1].intents == ["none"]:
        hand.play([point(sent / 20)])
        ros.spin(0.05)
        sent += 1
    assert hand.frames[1].intents == ["none"] and len(hand.frames) == sent


def test_after_qmind_prepare_a_first_start_compiles_nothing(ros, small, tmp_path):
    cache = {"NUMBA_CACHE_DIR": tmp_path / "kernels"}
    assert ros.run(sys.executable, "-m", "qmind_ros", "prepare", small.model, **cache).wait() == 0
    prepared = sorted((tmp_path / "kernels").rglob("*.nbc"))
    ros.environment |= cache
    Scene(ros, small.model).reach_left()
    assert prepared and sorted((tmp_path / "kernels").rglob("*.nbc")) == prepared


def test_parameters_are_described_taken_as_meant_and_set_the_qos(ros, small):
    file = ros.folder / "mine.yaml"
    file.write_text(
        "belief_node:\n  ros__parameters:\n"
        "    tick_rate: 10\n    discovery_rate: 5e-1\n    autostart: yes\n    input_depth: 1e2\n"
        "    input_reliability: best_effort\n"
        "    qos_overrides./belief.publisher.reliability: best_effort\n"
    )
    ros.start("belief_node", "--params-file", file, model=small.model)
    request = DescribeParameters.Request(names=["tick_rate"])
    [rate] = ros.call(DescribeParameters, "belief_node/describe_parameters", request).descriptors
    assert (rate.floating_point_range[0].to_value, bool(rate.description)) == (1000, True)
    [output] = ros.wait_for(lambda: ros.node.get_publishers_info_by_topic("/belief"))
    [sensor] = ros.wait_for(lambda: ros.node.get_subscriptions_info_by_topic("/hand"))
    assert {end.qos_profile.reliability for end in (output, sensor)} == {
        ReliabilityPolicy.BEST_EFFORT
    }


def test_blas_and_numba_start_no_threads_and_a_second_start_compiles_nothing(ros, small):
    threads = []
    for size in (1, 64):
        pools = dict.fromkeys(THREAD_POOLS, size)
        node = ros.start("belief_node", environment=pools | SHOW_COMPILING, model=small.model)
        ros.wait_for(lambda node=node: "Active" in node.output)
        assert ros.state("belief_node") == "active"  # so its executor's threads are there too
        names = [file.read_text() for file in Path(f"/proc/{node.pid}/task").glob("*/comm")]
        threads.append(sum(not name.startswith("dds") for name in names))
        node.stop()
    assert threads[0] == threads[1]
    assert "LOAD_FAST" not in node.output


def test_it_runs_from_a_read_only_install_with_no_home(ros, small, tmp_path):
    # Permissions do not bind root, so a plain file stands wherever a folder might be made.
    package = tmp_path / "site/qmind_ros"
    shutil.copytree(Path(qmind_ros.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for folder in [path.parent for path in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    places = dict.fromkeys(["ROS_LOG_DIR", "ROS_HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"])
    site = os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "qmind_ros.nodes.start", "belief_node", "--ros-args"]
    ros.run(
        *command,
        *("-p", f"model:={small.model}"),
        **places,
        HOME="/dev/null",
        PYTHONPATH=site,
        **SHOW_COMPILING,
    )
    hand = Hand(ros).connect()
    hand.play([point(0)])
    before, _, after = ros.processes[0].output.partition("Active.")
    assert "LOAD_FAST" in before
    assert "LOAD_FAST" not in after


@pytest.mark.parametrize(
    "words", [["qmind_ros.nodes.start", "belief_node"], ["qmind_ros", "watch"]]
)
def test_an_rclpy_with_no_events_executor_is_told_which_distributions_work(ros, words):
    program = (
        "import runpy, sys; sys.modules['rclpy.experimental'] = None;"
        "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
    )
    process = ros.run(sys.executable, "-c", program, *words)
    assert process.wait() == 1
    assert "needs ROS 2 Jazzy" in process.output

"""`belief_node` among many people and targets, over many visitors, and while its model is swapped.

python -m benchmarks.speed.crowds [VISITORS]
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "test"))

from geometry_msgs.msg import PoseArray, PoseStamped
from qmind_ros.msg import Belief
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from support.bags import STORE
from support.live import SimulatedTime, process_status
from support.ros import Ros, ros_domain
from support.targets import TASK, day_one, marker_array, place
from visualization_msgs.msg import MarkerArray

from benchmarks.speed.nodes import Rig, cpu_ns, start, target_lists, train_models
from benchmarks.timing import print_table
from qmind_ros.model.storage import load_model, save_model

RATE, SWAP_RATE, PEOPLE, GROUP = 30, 25, 20, 100
PERSONAL = TASK.replace("topic: /hand", 'topic: "{person}/hand"').replace("/objects", "objects")
LISTED = TASK.replace("/hand,", '/people, fields: ["markers[id={person}].pose.position"],')


def model_of(ros: Ros, task: str, rate: int = RATE) -> Path:
    save_model(day_one(f"rate: {rate}\n{task}"), path := ros.folder / "day_one.npz")
    return path


def crowd_among_targets(ros: Ros) -> Iterator[list[str]]:
    belief_node, decision_node = (
        start(ros, node, "crowd", model_of(ros, PERSONAL))
        for node in ("belief_node", "decision_node")
    )
    rig = Rig(
        ros, belief_node, [f"crowd/id{n}/hand" for n in range(PEOPLE)], "crowd/belief", Belief
    )
    out, lists = ros.publisher(PoseArray, "crowd/objects"), target_lists(3 * RATE)
    ros.wait_for(lambda: out.get_subscription_count() and "Active" in decision_node.output)
    rig.before_each_frame = lambda index: index % PEOPLE or out.publish(lists[index // PEOPLE])
    rig.play(RATE, 2)  # everyone arrives
    ros.spin(2.5)
    before = cpu_ns(decision_node)
    rig.play(RATE, 3 * RATE)
    shares = rig.cpu_us[-1] * PEOPLE * RATE / 1e6, (cpu_ns(decision_node) - before) / 3e9
    title = f"{PEOPLE} people and 32 moving targets at {RATE} Hz"
    yield [title, "{:.0%} of a core, and {:.0%} for `decision_node`".format(*shares)]


def swaps(ros: Ros, fixed: Path) -> Iterator[list[str]]:
    model = load_model(fixed)
    model = replace(model, layout=replace(model.layout, rate=SWAP_RATE))
    save_model(model, fixed := ros.folder / "fixed.npz")
    first = model_of(ros, TASK.replace("topic: /", "topic: "), SWAP_RATE)
    node = start(ros, "belief_node", "swap", first, NUMBA_CACHE_DIR=ros.folder / "kernels")
    rig = Rig(ros, node, ["swap/hand"], "swap/belief", Belief)
    client = ros.node.create_client(SetParameters, "swap/belief_node/set_parameters")
    rig.play(SWAP_RATE, SWAP_RATE)
    for title, path in (("to be compiled", fixed), ("compiled", first)):
        request = SetParameters.Request(
            parameters=[Parameter("model", value=str(path)).to_parameter_msg()]
        )
        rig.before_each_frame = lambda index, r=request: index == 5 and client.call_async(r)
        rig.latencies_us, loaded = [], node.output.count("Loaded")
        ros.spin(2.5)  # for the episode to end
        rig.play(SWAP_RATE, 20 * SWAP_RATE)  # which waits for the belief of every frame
        assert node.output.count("Loaded") == loaded + 1
        yield [
            f"A swap, with kernels {title}",
            f"no frame lost; the latest {max(rig.latencies_us) / 1e3:.0f} ms late",
        ]


def visitors(ros: Ros, count: int, has_topics: bool) -> Iterator[list[str]]:
    """They come a hundred at a time, and each gives one frame."""
    model = model_of(ros, PERSONAL if has_topics else LISTED)
    node = ros.start(
        "belief_node", model=model, use_sim_time=True, discovery_rate=50, tick_rate=100
    )
    clock, people = SimulatedTime(ros), ros.publisher(MarkerArray, "/people")
    heard, sizes = [], []
    ros.node.create_subscription(Belief, "belief", lambda _: heard.append(1), 1000, raw=True)
    ros.wait_for_publisher("belief")
    for first in range(0, count, GROUP):
        now, ids = 10.0 * first / GROUP, range(first, first + GROUP)
        outs = [ros.publisher(PoseStamped, f"id{n}/hand") for n in ids] if has_topics else [people]
        clock.set(now)
        ros.wait_for(lambda outs=outs: all(out.get_subscription_count() for out in outs))
        message = (
            place(now, (1, 0, 0))
            if has_topics
            else marker_array(now, dict.fromkeys(ids, (1, 0, 0)))
        )
        for out in outs:
            out.publish(bytes(STORE.serialize_cdr(message, message.__msgtype__)))
        ros.wait_for(lambda first=first: len(heard) >= 2 * first + GROUP)
        ros.wait_for(lambda n=first, t=now: clock.set(t + 5) or len(heard) >= 2 * (n + GROUP))
        for out in outs * has_topics:
            ros.node.destroy_publisher(out)
        sizes.append(process_status(node, "VmRSS") / 1024)
    early, late = sizes[len(sizes) // 10], sizes[-1]
    growth = (
        f"{early:.1f} to {late:.1f} MB, {2**20 * (late - early) / (0.9 * count):.0f} bytes each"
    )
    where = "on topics" if has_topics else "in a list"
    yield [f"Memory from {count // 10:,} to {count:,} visitors, {where}", growth]


def rows(folder: Path, count: int) -> Iterator[list[str]]:
    fixed = train_models(folder)[0]
    for measure, *arguments in (
        [crowd_among_targets],
        [swaps, fixed],
        [visitors, count, False],
        [visitors, count, True],
    ):
        with ros_domain(folder) as ros:
            yield from measure(ros, *arguments)


if __name__ == "__main__":
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["`belief_node`", ""], rows(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000)
        )

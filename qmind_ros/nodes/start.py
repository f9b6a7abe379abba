"""Start a node: `python -m qmind_ros.nodes.start belief_node --ros-args ...`.

The executables in `lib/qmind_ros` come here first, for what must precede the import of numpy.
"""

import importlib
import os
import signal
import sys

THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def main(node: str) -> int:
    # A frame is too small to share out, and idle pools spin on every core of the robot.
    os.environ.update(dict.fromkeys(THREAD_POOLS, "1"))
    # Until the node spins it has nothing to tidy, and an exception would land in the compiler.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    if problem := why_ros_cannot_run():
        print(f"qmind: {problem}", file=sys.stderr)
        return 1
    return importlib.import_module(f"qmind_ros.nodes.{node}").main()


def why_ros_cannot_run() -> str:
    """Empty if rclpy has the events executor, which is the newest thing that the nodes need."""
    try:
        importlib.import_module("rclpy.experimental.events_executor")
    except ImportError as error:
        return (
            f"This needs ROS 2 Jazzy, with its updates, or Kilted ({error}). Humble and Iron do "
            "not work. Source such an installation. Commands that work on bags need no ROS."
        )
    if not hasattr(importlib.import_module("qmind_ros.msg"), "Belief"):
        return "This installation has no ROS messages. Build the package with colcon."
    return ""


if __name__ == "__main__":
    raise SystemExit(main(sys.argv.pop(1)))

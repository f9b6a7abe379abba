"""Every quick benchmark of speed, each in a process of its own. Run it on an idle machine.

make bench
"""

import subprocess
import sys

BENCHMARKS = (
    "filter_speed",
    "fit_speed",
    "training_speed",
    "bag_speed",
    "replay_speed",
    "node_speed",
    "povm_solver",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)

"""Every benchmark of speed, each in a process of its own. Run it on an idle machine.

make bench
"""

import subprocess
import sys

_SPEED = "filter fit training bags replay nodes crowds targets learning tables viewer"
BENCHMARKS = (*(f"speed.{name}" for name in _SPEED.split()), "povm.solver")

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)

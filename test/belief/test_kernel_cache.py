import os
import subprocess
import sys

PROGRAM = """if True:
    import sys
    import numpy as np
    from qmind_ros import COBRA
    from qmind_ros.belief.kernels.jit import compiled
    from qmind_ros.belief.kernels.passes import filter_linear_frame
    for d in map(int, sys.argv[1:]):
        real = np.arange(2.0 * d * d).reshape(2, d, d) / 9
        H, W = real + real.swapaxes(1, 2), np.arange(d)[:, None]
        p = COBRA.from_parameters(H, W, np.zeros(d), np.ones(d) / d, 0.1).start().update([1.0])
        print(len(compiled(filter_linear_frame, d).stats.cache_misses), p.tolist())
"""


def test_a_second_start_compiles_nothing_and_keeps_dimensions_apart(tmp_path):
    def start(*dimensions):
        command = [sys.executable, "-c", PROGRAM, *map(str, dimensions)]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        lines = subprocess.check_output(command, env=environment, text=True).splitlines()
        return [line.split(" ", 1) for line in lines]

    first = start(2) + start(3)
    assert [compilations for compilations, _ in first] == ["1", "1"]
    assert start(2, 3) == [["0", probabilities] for _, probabilities in first]

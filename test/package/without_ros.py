"""A user's first hour with the pure wheel, in the working folder. `.ci/pure_wheel` runs it."""

import subprocess
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

import numpy as np

import qmind_ros

QMIND = Path(sys.executable).with_name("qmind")
TARGETS = """
targets: {places: {cup: [1, 1, 0], bowl: [1, -1, 0]}}
inputs: {hand: {topic: /hand, cue: moves}}
actions: {assist: {right: 0, wrong: 1}, ask: 0.2}
"""


def qmind(line, status=0):
    done = subprocess.run([QMIND, *line.split()], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


assert not find_spec("rclpy") and "site-packages" in qmind_ros.__file__
assert (files("qmind_ros") / "py.typed").is_file()
assert qmind("--version") == f"qmind {qmind_ros.__version__}\n"
assert qmind("watch", status=1).count("\n") == 1

random, rows = np.random.default_rng(0), ["episode,x,label"]
for episode in range(20):
    side = episode % 2
    rows += [f"{episode},{x},{('left', 'right')[side]}" for x in random.normal(2 * side, 1, 20)]
Path("log.csv").write_text("\n".join(rows))
qmind("import log.csv --rate 20 --out bag")
qmind("init bag")
assert "Nothing in this bag stops" in qmind("inspect bag --task task.yaml")
qmind("train bag --task task.yaml --out model.npz --variant full")
qmind("export bag --task task.yaml --csv frames.csv")
qmind("replay bag --model model.npz --out results.mcap")
assert "Decision cost" in qmind("evaluate bag --model model.npz")
assert "questions" in qmind("questions --help")
assert qmind_ros.load("model.npz").predict(random.normal(2, 1, (20, 1)))[-1, 1] > 0.8

Path("targets.yaml").write_text(TARGETS)
reach = np.linspace([0, 0, 0], [0.9, 0.9, 0], 20)
assert qmind_ros.train([], "targets.yaml").predict(reach)[-1, 0] > 0.8

with subprocess.Popen([QMIND, "view", "bag", "--no-browser"], stdout=subprocess.PIPE) as server:
    try:
        address = server.stdout.readline().split()[1].decode()
        assert all(urlopen(address + each).read() for each in ("", "plotly.js", "static/main.js"))
    finally:
        server.terminate()
print(f"The pure wheel works on Python {sys.version.split()[0]}.")

"""Draw targets.png from the built-in model's beliefs: `python docs/images/draw_targets.py`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

from qmind_ros.bags.reader import Bag
from qmind_ros.demo.person import RATE
from qmind_ros.demo.reaching import TASK, record_reaches
from qmind_ros.model.task import parse_task
from qmind_ros.replay.run import replay
from qmind_ros.training.trainer import train
from qmind_ros.views.colours import intent_colour

SECONDS = (2.3, 5.6, 7.85, 13.0)
TRAIL = RATE

frames = []
with TemporaryDirectory() as folder:
    record_reaches(bag := Path(folder, "bag"))
    with Bag(bag) as opened:
        model = train([], parse_task(TASK, "task")).model
        replay(opened, model, [lambda estimate, events: frames.append((estimate, events[-1]))])
frames = [frame for frame in frames if not frame[0].episode_ended]

figure = Figure(figsize=(11, 3.3), layout="constrained")
for axes, seconds in zip(figure.subplots(1, len(SECONDS)), SECONDS, strict=True):
    now = round(seconds * RATE)
    estimate, decision = frames[now]
    trail = np.array([each.position for each, _ in frames[now - TRAIL : now + 1]])
    axes.plot(-trail[:, 1], trail[:, 0], color="#7B8794", marker="o", markevery=[-1], ms=9)
    for z, (x, y, *_) in enumerate(estimate.targets.poses):
        p, side = estimate.probabilities[z], -1 if z == 3 else 1 if z == 1 else 0
        axes.scatter(-y, x, 40 + 500 * p, intent_colour(z), alpha=0.8)
        axes.text(-y + 0.11 * side, x + 0.1, f"{p:.0%}", ha="center", size=12)
    said = decision.question or decision.committed_action or "wait"
    axes.set_title(f"{said}\nnone {estimate.probabilities[-1]:.0%}", size=12)
    axes.set(xlim=(-0.55, 0.7), ylim=(0, 0.92), xticks=[], yticks=[], aspect="equal")
figure.savefig(Path(__file__).with_name("targets.png"), dpi=90)

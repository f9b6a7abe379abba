"""The learned POVM readout beside the diagonal, by cross-validation on the training splits.

python -m benchmarks.accuracy.readout [SET...]
"""

import sys

import numpy as np

from benchmarks.people_sets import ASK_COST, NAMES, load_set
from benchmarks.timing import print_table
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.selection import compare
from qmind_ros.training.workers import open_workers

READOUTS = ("full", "povm", "povm-wide")


def row(name: str) -> list[str]:
    people, options = load_set(name), TrainOptions()
    _, bags = np.unique([episode.subject for episode in people.train], return_inverse=True)
    frames, labels = zip(*((each.frames, each.labels) for each in people.train), strict=True)
    inputs, d = [0] * len(people.features), len(people.intents)
    data = Dataset.of(people.intents, people.rate, inputs, frames, labels, bags)
    costs = np.vstack([1 - np.eye(d), np.full(d, ASK_COST)])
    with open_workers(options, None) as workers:
        # One at a time, so that none is dropped after the first fold.
        found = [compare(data, costs, [n], options, workers).finalists[n] for n in READOUTS]
    leads = ("{:+.3f} ± {:.3f}".format(*each.lead_over(found[0])) for each in found[1:])
    return [name, *(f"{each.loss:.3f}, {each.cost:.3f}" for each in found), *leads]


if __name__ == "__main__":
    header = ["Set", "Diagonal", "d = K", "d = K + 2", "Lead at K", "Lead at K + 2"]
    print_table(header, map(row, sys.argv[1:] or NAMES))

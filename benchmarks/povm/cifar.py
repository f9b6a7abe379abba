"""Softmax, cosine and POVM heads of equal size on a small CNN, on a subset of CIFAR-10.

QMIND_DATA=FOLDER python -m benchmarks.povm.cifar search|test|time
"""

import os
import tarfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from benchmarks.povm import experiment
from qmind_ros.povm.head import POVMHead

CLASSES = 10
FEATURES = 128
BATCH = 128
EPOCHS = 12
VALIDATION_IMAGES = 2000

SHARED = {"rate": 3e-3, "decay": 0.05, "dropout": 0, "smoothing": 0, "dimension": 16, "rank": 1}
STARTS = {
    "POVM": SHARED
    | {"epsilon": 1e-3, "state_epsilon": 1e-3, "tau_condition": 1, "refresh_interval": 10},
    "softmax": SHARED | {"relu": False},
    "cosine": SHARED | {"relu": False, "scale": 10},
}
# Twelve changes for each head. The baselines take their width from the POVM's result.
SHARED_CHANGES = [("rate", 1e-2), ("decay", 0.3), ("dropout", 0.2)]
BASELINE_CHANGES = [
    ("relu", True),
    ("rate", 6e-3),
    ("rate", 2e-2),
    ("decay", 0.15),
    ("decay", 0.6),
    ("smoothing", 0.03),
    ("dropout", 0.1),
]
CHANGES = {
    "POVM": [
        *SHARED_CHANGES,
        ("rank", 4),
        ("epsilon", 0.1),
        ("state_epsilon", 1e-5),
        ("dimension", 10),
        ("dimension", 24),
        ("tau_condition", 10),
        ("rank", 8),
        ("epsilon", 1e-2),
        ("rate", 2e-2),
    ],
    "softmax": [*SHARED_CHANGES, *BASELINE_CHANGES, ("dropout", 0.35), ("smoothing", 0.1)],
    "cosine": [*SHARED_CHANGES, ("scale", 5), ("scale", 3), *BASELINE_CHANGES],
}
SEARCH_SEED = 100

# What the search chose.
TUNED = {"rate": 1e-2, "decay": 0.3, "rank": 4}
CHOSEN = {
    "softmax": STARTS["softmax"] | TUNED | {"dropout": 0.1},
    "cosine": STARTS["cosine"] | TUNED | {"scale": 5},
    "POVM": STARTS["POVM"] | TUNED,
}
CHOSEN["softmax, one layer"] = CHOSEN["softmax"]  # the usual head, which is smaller


def load_images():
    """Standardised images and labels for training, validation and the test."""
    if not (archive := Path(os.environ.get("QMIND_DATA", ""), "cifar10_subset.tar.xz")).is_file():
        raise SystemExit(f"Set QMIND_DATA to the folder that holds {archive.name}.")
    with tarfile.open(archive) as files:
        pictures = {
            Path(member.name).parts: np.array(Image.open(files.extractfile(member)))
            for member in files
            if member.isfile()
        }
    paths = sorted(pictures)
    images = torch.tensor(np.array([pictures[path] for path in paths])).permute(0, 3, 1, 2)
    images = (images / 255 - 0.5) / 0.25
    labels = torch.tensor(np.unique([path[1] for path in paths], return_inverse=True)[1])
    is_test = np.array([path[0] == "test" for path in paths])
    rest = np.random.default_rng(0).permutation(np.flatnonzero(~is_test))
    parts = rest[VALIDATION_IMAGES:], rest[:VALIDATION_IMAGES], np.flatnonzero(is_test)
    return [(images[part], labels[part]) for part in parts]


class CosineLayer(nn.Linear):
    """Logits are cosines times a learned scale for each class, kept where the bias would be."""

    def __init__(self, width, scale):
        super().__init__(width, CLASSES)
        self.scale = scale

    def forward(self, features):
        unit = nn.functional.normalize
        return self.scale * self.bias.exp() * (unit(features) @ unit(self.weight).T)


def make_head(name, settings):
    """A baseline has a layer of width d·r, which gives it just as many parameters as the POVM."""
    dimension, rank = settings["dimension"], settings["rank"]
    if name == "POVM":
        options = {key: settings[key] for key in ("epsilon", "state_epsilon", "refresh_interval")}
        tau = np.diag(np.geomspace(1, settings["tau_condition"], dimension))
        return POVMHead(FEATURES, CLASSES, dimension=dimension, rank=rank, tau=tau, **options)
    if name == "softmax, one layer":
        return nn.Linear(FEATURES, CLASSES)
    width = dimension * rank
    last = CosineLayer(width, settings["scale"]) if name == "cosine" else nn.Linear(width, CLASSES)
    between = nn.ReLU() if settings["relu"] else nn.Identity()
    return nn.Sequential(nn.Linear(FEATURES, width), between, last)


def convolution(inputs, outputs, size, stride):
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU())


class Network(nn.Sequential):
    def __init__(self, name, settings):
        super().__init__(
            convolution(3, 32, size=4, stride=2),
            convolution(32, 48, size=3, stride=1),
            convolution(48, 64, size=3, stride=1),
            nn.Flatten(),
            nn.Linear(256, FEATURES),
            nn.ReLU(),
            nn.Dropout(settings["dropout"]),
            make_head(name, settings),
        )
        self.smoothing = settings["smoothing"]
        self.to(memory_format=torch.channels_last)

    def loss(self, images, labels):
        return nn.functional.cross_entropy(self(images), labels, label_smoothing=self.smoothing)


def batches(images, labels, seed):
    """Shuffled batches, half of each mirrored, and each shifted by up to two pixels."""
    rng = np.random.default_rng(seed)
    for _ in range(EPOCHS):
        order = rng.permutation(len(labels))
        for chosen in order[: len(order) // BATCH * BATCH].reshape(-1, BATCH):
            batch = images[chosen].roll(rng.integers(-2, 3, size=2).tolist(), dims=(2, 3))
            batch[::2] = batch[::2].flip(3)
            yield batch.contiguous(memory_format=torch.channels_last), labels[chosen]


def make_trainer(name, settings, training, seed):
    torch.manual_seed(seed)
    steps = EPOCHS * (len(training[1]) // BATCH)
    return experiment.Trainer(Network(name, settings), settings, steps)


def run(name, settings, training, validation, scored, seed):
    trainer = make_trainer(name, settings, training, seed)
    stability = trainer.fit(batches(*training, seed))
    with torch.no_grad():
        logits, held_out = trainer.model(scored[0]), trainer.model(validation[0])
    temperature = min(
        np.geomspace(0.5, 2, 101),
        key=lambda t: experiment.score(held_out / t, validation[1])["NLL"],
    )
    tempered = experiment.score(logits / temperature, scored[1])["ECE"]
    return experiment.score(logits, scored[1]) | stability | {"tempered ECE": tempered}


def main():
    arguments = experiment.parse_arguments(__doc__, seeds=5)
    training, validation, scored = load_images()
    fit = partial(run, training=training, validation=validation)
    if arguments.job == "search":
        experiment.print_search(STARTS, CHANGES, partial(fit, scored=validation, seed=SEARCH_SEED))
    elif arguments.job == "test":
        digits = {"accuracy": 1, "NLL": 3, "ECE": 3, "overconfidence": 3, "tempered ECE": 3}
        experiment.print_tests(CHOSEN, partial(fit, scored=scored), arguments.seeds, digits)
    else:
        steps = islice(batches(*training, seed=0), 160)
        experiment.print_step_times(CHOSEN, partial(make_trainer, training=training, seed=0), steps)


if __name__ == "__main__":
    main()

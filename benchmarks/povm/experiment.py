"""What the two POVM experiments share: training, scores, the search and the tables."""

import argparse
import time

import numpy as np
import torch

from benchmarks.timing import print_table
from qmind_ros.povm.measurement import Measurement

SPIKE_WINDOW = 50
SPIKE_RATIO = 1.5
CALIBRATION_BINS = 15


def parse_arguments(description, seeds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("job", choices=["search", "test", "time"])
    parser.add_argument("--seeds", type=int, default=seeds, help="runs of each model in `test`")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    return parser.parse_args()


class Trainer:
    """AdamW on one cycle of the learning rate. It keeps each loss and completeness error."""

    def __init__(self, model, settings, steps):
        self.model = model
        self.measurements = [part for part in model.modules() if isinstance(part, Measurement)]
        self.optimiser = torch.optim.AdamW(
            model.parameters(), weight_decay=settings["decay"], fused=True
        )
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(
            self.optimiser, settings["rate"], total_steps=steps, cycle_momentum=False
        )
        self.losses = []
        self.worst_completeness = 0.0

    def step(self, inputs, labels):
        loss = self.model.loss(inputs, labels)
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        self.optimiser.step()
        self.schedule.step()
        self.losses.append(loss.item())

    def fit(self, batches):
        for inputs, labels in batches:
            self.step(inputs, labels)
            errors = [part.completeness_error for part in self.measurements]
            self.worst_completeness = max([self.worst_completeness, *errors])
        self.model.eval()
        return {"spikes": count_spikes(self.losses), "completeness": self.worst_completeness}


def count_spikes(losses):
    """Steps whose loss is far above the median of the steps just before."""
    windows = np.lib.stride_tricks.sliding_window_view(losses[:-1], SPIKE_WINDOW)
    return int((losses[SPIKE_WINDOW:] > SPIKE_RATIO * np.median(windows, axis=1)).sum())


def score(logits, labels):
    confidence, guesses = logits.softmax(-1).max(-1)
    excess = confidence - (guesses == labels).float()
    bins = (confidence * CALIBRATION_BINS).long().clamp_max(CALIBRATION_BINS - 1)
    return {
        "accuracy": 100 * (guesses == labels).float().mean().item(),
        "NLL": torch.nn.functional.cross_entropy(logits, labels).item(),
        "ECE": bins.bincount(excess).abs().sum().item() / len(labels),
        "overconfidence": excess.mean().item(),
    }


def print_search(starts, changes, validate):
    header = ["Model", "Change", "accuracy", "NLL", "ECE", "Kept"]
    print_table(header, search_rows(starts, changes, validate))


def search_rows(starts, changes, validate):
    """For each model, try each change in turn, and keep it if the validation NLL falls."""
    shape = {}
    for name, start in starts.items():
        settings, best = start | shape, np.inf
        for change in [{}, *({key: value} for key, value in changes[name])]:
            scores = validate(name, settings | change)
            if kept := scores["NLL"] < best:
                best, settings = scores["NLL"], settings | change
            figures = [f"{scores[key]:.3f}" for key in ("accuracy", "NLL", "ECE")]
            yield name, change or "start", *figures, "yes" if kept else ""
        shape = {key: settings[key] for key in ("dimension", "rank")}


def print_tests(chosen, test, seeds, digits):
    rows = (
        [name, *summarise([test(name, settings, seed=seed) for seed in range(seeds)], digits)]
        for name, settings in chosen.items()
    )
    print_table(["Model", *digits, "spikes", "completeness error"], rows)


def summarise(runs, digits):
    """Mean ± deviation of each score in `digits`, all spikes, and the worst completeness error."""
    for key, places in digits.items():
        values = [run[key] for run in runs]
        yield f"{np.mean(values):.{places}f} ± {np.std(values, ddof=1):.{places}f}"
    yield sum(run["spikes"] for run in runs)
    yield f"{worst:.1e}" if (worst := max(run["completeness"] for run in runs)) else ""


def print_step_times(chosen, make_trainer, batches):
    """The models take each batch in turn, so that a busy machine slows them alike."""
    trainers = {name: make_trainer(name, chosen[name]) for name in chosen if name != "POVM"}
    for interval in (1, 10, 50):
        settings = chosen["POVM"] | {"refresh_interval": interval}
        trainers[f"POVM, refresh interval {interval}"] = make_trainer("POVM", settings)
    seconds = {name: [] for name in trainers}
    for inputs, labels in batches:
        for name, trainer in trainers.items():
            began = time.process_time()
            trainer.step(inputs, labels)
            seconds[name].append(time.process_time() - began)
    means = {name: 1e3 * np.mean(times[10:]) for name, times in seconds.items()}
    rows = []
    for name, mean in means.items():
        size = sum(parameter.numel() for parameter in trainers[name].model.parameters())
        rows.append([name, f"{size:,}", f"{mean:.1f}", f"{mean / means['softmax'] - 1:+.0%}"])
    print_table(["Model", "Parameters", "ms a step", "Against softmax"], rows)

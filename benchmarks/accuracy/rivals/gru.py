"""A GRU of 64 units, on raw frames or on the fixed features of our encoder."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, product

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from benchmarks.accuracy.rivals.search import Logits, Rival, Setting
from benchmarks.people_sets import PeopleSet
from qmind_ros.belief.encoder import RunningEncoder
from qmind_ros.belief.fit.standardising import fit_encoder
from qmind_ros.belief.sequences import bounds_of, first_frames

HIDDEN, BATCH, WINDOW, LEARNING_RATE = 64, 32, 100, 0.01
WEIGHT_DECAYS = (0.01, 0.5)
OFFSETS = (0.0, 0.5)  # standard deviation of a random shift of each training sequence
STEPS = (25, 50, 100, 150, 200, 300, 400)

# The inputs of the network for each training episode, and for each test episode.
Inputs = Callable[[PeopleSet], tuple[list[np.ndarray], list[np.ndarray]]]


class Network(torch.nn.Module):
    def __init__(self, inputs: int, intents: int) -> None:
        super().__init__()
        self.gru = torch.nn.GRU(inputs, HIDDEN, batch_first=True)
        self.readout = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(HIDDEN, intents))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.readout(self.gru(x)[0])


def raw_frames(people: PeopleSet) -> tuple[list[np.ndarray], list[np.ndarray]]:
    frames = np.concatenate([episode.frames for episode in people.train])
    mean, scale = frames.mean(axis=0), frames.std(axis=0) + 1e-9
    train, test = (
        [np.clip((episode.frames - mean) / scale, -6, 6) for episode in episodes]
        for episodes in (people.train, people.test)
    )
    return train, test


def encoder_features(people: PeopleSet) -> tuple[list[np.ndarray], list[np.ndarray]]:
    frames = np.concatenate([episode.frames for episode in people.train])
    fresh = first_frames(bounds_of([len(episode.frames) for episode in people.train]))
    encoder = fit_encoder(frames, fresh, np.zeros(frames.shape[1], int), people.rate, memory=True)
    train, test = (
        [RunningEncoder(encoder).advance(e.frames, np.arange(len(e.frames)) == 0) for e in episodes]
        for episodes in (people.train, people.test)
    )
    return train, test


def batches(
    people: PeopleSet, inputs: list[np.ndarray], rng: np.random.Generator
) -> Iterator[list[torch.Tensor]]:
    """Endless (inputs, labels, weights). Streams are cropped to random windows."""
    columns = [
        (torch.tensor(x).float(), torch.tensor(e.labels).long(), torch.tensor(e.weights).float())
        for x, e in zip(inputs, people.train, strict=True)
    ]
    share = np.array([episode.weights.sum() for episode in people.train])
    while True:
        size = min(BATCH, len(columns))
        chosen = rng.choice(len(columns), size, replace=people.stream, p=share / share.sum())
        starts = [rng.integers(max(len(inputs[n]) - WINDOW, 0) + 1) for n in chosen]
        crops = [
            [column[start : start + WINDOW] for column in columns[n]]
            for n, start in zip(chosen, starts, strict=True)
        ]
        yield [pad_sequence(list(part), batch_first=True) for part in zip(*crops, strict=True)]


def learn(
    people: PeopleSet, inputs: list[np.ndarray], weight_decay: float, offset: float, seed: int
) -> Iterator[torch.nn.Module]:
    """The network after each step of AdamW, as a running average of its weights."""
    torch.manual_seed(seed)
    network = Network(inputs[0].shape[1], len(people.intents))
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.9)).eval()
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=weight_decay)
    for x, labels, weights in batches(people, inputs, np.random.default_rng(seed)):
        logits = network(x + offset * torch.randn(len(x), 1, x.shape[2]))
        losses = torch.nn.functional.cross_entropy(logits.mT, labels, reduction="none")
        optimiser.zero_grad()
        ((losses * weights).sum() / weights.sum()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        average.update_parameters(network)
        yield average


def predict(
    inputs: Inputs, people: PeopleSet, settings: Sequence[Setting], seed: int
) -> Iterator[tuple[Setting, Logits]]:
    torch.set_flush_denormal(True)
    train, test = inputs(people)
    padded = pad_sequence([torch.tensor(x).float() for x in test], batch_first=True)
    for run, members in groupby(settings, key=lambda setting: setting[:2]):
        stops = [steps for *_, steps in members]
        networks = learn(people, train, *run, seed)
        for step, network in zip(range(1, max(stops) + 1), networks, strict=False):
            if step in stops:
                with torch.no_grad():
                    logits = network(padded).double().numpy()
                yield (*run, step), [z[: len(x)] for z, x in zip(logits, test, strict=True)]


def settings(_: PeopleSet) -> list[Setting]:
    return list(product(WEIGHT_DECAYS, OFFSETS, STEPS))


GRU_ON_FRAMES = Rival("GRU on raw frames", settings, partial(predict, raw_frames))
GRU_ON_FEATURES = Rival(
    "GRU on our encoder's features", settings, partial(predict, encoder_features)
)

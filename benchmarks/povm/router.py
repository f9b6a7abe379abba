"""POVM and softmax routers of equal size in a four-expert Transformer, at a fixed capacity.

The task is the value of (a ∘ b) ∘ c for digits a, b and c, where each ∘ is one of four
operations. Training, validation and the test share no expression.

python -m benchmarks.povm.router search|test|time
"""

from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import nn

from benchmarks.povm import experiment
from qmind_ros.povm.router import POVMRouter, route

OPERATIONS = [np.maximum, np.minimum, lambda a, b: (a + b) % 10, lambda a, b: abs(a - b)]
LENGTH = 5
WIDTH = 32
EXPERTS = 4
CAPACITY_FACTOR = 1.25
BATCH = 128
STEPS = 1200
HELD_OUT = 20 * BATCH

SHARED = {"rate": 1e-2, "decay": 0.05, "balance": 0.01, "dimension": 8, "rank": 1}
STARTS = {
    "POVM": SHARED | {"epsilon": 1e-3, "refresh_interval": 10},
    "softmax": SHARED | {"relu": False},
}
# Six changes for each router. The baseline takes its width from the POVM's result.
SHARED_CHANGES = [("rate", 2e-2), ("balance", 0.1)]
CHANGES = {
    "POVM": [
        *SHARED_CHANGES,
        ("rank", 4),
        ("epsilon", 0.1),
        ("dimension", 4),
        ("refresh_interval", 1),
    ],
    "softmax": [
        *SHARED_CHANGES,
        ("relu", True),
        ("rate", 5e-3),
        ("balance", 0.03),
        ("decay", 0.15),
    ],
}
SEARCH_SEED = 100

# What the search chose.
TUNED = {"rate": 2e-2, "balance": 0.1, "dimension": 4}
CHOSEN = {"softmax": STARTS["softmax"] | TUNED, "POVM": STARTS["POVM"] | TUNED | {"epsilon": 0.1}}


def make_expressions():
    """Tokens and values of all 16,000 expressions, for training, validation and the test."""
    tokens = np.indices((10, 4, 10, 4, 10)).reshape(LENGTH, -1).T
    tokens = np.random.default_rng(0).permutation(tokens)
    values = tokens[:, 0]
    for place in range(1, LENGTH, 2):
        results = [operation(values, tokens[:, place + 1]) for operation in OPERATIONS]
        values = np.choose(tokens[:, place], results)
    tokens += 10 * np.arange(LENGTH)  # a symbol has an embedding of its own at each place
    parts = slice(2 * HELD_OUT, None), slice(HELD_OUT), slice(HELD_OUT, 2 * HELD_OUT)
    return [(torch.tensor(tokens[part]), torch.tensor(values[part])) for part in parts]


class SoftmaxRouter(nn.Sequential):
    """Its layer of width d·r gives it just as many parameters as the POVM router."""

    def __init__(self, width, relu):
        between = nn.ReLU() if relu else nn.Identity()
        super().__init__(nn.Linear(WIDTH, width), between, nn.Linear(width, EXPERTS))

    def forward(self, tokens):
        return route(super().forward(tokens).softmax(-1), 1, CAPACITY_FACTOR)


def make_router(name, settings):
    if name == "softmax":
        return SoftmaxRouter(settings["dimension"] * settings["rank"], settings["relu"])
    options = {key: settings[key] for key in ("dimension", "rank", "epsilon", "refresh_interval")}
    return POVMRouter(WIDTH, EXPERTS, capacity_factor=CAPACITY_FACTOR, **options)


class Block(nn.Module):
    def __init__(self, router):
        super().__init__()
        self.before_attention, self.before_experts = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attention = nn.MultiheadAttention(WIDTH, 2, batch_first=True)
        self.router = router
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.ReLU(), nn.Linear(4 * WIDTH, WIDTH))
            for _ in range(EXPERTS)
        )

    def forward(self, hidden):
        normed = self.before_attention(hidden)
        hidden = hidden + self.attention(normed, normed, normed)[0]
        tokens, mixed = self.before_experts(hidden).flatten(0, 1), hidden.flatten(0, 1)
        routing = self.router(tokens)
        for index, expert in enumerate(self.experts):
            rows, choices = torch.where(routing.kept & (routing.experts == index))
            output = expert(tokens.index_select(0, rows))
            mixed = mixed.index_add(0, rows, routing.weights[rows, choices, None] * output)
        return mixed.view_as(hidden), routing


class Transformer(nn.Module):
    def __init__(self, name, settings):
        super().__init__()
        self.embedding = nn.Embedding(10 * LENGTH, WIDTH)
        self.blocks = nn.ModuleList(Block(make_router(name, settings)) for _ in range(2))
        self.output = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 10))
        self.balance = settings["balance"]

    def forward(self, tokens):
        hidden, routings = self.embedding(tokens), []
        for block in self.blocks:
            hidden, routing = block(hidden)
            routings.append(routing)
        return self.output(hidden.mean(1)), routings

    def loss(self, tokens, values):
        logits, routings = self(tokens)
        imbalance = sum(routing.balance_loss for routing in routings)
        return nn.functional.cross_entropy(logits, values) + self.balance * imbalance


def batches(tokens, values, seed):
    for chosen in np.random.default_rng(seed).choice(len(values), (STEPS, BATCH)):
        yield tokens[chosen], values[chosen]


def make_trainer(name, settings, seed):
    torch.manual_seed(seed)
    return experiment.Trainer(Transformer(name, settings), settings, STEPS)


def run(name, settings, training, scored, seed):
    trainer = make_trainer(name, settings, seed)
    stability = trainer.fit(batches(*training, seed))
    with torch.no_grad():
        logits, routings = zip(*map(trainer.model, scored[0].split(BATCH)), strict=True)
    loads = np.array([[routing.load.numpy() for routing in layers] for layers in routings]).mean(0)
    kept = np.mean([routing.kept.numpy() for layers in routings for routing in layers])
    balance = {"busiest expert, %": 100 * loads.max(1).mean(), "dropped, %": 100 * (1 - kept)}
    return experiment.score(torch.cat(logits), scored[1]) | stability | balance


def main():
    arguments = experiment.parse_arguments(__doc__, seeds=5)
    training, validation, scored = make_expressions()
    if arguments.job == "search":
        validate = partial(run, training=training, scored=validation, seed=SEARCH_SEED)
        experiment.print_search(STARTS, CHANGES, validate)
    elif arguments.job == "test":
        digits = {"accuracy": 1, "NLL": 3, "ECE": 3, "busiest expert, %": 1, "dropped, %": 1}
        test = partial(run, training=training, scored=scored)
        experiment.print_tests(CHOSEN, test, arguments.seeds, digits)
    else:
        steps = islice(batches(*training, seed=0), 310)
        experiment.print_step_times(CHOSEN, partial(make_trainer, seed=0), steps)


if __name__ == "__main__":
    main()

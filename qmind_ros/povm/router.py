"""A mixture-of-experts router whose gate is a POVM."""

import math
from typing import Any, NamedTuple

from qmind_ros.errors import QmindError
from qmind_ros.povm.head import POVMHead, require_counts, require_positive
from qmind_ros.povm.measurement import torch


class Routing(NamedTuple):
    """Where tokens go. The leading axes are those of the tokens."""

    probabilities: torch.Tensor  # (..., experts)
    experts: torch.Tensor  # (..., top_k), the likeliest first
    weights: torch.Tensor  # (..., top_k): the expert's probability, or 0 if it was full
    kept: torch.Tensor  # (..., top_k): False where the expert was full
    load: torch.Tensor  # (experts,): each one's share of the choices, before any are dropped
    balance_loss: torch.Tensor  # experts · Σ load · mean probability, which is 1 at an even load


class POVMRouter(torch.nn.Module):
    """Sends each token (..., in_features) to `top_k` experts. `options` are those of POVMHead.

    With a `capacity_factor`, an expert takes at most that many times its even share of a call.
    """

    def __init__(
        self,
        in_features: int,
        experts: int,
        *,
        top_k: int = 1,
        capacity_factor: float | None = None,
        rank: int = 1,
        **options: Any,
    ) -> None:
        super().__init__()
        require_counts(experts=experts, top_k=top_k)
        if top_k > experts:
            raise QmindError(f"top_k is {top_k}, but there are only {experts} experts. Lower it.")
        if capacity_factor is not None:
            require_positive(capacity_factor=capacity_factor)
        self.gate = POVMHead(in_features, experts, rank=rank, **options)
        self.top_k = top_k
        self.capacity_factor = capacity_factor

    def forward(self, tokens: torch.Tensor) -> Routing:
        return route(self.gate.probabilities(tokens), self.top_k, self.capacity_factor)


def route(probabilities: torch.Tensor, top_k: int, capacity_factor: float | None) -> Routing:
    """Route by any gate's probabilities. First choices are served first, each in token order."""
    count = probabilities.shape[-1]
    weights, experts = probabilities.topk(top_k, dim=-1)
    queue = experts.reshape(-1, top_k).T.flatten()
    requests = torch.nn.functional.one_hot(queue, count)
    capacity = math.inf
    if capacity_factor is not None:
        capacity = math.ceil(capacity_factor * len(queue) / count)
    places = requests.cumsum(0).gather(1, queue[:, None])
    kept = (places <= capacity).reshape(top_k, len(queue) // top_k).T.reshape(experts.shape)
    tokens = max(len(queue) // top_k, 1)
    load = requests.sum(0).to(probabilities.dtype) / (tokens * top_k)
    mean_probabilities = probabilities.reshape(-1, count).sum(0) / tokens
    balance_loss = count * (load * mean_probabilities).sum()
    return Routing(probabilities, experts, weights * kept, kept, load, balance_loss)

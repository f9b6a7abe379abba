"""A POVM with learned class states, as a torch module."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.errors import QmindError
from qmind_ros.povm.solver import POVM

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "The POVM head and router need PyTorch. Install it with: pip install torch", name="torch"
    ) from error

_TOLERANCE = 1e-5  # the result is rounded to float32, and the next step moves it further than this


class _ImplicitOperators(torch.autograd.Function):
    """Joins a solved POVM to the σ that it solves in the autograd graph."""

    @staticmethod
    def forward(context: Any, sigma: torch.Tensor, povm: POVM) -> torch.Tensor:
        context.povm = povm
        return torch.tensor(povm.operators)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, by_operators: torch.Tensor) -> tuple[torch.Tensor, None]:
        if not by_operators.isfinite().all():
            # Loss scaling overflows on purpose, and looks for it in the parameters' gradients.
            return torch.full_like(by_operators, math.nan), None
        return torch.from_numpy(context.povm.gradient(by_operators.numpy())), None


class Measurement(torch.nn.Module):
    """Calling it gives the operators (K, d, d) for σ_x = p_x (B_x B_xᵀ + εI) / trace.

    In training, every `refresh_interval`-th call solves for them and gives B and p their exact
    gradient. The calls in between return the same operators as constants: a gradient from an old
    solution is delayed feedback, which makes a router's load swing from one expert to another.
    In evaluation the operators are always those of the present parameters.
    """

    def __init__(
        self,
        outcomes: int,
        dimension: int,
        rank: int,
        epsilon: float,
        tau: ArrayLike | None,
        refresh_interval: int,
    ) -> None:
        super().__init__()
        if dimension < outcomes:
            raise QmindError(
                f"dimension {dimension} is too small for {outcomes} outcomes: the operators' "
                f"traces sum to d, so the mean probability of the right outcome could not pass "
                f"{dimension}/{outcomes}. Use a dimension of {outcomes} or more."
            )
        self.epsilon = epsilon
        self.tau = None if tau is None else np.array(tau)
        if self.tau is not None and np.iscomplexobj(self.tau):
            raise QmindError("The head and router are real. Give a real tau.")
        self.refresh_interval = refresh_interval
        self.factors = torch.nn.Parameter(_distinct_factors(outcomes, dimension, rank))
        self.prior_logits = torch.nn.Parameter(torch.zeros(outcomes))
        self._sigma = self._weighted_states().detach().numpy()
        self._povm = POVM(self._sigma, self.tau, tolerance=_TOLERANCE)
        self._calls_left = 0

    def forward(self) -> torch.Tensor:
        if self.training and self._calls_left:
            self._calls_left -= 1
            return torch.tensor(self._povm.operators).to(self.factors)
        sigma = self._weighted_states()
        if not np.array_equal(values := sigma.detach().numpy(), self._sigma):
            if not np.isfinite(values).all():
                raise QmindError(
                    "The POVM's parameters are no longer finite. Check the inputs for NaN, or "
                    "lower the learning rate."
                )
            self._povm = POVM(values, self.tau, start=self._povm, tolerance=_TOLERANCE)
            self._sigma = values
        self._calls_left = self.refresh_interval - 1 if self.training else 0
        return _ImplicitOperators.apply(sigma, self._povm).to(self.factors)

    @property
    def completeness_error(self) -> float:
        """‖ΣM − I‖ of the operators last used, at the module's precision."""
        total = torch.from_numpy(self._povm.operators).to(self.factors.dtype).double().sum(0)
        return float(np.linalg.norm(total.numpy() - np.eye(len(total))))

    def _weighted_states(self) -> torch.Tensor:
        priors = self.prior_logits.cpu().double().softmax(0)
        return priors[:, None, None] * density_matrices(self.factors.cpu().double(), self.epsilon)

    def _load_from_state_dict(self, *arguments: Any, **options: Any) -> None:
        super()._load_from_state_dict(*arguments, **options)
        self._calls_left = 0


def density_matrices(factors: torch.Tensor, epsilon: float) -> torch.Tensor:
    """(LLᵀ + εI) / trace, from (..., d, r) to (..., d, d)."""
    dimension = factors.shape[-2]
    identity = torch.eye(dimension, dtype=factors.dtype, device=factors.device)
    traces = factors.square().sum((-2, -1), keepdim=True) + dimension * epsilon
    return (factors @ factors.mT + epsilon * identity) / traces


def _distinct_factors(outcomes: int, dimension: int, rank: int) -> torch.Tensor:
    """States on axes of their own. Random ones overlap, which caps every probability."""
    factors = 0.01 * torch.randn(outcomes, dimension, rank)
    own = torch.arange(outcomes)
    for column in range(min(rank, dimension // outcomes)):
        factors[own, own + column * outcomes, column] += 1.0
    return factors

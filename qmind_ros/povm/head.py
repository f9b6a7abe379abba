"""A classifier head that measures a density matrix."""

import math
from numbers import Integral

from numpy.typing import ArrayLike

from qmind_ros.errors import QmindError
from qmind_ros.povm.measurement import Measurement, density_matrices, torch

PROBABILITY_FLOOR = 1e-8


class POVMHead(torch.nn.Module):
    """Takes the place of a last `Linear`: (..., in_features) to log-probabilities (..., classes).

    q_x = tr(M_x ω(h)), with ω = (LLᵀ + εI) / trace and L(h) linear, of shape (dimension, rank).
    The result is log(q + 1e-8), which suits both `cross_entropy` and `nll_loss`.
    """

    def __init__(
        self,
        in_features: int,
        classes: int,
        *,
        dimension: int | None = None,
        rank: int = 4,
        epsilon: float = 1e-3,
        state_epsilon: float = 1e-3,
        tau: ArrayLike | None = None,
        refresh_interval: int = 10,
    ) -> None:
        super().__init__()
        require_counts(in_features=in_features, classes=classes)
        if dimension is None:
            dimension = 8 * math.ceil(classes / 8)
        require_counts(dimension=dimension, rank=rank, refresh_interval=refresh_interval)
        require_positive(epsilon=epsilon, state_epsilon=state_epsilon)
        self.epsilon = epsilon
        self.factor_shape = (dimension, rank)
        self.measurement = Measurement(
            classes, dimension, rank, state_epsilon, tau, refresh_interval
        )
        self.to_factor = torch.nn.Linear(in_features, dimension * rank)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return torch.log(self.probabilities(features) + PROBABILITY_FLOOR)

    def probabilities(self, features: torch.Tensor) -> torch.Tensor:
        factors = self.to_factor(features).unflatten(-1, self.factor_shape)
        # Small probabilities are differences of large terms, which half precision would lose.
        with torch.autocast(features.device.type, enabled=False):
            precision = torch.promote_types(factors.dtype, torch.float32)
            states = density_matrices(factors.to(precision), self.epsilon)
            operators = self.measurement().to(precision)
            return (states.flatten(-2) @ operators.flatten(-2).T).clamp_min(0)


def require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral) or count < 1:
            raise QmindError(f"{name} must be a whole number of 1 or more, not {count!r}.")


def require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not 0 < number < math.inf:
            raise QmindError(f"{name} must be a finite number above 0, not {number!r}.")

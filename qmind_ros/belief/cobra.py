"""The COBRA belief filter, on raw frames and with nothing added."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.belief.arguments import Sequences, as_features, as_labels, check_parameters
from qmind_ros.belief.evidence import weigh
from qmind_ros.belief.filter import RunningFilter, Trace
from qmind_ros.belief.fit.architecture import Architecture
from qmind_ros.belief.fit.gradient import unpack_hermitian
from qmind_ros.belief.fit.restarts import Schedule, best_restart, penalised_loss
from qmind_ros.belief.online import BeliefTrace, OnlineBelief, PerSequence
from qmind_ros.belief.parameters import LIMITS, MOST_DIMENSIONS, Dynamics, Limit, LinearEvidence
from qmind_ros.belief.sequences import Batch, first_frames, lengths_of, rising_weights

LEAST_LOG = -750.0  # its exponential is exactly zero, and θ stays finite


class COBRA:
    """A belief ρ over `n_hyp` hypotheses, which each frame x_t of `n_features` numbers updates:

        U = exp(−i [H_0 + Σ_k tanh(β x_{t−1,k}) H_k])      M = U diag(exp((W x_t + b) / 2)) U†
        ρ ← M ρ M / tr(M ρ M)                              ρ ← (1 − g) ρ + g diag(ρ)

    `fit` takes `steps` of Adam on `batch` sequences at the rate `lr`, from each of `restarts`.
    `limit` is "full", or one of the classical limits "incoherent" (g = 1) and "bayes" (H = 0).
    """

    def __init__(
        self,
        n_hyp: int = 3,
        n_features: int = 3,
        *,
        beta: float = 2.0,
        steps: int = 100,
        batch: int = 160,
        lr: float = 0.1,
        l2: float = 1e-4,
        restarts: int = 4,
        seed: int = 0,
        limit: Limit = "full",
    ) -> None:
        if not 2 <= n_hyp <= MOST_DIMENSIONS:
            raise ValueError(f"n_hyp must be from 2 to {MOST_DIMENSIONS}, not {n_hyp}.")
        if min(n_features, batch, restarts) < 1 or min(steps, lr, l2) < 0:
            raise ValueError("n_features, batch and restarts start at 1; steps, lr and l2 at 0.")
        if not math.isfinite(beta + lr + l2):
            raise ValueError("beta, lr and l2 must be finite.")
        if limit not in LIMITS:
            raise ValueError(f"limit must be one of {', '.join(LIMITS)}, not {limit!r}.")
        self.n_hyp, self.n_features, self.beta, self.limit = n_hyp, n_features, beta, limit
        self.steps, self.batch, self.lr, self.l2 = steps, batch, lr, l2
        self.restarts, self.seed = restarts, seed
        self._architecture = Architecture(n_hyp, n_features + 1, n_features, limit, float(beta))
        # H as d² real numbers each, (W, b) row by row, log π and logit g
        self.theta: np.ndarray | None = None

    @classmethod
    def from_parameters(
        cls, H: ArrayLike, W: ArrayLike, b: ArrayLike, prior: ArrayLike, g: float, beta: float = 2.0
    ) -> "COBRA":
        """The filter with H (m + 1, d, d), W (d, m), b (d,) and prior (d,). Its `l2` is zero."""
        generators = np.asarray(H, complex)
        slopes, bias, start = (np.asarray(array, float) for array in (W, b, prior))
        check_parameters(generators, slopes, bias, start, g)
        model = cls(*slopes.shape, beta=beta, l2=0.0)
        model.theta = np.zeros(model.n_params)
        blocks = model._architecture.blocks(model.theta)
        blocks["generators"][:] = unpack_hermitian(generators)
        blocks["linear"][:] = np.column_stack([slopes, bias])
        blocks["log_prior"][:] = _log(start)
        blocks["logit_dephasing"][:] = _log(g) - _log(1 - g)
        return model

    @property
    def n_params(self) -> int:
        return self._architecture.size

    @property
    def dephasing(self) -> float:
        """g"""
        return self._member()[1].dephasing.item()

    def fit(self, x: Sequences, y: ArrayLike) -> "COBRA":
        """Learn from sequences `x` with one label each, and keep the best restart."""
        schedule = Schedule(self.steps, self.batch, self.lr, self.l2, self.restarts, self.seed)
        self.theta = best_restart(self._architecture, self._batch(x, y), schedule)
        return self

    def loss_and_gradient(self, x: Sequences, y: ArrayLike) -> tuple[float, np.ndarray]:
        """The mean over sequences of Σ_t ω_t (−log P_t(y)), ω ∝ t, plus l2 ‖θ‖², and ∂/∂θ."""
        return penalised_loss(self._architecture, self._fitted(), self._batch(x, y), self.l2)

    def predict_proba(self, x: Sequences) -> np.ndarray:
        """(N, d) probabilities after each sequence's last frame."""
        return self._at_ends(x)[0]

    def coherence(self, x: Sequences) -> np.ndarray:
        """(N,) l1 coherence after each sequence's last frame."""
        return self._at_ends(x)[1]

    def trace(self, x: Sequences) -> BeliefTrace:
        features, bounds = as_features(x, self.n_features)
        member = self._member()
        probs, coherence = _run(*member, features, bounds)

        def find_rho() -> PerSequence:
            rhos = np.empty((len(features), self.n_hyp, self.n_hyp), complex)
            _run(*member, features, bounds, rhos)
            return _per_sequence(rhos, bounds)

        return BeliefTrace(_per_sequence(probs, bounds), _per_sequence(coherence, bounds), find_rho)

    def start(self) -> OnlineBelief:
        return OnlineBelief(*self._member())

    def _at_ends(self, x: Sequences) -> tuple[np.ndarray, np.ndarray]:
        features, bounds = as_features(x, self.n_features)
        probs, coherence = _run(*self._member(), features, bounds)
        return probs[bounds[1:] - 1], coherence[bounds[1:] - 1]

    def _batch(self, x: Sequences, y: ArrayLike) -> Batch:
        features, bounds = as_features(x, self.n_features)
        labels = as_labels(y, len(bounds) - 1, self.n_hyp)
        weights = rising_weights(bounds) / len(labels)
        return Batch(features, labels.repeat(lengths_of(bounds)), weights, bounds)

    def _member(self) -> tuple[LinearEvidence, Dynamics]:
        evidence, dynamics = self._architecture.member(self._fitted())
        assert isinstance(evidence, LinearEvidence)
        return evidence, dynamics

    def _fitted(self) -> np.ndarray:
        if self.theta is None:
            raise RuntimeError("This COBRA has no parameters. Call fit, or use from_parameters.")
        return np.ascontiguousarray(self.theta, float)


def _run(
    evidence: LinearEvidence,
    dynamics: Dynamics,
    features: np.ndarray,
    bounds: np.ndarray,
    rhos: np.ndarray | None = None,
) -> Trace:
    logits, context, _ = weigh(evidence, features)
    return RunningFilter(dynamics).advance(logits, context, first_frames(bounds), rhos=rhos)


def _per_sequence(rows: np.ndarray, bounds: np.ndarray) -> PerSequence:
    lengths = lengths_of(bounds)
    if (lengths == lengths[0]).all():
        return rows.reshape(len(lengths), lengths[0], *rows.shape[1:])
    return [rows[start:end] for start, end in pairwise(bounds.tolist())]


def _log(probability: np.ndarray | float) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(probability), LEAST_LOG)

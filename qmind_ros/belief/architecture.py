"""Which parameters a filter learns, as one unconstrained vector θ."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np

from qmind_ros.belief.dynamics import Dynamics, hermitian
from qmind_ros.belief.gradient import differentiate
from qmind_ros.belief.member import Member
from qmind_ros.belief.sequences import Batch
from qmind_ros.povm.solver import POVM

Limit = Literal["full", "incoherent", "bayes"]  # the filter itself, g = 1, and H = 0
LIMITS: tuple[Limit, ...] = ("full", "incoherent", "bayes")
STATE_FLOOR = 1e-3  # ε in the readout's class states σ = BB† + εI


@dataclass(frozen=True)
class Architecture:
    outcomes: int
    features: int
    signals: int  # of context
    limit: Limit = "full"
    beta: float | None = None  # if given, the context is tanh(β x), and is not learned
    hidden: int = 0
    forgets: bool = False
    readout_dimension: int | None = None  # if given, d, with a POVM in place of the diagonal

    @property
    def dimension(self) -> int:
        return self.readout_dimension or self.outcomes

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The blocks of θ, in order. One that this architecture does not learn is empty."""
        d, rotates = self.dimension, self.limit != "bayes"
        return {
            "generators": ((1 + self.signals) * rotates, d, d),
            "linear": (d, self.features),
            "context": (self.signals * (rotates and self.beta is None), self.features),
            "hidden": (self.hidden, self.features),
            "output": (d, self.hidden),
            "log_prior": (d,),
            "logit_dephasing": (int(self.limit == "full"),),
            "logit_leak": (int(self.forgets),),
            "logit_tempering": (int(self.forgets),),
            "log_gain": (int(self.forgets),),  # of the evidence, so that it can follow λ quickly
            "states": (self.outcomes if self.readout_dimension else 0, d, 2 * d),
        }

    @cached_property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def blocks(self, theta: np.ndarray) -> dict[str, np.ndarray]:
        """Named views of θ."""
        return {name: theta[place].reshape(shape) for name, shape, place in self._places}

    @cached_property
    def _places(self) -> list[tuple[str, tuple[int, ...], slice]]:
        ends = list(accumulate(map(math.prod, self.shapes.values()), initial=0))
        return list(zip(self.shapes, self.shapes.values(), map(slice, ends, ends[1:]), strict=True))

    def member(self, theta: np.ndarray) -> Member:
        blocks = self.blocks(theta)
        member = self._learned(blocks, self._readout(blocks))
        if self.beta is None or self.limit == "bayes":
            return member
        linear, hidden = np.split(member.first_layer, [self.dimension])
        context = self.beta * np.eye(self.signals, self.features)
        return replace(member, first_layer=np.concatenate([linear, context, hidden]))

    def loss_and_gradient(
        self, theta: np.ndarray, batch: Batch, kept: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        blocks = self.blocks(theta)
        povm = self._readout(blocks)
        member = self._learned(blocks, povm)
        loss, by = differentiate(member, batch, self.beta, kept)

        d, dynamics, gain = self.dimension, member.dynamics, _gain(blocks)
        gradient = np.empty_like(theta)
        out = self.blocks(gradient)
        out["generators"][:] = by.generators[: len(out["generators"])]
        out["linear"][:] = gain * by.first_layer[:d]
        out["context"][:] = by.first_layer[d : d + len(out["context"])]
        out["hidden"][:] = by.first_layer[len(by.first_layer) - self.hidden :]
        out["output"][:] = gain * by.second_layer
        out["log_prior"][:] = dynamics.prior * (by.prior - by.prior @ dynamics.prior)
        out["logit_dephasing"][:] = dynamics.dephasing * (1 - dynamics.dephasing) * by.dephasing
        if self.forgets:
            out["logit_leak"][:] = dynamics.leak * (1 - dynamics.leak) * by.leak
            out["logit_tempering"][:] = dynamics.tempering * (1 - dynamics.tempering) * by.tempering
            out["log_gain"][:] = sum(np.vdot(out[k], blocks[k]) for k in ("linear", "output"))
        if povm is not None:
            out["states"].view(complex)[:] = 2 * povm.gradient(by.readout) @ _factors(blocks)
        return loss, gradient

    def _learned(self, blocks: dict[str, np.ndarray], povm: POVM | None) -> Member:
        """The member, without the rows of a context that is fixed."""
        d, gain = self.dimension, _gain(blocks)
        generators = hermitian(blocks["generators"])
        if self.limit == "bayes":
            generators = np.zeros((1, d, d), complex)
        prior = np.exp(blocks["log_prior"] - blocks["log_prior"].max())
        dynamics = Dynamics(
            generators,
            prior / prior.sum(),
            dephasing=_sigmoid(blocks["logit_dephasing"], otherwise=1.0),
            leak=_sigmoid(blocks["logit_leak"], otherwise=0.0),
            tempering=_sigmoid(blocks["logit_tempering"], otherwise=0.0),
            readout=None if povm is None else povm.operators,
        )
        first_layer = np.concatenate([gain * blocks["linear"], blocks["context"], blocks["hidden"]])
        return Member(first_layer, gain * blocks["output"], dynamics)

    def _readout(self, blocks: dict[str, np.ndarray]) -> POVM | None:
        if not self.readout_dimension:
            return None
        factors = _factors(blocks)
        return POVM(factors @ factors.conj().swapaxes(1, 2) + STATE_FLOOR * np.eye(self.dimension))


def _factors(blocks: dict[str, np.ndarray]) -> np.ndarray:
    return blocks["states"].view(complex)


def _gain(blocks: dict[str, np.ndarray]) -> float:
    return math.exp(blocks["log_gain"][0]) if len(blocks["log_gain"]) else 1.0


def _sigmoid(logit: np.ndarray, otherwise: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit[0] / 2) if len(logit) else otherwise

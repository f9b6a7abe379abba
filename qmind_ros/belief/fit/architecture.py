"""Which parameters a filter learns, as one unconstrained vector θ."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from qmind_ros.belief.fit.gradient import differentiate, hermitian, unpack_hermitian
from qmind_ros.belief.parameters import Dynamics, Evidence, Limit, LinearEvidence, NetworkEvidence
from qmind_ros.belief.sequences import Batch
from qmind_ros.povm.solver import POVM

STATE_FLOOR = 1e-3  # ε in the readout's class states σ = BB† + εI


class Member(NamedTuple):
    evidence: Evidence
    dynamics: Dynamics


@dataclass(frozen=True)
class Architecture:
    hypotheses: int
    features: int
    signals: int  # of context
    limit: Limit = "full"
    beta: float | None = None  # if given, the evidence is linear, and otherwise a network
    hidden: int = 0
    forgets: bool = False
    readout_dimension: int | None = None  # if given, d, with a POVM in place of the diagonal

    @property
    def dimension(self) -> int:
        return self.readout_dimension or self.hypotheses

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
            "states": (self.hypotheses if self.readout_dimension else 0, d, 2 * d),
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
        return self._member(blocks, self._readout(blocks))

    def blocks_of(self, member: Member, gain: float) -> dict[str, np.ndarray]:
        """The inverse of `member`, with no readout. The weights make up for any `gain`."""
        (evidence, dynamics), d = member, self.dimension
        gain = gain if self.forgets else 1.0
        blocks = {
            "generators": unpack_hermitian(dynamics.generators[0]),
            "log_prior": np.log(d * dynamics.prior[0]),
            "log_gain": np.log([gain]),
        }
        for name in ("dephasing", "leak", "tempering"):
            blocks[f"logit_{name}"] = logit(getattr(dynamics, name).clip(1e-12, 1 - 1e-12))
        if isinstance(evidence, LinearEvidence):
            blocks["linear"] = evidence.weights[0] / gain
        else:
            rows = np.split(evidence.first_layer[0], [d, d + self.shapes["context"][0]])
            blocks |= {"linear": rows[0] / gain, "context": rows[1], "hidden": rows[2]}
            blocks["output"] = evidence.second_layer[0] / gain
        return {name: block for name, block in blocks.items() if math.prod(self.shapes[name])}

    def loss_and_gradient(
        self, theta: np.ndarray, batch: Batch, kept: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        blocks = self.blocks(theta)
        povm = self._readout(blocks)
        evidence, dynamics = self._member(blocks, povm)
        loss, evidence_bar, bar = differentiate(evidence, dynamics, batch, kept)

        d, gain, prior = self.dimension, _gain(blocks), dynamics.prior[0]
        gradient = np.empty_like(theta)
        out = self.blocks(gradient)
        if isinstance(evidence_bar, LinearEvidence):
            out["linear"][:] = gain * evidence_bar.weights[0]
        else:
            rows = np.split(evidence_bar.first_layer[0], [d, d + len(out["context"])])
            out["linear"][:], out["context"][:], out["hidden"][:] = gain * rows[0], *rows[1:]
            out["output"][:] = gain * evidence_bar.second_layer[0]
        out["generators"][:] = bar.generators[0, : len(out["generators"])]
        out["log_prior"][:] = prior * (bar.prior[0] - bar.prior[0] @ prior)
        for name in ("dephasing", "leak", "tempering"):
            if len(out[f"logit_{name}"]):
                share = getattr(dynamics, name)[0]
                out[f"logit_{name}"][0] = share * (1 - share) * getattr(bar, name)[0]
        if self.forgets:
            out["log_gain"][:] = sum(np.vdot(out[k], blocks[k]) for k in ("linear", "output"))
        if povm is not None:
            out["states"].view(complex)[:] = 2 * povm.gradient(bar.readout[0]) @ _factors(blocks)
        return loss, gradient

    def _member(self, blocks: dict[str, np.ndarray], povm: POVM | None) -> Member:
        d, gain, rotates = self.dimension, _gain(blocks), self.limit != "bayes"
        generators = hermitian(blocks["generators"]) if rotates else np.zeros((1, d, d), complex)
        prior = np.exp(blocks["log_prior"] - blocks["log_prior"].max())
        readout = np.empty((0, d, d), complex) if povm is None else povm.operators
        dynamics = Dynamics(
            generators[None],
            prior[None] / prior.sum(),
            dephasing=_sigmoid(blocks["logit_dephasing"], otherwise=1.0),
            leak=_sigmoid(blocks["logit_leak"], otherwise=0.0),
            tempering=_sigmoid(blocks["logit_tempering"], otherwise=0.0),
            readout=np.ascontiguousarray(readout[None], complex),
        )
        linear = gain * blocks["linear"]
        if self.beta is not None:
            return Member(LinearEvidence(linear[None], self.beta, self.signals * rotates), dynamics)
        first_layer = np.concatenate([linear, blocks["context"], blocks["hidden"]])
        return Member(NetworkEvidence(first_layer[None], gain * blocks["output"][None]), dynamics)

    def _readout(self, blocks: dict[str, np.ndarray]) -> POVM | None:
        if not self.readout_dimension:
            return None
        factors = _factors(blocks)
        return POVM(factors @ factors.conj().swapaxes(1, 2) + STATE_FLOOR * np.eye(self.dimension))


def _factors(blocks: dict[str, np.ndarray]) -> np.ndarray:
    return blocks["states"].view(complex)


def _gain(blocks: dict[str, np.ndarray]) -> float:
    return math.exp(blocks["log_gain"][0]) if len(blocks["log_gain"]) else 1.0


def _sigmoid(logit: np.ndarray, otherwise: float) -> np.ndarray:
    return np.array([0.5 + 0.5 * math.tanh(logit[0] / 2) if len(logit) else otherwise])

"""One filter's parameters: a network that weighs evidence, and the dynamics that it drives."""

from dataclasses import dataclass

import numpy as np

from qmind_ros.belief.dynamics import Dynamics


@dataclass(frozen=True)
class Member:
    """logits = W f + V relu(U f), and the next frame's context is tanh(P f), for features f.

    The specified filter has no hidden layer, f = (x, 1), W = (W, b) and P = (β I, 0). There is no
    other bias, so features of zero are no evidence.
    """

    first_layer: np.ndarray  # (d + signals + hidden, F): W, P and U
    second_layer: np.ndarray  # (d, hidden): V
    dynamics: Dynamics

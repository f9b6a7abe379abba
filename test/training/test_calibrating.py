import numpy as np
import pytest
from scipy.special import softmax

from qmind_ros.training.calibrating import fit_calibration


@pytest.mark.parametrize("overconfidence", [0.5, 1, 3, 20])
def test_calibration_undoes_overconfidence(overconfidence):
    random = np.random.default_rng(0)
    logits = random.normal(size=(5000, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    probs = softmax(overconfidence * logits, axis=1)
    _, power, floor, _ = fit_calibration(probs, labels, np.ones(5000), np.full(4, 0.25), 1000)
    assert power == pytest.approx(1 / overconfidence, rel=0.15)
    assert floor < 0.1

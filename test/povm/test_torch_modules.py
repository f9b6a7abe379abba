import copy
import importlib.util

import numpy as np
import pytest

from qmind_ros.errors import QmindError
from qmind_ros.povm import solve_povm

# A skip while a module is imported makes launch_testing's pytest plugin collect no test at all.
HAS_TORCH = importlib.util.find_spec("torch") is not None
pytestmark = pytest.mark.skipif(not HAS_TORCH, reason="torch is not installed")
if HAS_TORCH:
    import torch

    from qmind_ros.povm.head import POVMHead
    from qmind_ros.povm.router import POVMRouter, route


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scrambled(head):
    with torch.no_grad():
        for parameter in head.parameters():
            parameter.normal_()
    return head


def clusters():
    labels = torch.arange(120) % 3
    return 3 * torch.eye(5)[labels] + 0.3 * torch.randn(120, 5), labels


def train_step(head, optimiser, features, labels):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(head(features), labels).backward()
    optimiser.step()


def test_head_follows_the_equations():
    tau = np.diag([1.0, 2, 3, 4])
    head = POVMHead(5, 3, dimension=4, rank=2, epsilon=0.2, state_epsilon=0.1, tau=tau)
    features = torch.randn(7, 5)
    result = scrambled(head)(features).exp().detach()

    def density(factor, epsilon):
        matrix = (factor @ factor.T + epsilon * torch.eye(4)).detach().numpy()
        return matrix / matrix.trace()

    priors = head.measurement.prior_logits.softmax(0).tolist()
    sigma = [p * density(b, 0.1) for p, b in zip(priors, head.measurement.factors, strict=True)]
    inputs = [density(head.to_factor(row).reshape(4, 2), 0.2) for row in features]
    expected = np.einsum("xij,nji->nx", solve_povm(sigma, tau), inputs)
    np.testing.assert_allclose(result, expected, atol=2e-5)


def test_every_gradient_matches_finite_differences(monkeypatch):
    monkeypatch.setattr("qmind_ros.povm.measurement._TOLERANCE", 1e-12)
    head = scrambled(POVMHead(2, 3, dimension=3, rank=2, refresh_interval=1).double())
    features = torch.randn(2, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda *_: head(features), (features, *head.parameters()))


@pytest.mark.parametrize("options", [{}, {"refresh_interval": 1}, {"refresh_interval": 50}])
def test_training_learns_the_classes_moves_the_states_and_stays_complete(options):
    head, (features, labels) = POVMHead(5, 3, **options), clusters()
    before = copy.deepcopy(head.measurement)
    optimiser = torch.optim.Adam(head.parameters(), 0.02)
    for _ in range(120):
        train_step(head, optimiser, features, labels)
        assert head.measurement.completeness_error < 1e-4
    assert head.eval().probabilities(features)[range(120), labels].mean() > 0.9
    assert (head.measurement.factors - before.factors).abs().max() > 0.02
    assert (head.measurement.prior_logits - before.prior_logits).abs().max() > 0.01


def test_operators_are_constants_between_refreshes():
    measurement = POVMHead(5, 3, refresh_interval=3).measurement
    operators = [scrambled(measurement)() for _ in range(4)]
    assert [torch.equal(item, operators[0]) for item in operators] == [True, True, True, False]
    assert [item.requires_grad for item in operators] == [True, False, False, True]


def test_evaluation_and_a_loaded_checkpoint_use_the_present_parameters():
    head, other, features = POVMHead(5, 3), POVMHead(5, 3), torch.randn(4, 5)
    head(features), other(features)
    other.load_state_dict(scrambled(head).state_dict())
    torch.testing.assert_close(other(features), head.eval()(features), atol=1e-4, rtol=0)


def test_training_goes_on_after_inference_mode():
    head, features = scrambled(POVMHead(5, 3)), torch.randn(4, 5)
    with torch.inference_mode():
        head.eval()(features)
    head.train()(features).sum().backward()
    assert head.measurement.factors.grad.abs().sum() > 0


@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
@pytest.mark.parametrize("scale", [0, 1, 1e6])
def test_probabilities_sum_to_one_for_any_leading_axes_and_scale(shape, scale):
    probabilities = POVMHead(5, 20)(scale * torch.randn(*shape, 5)).exp()
    torch.testing.assert_close(probabilities.sum(-1), torch.ones(shape), atol=1e-4, rtol=0)


def test_autocast_leaves_the_measurement_in_float32():
    with torch.autocast("cpu", dtype=torch.bfloat16):
        probabilities = scrambled(POVMHead(5, 3)).probabilities(torch.randn(9, 5))
    torch.testing.assert_close(probabilities.sum(-1), torch.ones(9), atol=1e-4, rtol=0)


def test_an_overflowed_loss_reaches_the_gradients_and_diverged_parameters_are_named():
    head = POVMHead(5, 3)
    (head(torch.randn(4, 5)).sum() * torch.inf).backward()
    assert head.measurement.factors.grad.isnan().all()
    torch.optim.SGD(head.parameters(), 0.1).step()
    with pytest.raises(QmindError, match="no longer finite"):
        head.eval()(torch.randn(4, 5))


@pytest.mark.parametrize("module", [POVMHead, POVMRouter] if HAS_TORCH else [])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimension": 8}, "could not pass 8/10"),
        ({"rank": 0}, "rank must be"),
        ({"refresh_interval": 2.5}, "refresh_interval must be"),
        ({"epsilon": 0}, "epsilon must be"),
        ({"tau": -np.eye(16)}, "tau is not positive definite"),
        ({"tau": np.eye(16, dtype=complex)}, "real tau"),
    ],
)
def test_bad_options_are_refused_when_the_module_is_made(module, options, message):
    with pytest.raises(QmindError, match=message):
        module(5, 10, **options)


@pytest.mark.parametrize("options", [{"top_k": 5}, {"top_k": 0}, {"capacity_factor": 0}])
def test_bad_routing_options_are_refused(options):
    with pytest.raises(QmindError, match=next(iter(options))):
        POVMRouter(5, 4, **options)


def test_a_full_expert_drops_the_latest_tokens():
    probabilities = torch.tensor([[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.4, 0.6]])
    routing = route(probabilities, top_k=1, capacity_factor=1.0)
    assert routing.experts.flatten().tolist() == [0, 0, 0, 1]
    assert routing.kept.flatten().tolist() == [True, True, False, True]
    assert routing.weights.flatten().tolist() == pytest.approx([0.9, 0.8, 0, 0.6])
    assert routing.load.tolist() == [0.75, 0.25]
    assert routing.balance_loss.item() == pytest.approx(2 * (0.75 * 0.7 + 0.25 * 0.3))


def test_first_choices_are_served_before_second_ones():
    routing = route(torch.tensor([[0.9, 0.1], [0.2, 0.8]]), top_k=2, capacity_factor=0.5)
    assert routing.kept.tolist() == [[True, False], [True, False]]


@pytest.mark.parametrize("shape", [(0,), (2, 6)])
def test_router_keeps_the_token_axes_and_drops_nothing_by_default(shape):
    routing = POVMRouter(5, 4, top_k=2)(torch.randn(*shape, 5))
    assert routing.weights.shape == routing.experts.shape == (*shape, 2)
    assert routing.kept.all()
    assert routing.balance_loss.isfinite()


def test_the_balance_loss_evens_out_the_load():
    router, tokens = POVMRouter(5, 4), torch.randn(400, 5) + 2
    assert router(tokens).load.max() > 0.5
    optimiser = torch.optim.Adam(router.parameters(), 0.005)
    for _ in range(100):
        optimiser.zero_grad()
        router(tokens).balance_loss.backward()
        optimiser.step()
    assert router(tokens).load.max() < 0.35

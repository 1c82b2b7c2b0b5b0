import pytest
import torch

from tests.ops.twins import LAYOUTS, SHAPES, assert_matches_twin, assert_near, gru, gru_inputs
from uieplug import ops


def by_the_equations(module, h, x):
    def conv(gate, state):
        return gate.column(gate.row(torch.cat([x, state], 1)))

    z, r = conv(module.update, h).sigmoid(), conv(module.reset, h).sigmoid()
    return (1 - z) * h + z * conv(module.candidate, r * h).tanh()


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_follows_the_equations_through_changes_of_weights(backend):
    module, (h, x) = ops.SeparableConvGRU(6), torch.randn(2, 2, 6, 7, 9)
    assert sum(p.numel() for p in module.parameters()) == 3 * (2 * 6 * 6 * 3 + 6 * 6 * 3 + 2 * 6)
    for _ in range(2):
        with torch.no_grad(), ops.use_backend(backend):
            assert_near(module(h, x), by_the_equations(module, h, x), 1e-5)
        for parameter in module.parameters():
            parameter.data.mul_(1.5)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_update_matches_twin(device, layout):
    arrange = LAYOUTS[layout]
    for shape in [*SHAPES, (1, 8, 70, 67)]:
        assert_matches_twin(
            lambda h, x, *weights: gru(arrange(h), arrange(x), *weights), gru_inputs(*shape), device
        )


def test_gradients_match_twin(device):
    for shape in SHAPES[:5]:
        assert_matches_twin(gru, gru_inputs(*shape), device, gradients=True)


def test_saturated_gates_stay_finite(device):
    z, q, h = torch.randn(3, 1, 4, 5, 5)
    assert_matches_twin(ops.gates.gru_blend, [1e4 * z, 1e4 * q, h], device, gradients=True)


def test_gradcheck(isa):
    z, q, h = (torch.randn(2, 3, 2, 3, dtype=torch.float64, requires_grad=True) for _ in range(3))
    assert torch.autograd.gradcheck(torch.ops.uieplug.gru_reset, (z, h))
    assert torch.autograd.gradcheck(torch.ops.uieplug.gru_blend, (z, q, h))


@pytest.mark.parametrize(("h", "x"), [((1, 5, 3, 3), (1, 5, 3, 3)), ((1, 4, 3, 3), (1, 4, 3, 4))])
def test_wrong_shapes_are_named(h, x):
    with pytest.raises(ValueError, match=r"must .*, not \(1, "), torch.no_grad():
        ops.SeparableConvGRU(4)(torch.zeros(h), torch.zeros(x))

"""Gradients of gradients, as WGAN-GP and R1 take them, and the other ways to differentiate."""

import pytest
import torch
from torch.autograd import forward_ad, gradgradcheck

from tests.ops.twins import assert_near
from uieplug import ops
from uieplug.ops.gates import gru_blend, gru_reset

pytestmark = pytest.mark.usefixtures("cpu_kernels", "one_thread")

MAP = 2, 4, 5, 3
PLANES = torch.rand(1, 2, 5, 6, generator=torch.Generator().manual_seed(0))
FILTERS = (4, 1, 3, 3), (4, 1, 5, 5)

# Each makes the operator, and has the shapes of its inputs.
OPERATORS = {
    "ChannelNorm": (lambda: ops.ChannelNorm(4), MAP),
    "Conv": (lambda: ops.Conv(4, 2, batch_norm=True, activation="silu"), MAP),
    "Conv in eval": (lambda: ops.Conv(4, 2, batch_norm=True, activation="tanh").eval(), MAP),
    "Depthwise": (lambda: ops.Depthwise(4, 3, 1), MAP),
    "KernelFusion": (lambda: ops.KernelFusion(4), MAP),
    "KernelFusion in eval": (lambda: ops.KernelFusion(4).eval(), MAP),
    "NormPReLU": (lambda: ops.NormPReLU(4), MAP),
    "PooledAttention": (lambda: ops.PooledAttention(4, 2, 2), MAP),
    "SeparableConvGRU": (lambda: ops.SeparableConvGRU(4), MAP, MAP),
    "apply_correction": (
        lambda: lambda p, g: ops.apply_correction(p, g - 0.5),
        (5, 6, 3),
        (12, 2, 3),
    ),
    "cell_statistics": (lambda: lambda x: sum(ops.cell_statistics(x, 2)), MAP),
    "colour_balance": (lambda: ops.colour_balance, (1, 3, 4, 5)),
    "depthwise_pair": (lambda: ops.depthwise_pair, MAP, *FILTERS),
    "gates of one input": (lambda: lambda h: gru_blend(h, gru_reset(2 * h, h), h), MAP),
    "haze_cues": (lambda: lambda x: ops.haze_cues(x, 2)[0], (1, 6, 4, 4)),
    "haze_matrices": (lambda: ops.haze_matrices, (1, 22, 2, 1), (1, 2, 6)),
    "keep_grey": (lambda: lambda m, x: ops.keep_grey(m, x / 60, 1), (1, 21, 1, 2), (1, 3, 2, 2)),
    "kfsa_fuse": (lambda: ops.kfsa_fuse, MAP, *FILTERS, (3, 8, 1, 1), (3,)),
    "max_pool": (lambda: ops.max_pool, MAP),
    "mix_colours": (lambda: lambda grid: ops.mix_colours(PLANES.to(grid), grid), (1, 9, 2, 3)),
    "resize": (lambda: lambda x: ops.resize(x, (7, 4)), MAP),
}
each_operator = pytest.mark.parametrize("name", OPERATORS)


def build(name, dtype=torch.float32):
    """The operator, its inputs, and its weights."""
    make, *shapes = OPERATORS[name]
    operator = make()
    weights = [*operator.to(dtype).parameters()] if isinstance(operator, torch.nn.Module) else []
    return operator, [torch.rand(s, dtype=dtype, requires_grad=True) for s in shapes], weights


@each_operator
def test_gradgradcheck(name):
    operator, inputs, weights = build(name, torch.float64)
    # The check alters the weights in place, so the operator need not be handed them.
    assert gradgradcheck(
        lambda *tensors: operator(*tensors[: len(inputs)]), (*inputs, *weights), fast_mode=True
    )


@each_operator
def test_a_gradient_penalty_trains_as_it_does_on_the_twins(name):
    """In float32, which is all that some kernels take, and which `gradgradcheck` cannot use."""
    operator, inputs, weights = build(name)

    def penalty_gradients(backend):
        with ops.use_backend(backend):
            score = (operator(*inputs) + 1).sin().sum()
            slopes = torch.autograd.grad(score, inputs, create_graph=True)
            penalty = sum(slope.square().sum() for slope in slopes)
            return torch.autograd.grad(penalty, (*inputs, *weights), materialize_grads=True)

    expected = penalty_gradients("torch")
    assert expected[0].abs().max() > 1e-3
    for actual, wanted in zip(penalty_gradients("auto"), expected, strict=True):
        assert_near(actual, wanted, 1e-3)


@each_operator
def test_forward_mode_and_torch_func_agree_with_backward(name):
    operator, inputs, _ = build(name)
    if name in ("Conv", "KernelFusion"):
        operator.eval()  # torch.func refuses batch norm's running statistics
    *others, last = (tensor.detach() for tensor in inputs)
    direction = torch.randn_like(last)

    def score(x):
        return operator(*others, x).sin().sum()

    (slope,) = torch.autograd.grad(score(inputs[-1]), inputs[-1])
    assert_near(torch.func.grad(score)(last), slope, 1e-4)
    with torch.no_grad(), forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(score(forward_ad.make_dual(last, direction))).tangent
    assert_near(tangent, (slope * direction).sum(), 1e-3)

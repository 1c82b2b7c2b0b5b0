"""Each way of each operator, at the papers' widths. tests/ops/every_kernel.py has the odd sizes."""

import pytest
import torch
import torch.nn.functional as F

from tests.ops import every_kernel, twins
from tests.ops.every_kernel import REALS, compare_ways, only
from uieplug import ops

# Channels, and the side that goes with them in a picture of 256².
KFSAS = (32, 256), (64, 128), (128, 64), (256, 32), (512, 32)
each_type = pytest.mark.parametrize("dtype", REALS, ids=str)


def size(card, side):
    return (side, side) if card == "cuda" else (3, 5)


@each_type
@pytest.mark.parametrize(("channels", "side"), KFSAS)
def test_kfsa(exact_card, channels, side, dtype):
    x, w3, w5, w1, bias = twins.kfsa_inputs(1, channels, *size(exact_card, side), channels)
    inputs = x, w3, w5, w1 / channels**0.5, bias
    compare_ways(ops.kfsa.FUSE, ops.kfsa_fuse, inputs, exact_card, dtype)


@each_type
def test_gru(exact_card, dtype):
    inputs = twins.gru_inputs(2, 128, *size(exact_card, 64))
    compare_ways(ops.gru.UPDATE, twins.gru, inputs, exact_card, dtype)


def test_norm_over_many_parts_and_far_from_zero(exact_card):
    """Squares about zero would lose all of this variance."""
    x, *weights = twins.norm_inputs(1, 4, 131, 131)
    twins.assert_matches_twin(twins.norm, [x, *weights], exact_card, gradients=True)
    far = [tensor.to(exact_card) for tensor in (x + 3000, *weights)]
    with ops.use_backend("native"):
        actual = twins.norm(*far)
    with ops.use_backend("plain"):
        twins.assert_near(actual, twins.norm(*(tensor.cpu().double() for tensor in far)), 1e-3)


@pytest.mark.parametrize("count", [2048, 3000, 4099, 8192])
def test_attention_in_parts(exact_card, count):
    inputs = [torch.randn(2, length, 2, 8).transpose(1, 2) for length in (count, 16, 16)]
    expected = twins.with_gradients(F.scaled_dot_product_attention, [x.double() for x in inputs])
    in_parts = ops.attention.ATTEND.ways["in parts"]
    actual = twins.with_gradients(in_parts, [x.to(exact_card) for x in inputs])
    for pair in zip(actual, expected, strict=True):
        twins.assert_near(*pair, 1e-3)


@pytest.mark.parametrize("dtype", REALS[1:], ids=str)
def test_float32_layers_are_fused_under_autocast(card, dtype):
    layers = {
        ops.kfsa.FUSE: (ops.KernelFusion(8), 1),
        ops.gru.UPDATE: (ops.SeparableConvGRU(8), 2),
        ops.activation.EPILOGUE: (ops.Conv(8, 8, activation="silu"), 1),
    }
    for kernel, (layer, count) in layers.items():
        ops.freeze(layer.to(card))
        inputs = torch.randn(count, 1, 8, 5, 7, device=card)
        with ops.use_backend("plain"):
            expected = layer(*inputs).cpu()
        for way in list(kernel.ways):
            with only(kernel, way), ops.use_backend("native"):
                twins.assert_near(layer(*inputs), expected, 5e-3)
                with torch.autocast(card, dtype):
                    actual = layer(*inputs)
                assert actual.dtype is dtype and len(kernel.chosen) == 2
                twins.assert_near(actual, expected, twins.TOLERANCES[dtype])


def test_a_gru_that_is_not_frozen_follows_its_weights(exact_card):
    gru, inputs = ops.SeparableConvGRU(4).to(exact_card), torch.randn(2, 1, 4, 3, 3).to(exact_card)
    for way in list(ops.gru.UPDATE.ways):
        for parameter in gru.parameters():
            parameter.data.mul_(1.5)
        with torch.no_grad(), only(ops.gru.UPDATE, way):
            with ops.use_backend("plain"):
                expected = gru(*inputs).cpu()
            with ops.use_backend("native"):
                twins.assert_near(gru(*inputs), expected, 5e-4)


def test_opcheck(exact_card):
    def tensors(*shapes):
        return [torch.randn(shape, device=exact_card, requires_grad=True) for shape in shapes]

    x, registered = (2, 4, 4, 5), torch.ops.uieplug
    torch.library.opcheck(registered.norm_prelu, tensors(x, 4, 4, 4))
    if exact_card == "cuda":  # the CPU's test has the same Python
        torch.library.opcheck(registered.depthwise_pair, tensors(x, (4, 1, 3, 3), (4, 1, 5, 5)))
        torch.library.opcheck(registered.gru_reset, tensors(x, x))
        torch.library.opcheck(registered.gru_blend, tensors(x, x, x))


@pytest.mark.gpu
def test_odd_sizes(exact_card):
    every_kernel.compare(exact_card)


@pytest.mark.gpu
def test_offsets_beyond_32_bits():
    if torch.cuda.mem_get_info()[0] < 20 << 30:
        pytest.skip("needs 20 GB of free GPU memory")
    weights = [tensor.cuda().half() for tensor in twins.kfsa_inputs(1, 16, 1, 1, 16)[1:]]
    x = torch.randn(1, 12000, 12000, 16, device="cuda", dtype=torch.float16).permute(0, 3, 1, 2)
    with ops.use_backend("native"), only(ops.kfsa.FUSE, "whole"), torch.no_grad():
        end = x[..., -10:, -10:].clone()
        corner = ops.kfsa_fuse(x, *weights)[..., -8:, -8:].clone()
        assert torch.equal(corner, ops.kfsa_fuse(end, *weights)[..., 2:, 2:])
        corner = ops.activation.bias_activation(x, weights[-1], None, "relu")[
            ..., -10:, -10:
        ].clone()
        assert torch.equal(corner, (end + weights[-1].view(-1, 1, 1)).relu())
        corner = ops.NormPReLU(16).cuda()(x)[..., -10:, -10:].clone()
        twins.assert_near(corner, F.leaky_relu(end, 0.25).cpu(), 5e-3)
        pixels = torch.full((30000, 30000, 3), 100, dtype=torch.uint8, device="cuda")
        grid = torch.tensor([0, 0, 0, 0.2] * 3, device="cuda").view(12, 1, 1)
        assert ops.apply_correction(pixels, grid)[-1].eq(151).all()

"""Runs an operator natively and as its twin, and compares the two."""

import torch
from torch.func import functional_call

from uieplug import ops

TOLERANCES = {torch.float32: 3e-5, torch.float64: 1e-12, torch.float16: 5e-3, torch.bfloat16: 4e-2}

# Size 1, sizes just past a vector, strip or tile, odd channel counts, and batches.
SHAPES = [(1, 1, 1, 1), (2, 3, 2, 5), (1, 16, 9, 17), (3, 17, 7, 3), (1, 33, 5, 50), (2, 64, 11, 9)]

LAYOUTS = {
    "planar": lambda x: x,
    "channels-last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "sliced": lambda x: x.repeat_interleave(2, 1).repeat_interleave(3, 3)[:, ::2, :, ::3],
    "turned": lambda x: x.mT.contiguous().mT,
}


def kfsa_inputs(n, c, h, w, outputs):
    shapes = (n, c, h, w), (c, 1, 3, 3), (c, 1, 5, 5), (outputs, 2 * c, 1, 1), (outputs,)
    return [torch.randn(shape) for shape in shapes]


def gru_inputs(n, c, h, w):
    gate = (c, 2 * c, 1, 3), (c,), (c, c, 3, 1), (c,)
    weights = [torch.randn(shape) / (3 * c) ** 0.5 for shape in gate * 3]
    return [torch.randn(n, c, h, w).tanh(), torch.randn(n, c, h, w), *weights]


def norm_inputs(n, c, h, w):
    return [torch.randn(n, c, h, w) + 3 * torch.randn(c, 1, 1), *torch.randn(3, c)]


def with_weights(module, weights, *inputs):
    return functional_call(module, dict(zip(module.state_dict(), weights, strict=True)), inputs)


def gru(h, x, *weights):
    return with_weights(ops.SeparableConvGRU(h.shape[1]), weights, h, x)


def norm(x, *weights):
    return with_weights(ops.NormPReLU(x.shape[1]), weights, x)


def with_gradients(operator, inputs):
    """The operator's result, followed by the gradient of each input."""
    with torch.enable_grad():
        result = operator(*(tensor.requires_grad_() for tensor in inputs))
        return [result.detach(), *torch.autograd.grad(result, inputs, result.detach())]


def random_pixels(height, width, dtype):
    return (torch.rand(height, width, 3) * ops.pixels.grid.WHITE.get(dtype, 1)).to(dtype)


def assert_near(actual, expected, tolerance):
    assert actual.shape == expected.shape
    error = (actual.cpu().double() - expected.double()).abs().max()
    assert error <= tolerance * max(expected.double().abs().max(), 1)


def assert_matches_twin(operator, inputs, device="cpu", dtype=torch.float32, gradients=False):
    """The twin runs on the CPU in float64, on the values that `dtype` rounds the inputs to."""

    def run(backend, tensors):
        with ops.use_backend(backend), torch.no_grad():
            return with_gradients(operator, tensors) if gradients else [operator(*tensors)]

    rounded = [tensor.detach().to(dtype) for tensor in inputs]
    expected = run("torch", [tensor.double().clone() for tensor in rounded])
    for actual, wanted in zip(
        run("native", [t.to(device) for t in rounded]), expected, strict=True
    ):
        assert actual.dtype == dtype
        # cuDNN may take a Winograd or Fourier transform, even without TF32.
        assert_near(actual, wanted, max(TOLERANCES[dtype], 5e-4 * actual.is_cuda))


def assert_correction_matches_twin(pixels, grid, strength, device="cpu"):
    with ops.use_backend("native"):
        actual = ops.apply_correction(pixels.to(device), grid.to(device), strength).cpu()
    with ops.use_backend("torch"):
        expected = ops.apply_correction(pixels, grid, strength)
    assert actual.dtype == pixels.dtype
    if pixels.is_floating_point():
        assert_near(actual, expected, TOLERANCES[pixels.dtype])
    else:
        difference = actual.int() - expected.int()
        assert difference.abs().max() <= 1
        assert difference.count_nonzero() <= 1 + 0.05 * difference.numel()

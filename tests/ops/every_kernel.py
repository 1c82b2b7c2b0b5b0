"""Each CUDA kernel against its twin, for a sanitizer to watch: on a GPU, or emulated."""

import sys
from contextlib import contextmanager

import pytest
import torch

from tests.ops import twins
from tests.ops.emulation import card as emulation
from uieplug import ops
from uieplug.runtime.native import ACTIVATIONS

# Past a tile or a pack, the smallest, a batch in packs of four, and past a block's channels.
CASES = [((1, 17, 9, 19), 21), ((1, 1, 1, 1), 5), ((2, 4, 2, 5), 16), ((1, 36, 3, 23), 63)]
REALS = [torch.float32, torch.float16, torch.bfloat16]


@contextmanager
def only(kernel, way):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "ways", {way: kernel.ways[way]})
        patch.setattr(kernel, "chosen", {})
        yield


def compare_ways(kernel, operator, inputs, device, dtype):
    for way in list(kernel.ways):
        with only(kernel, way):
            twins.assert_matches_twin(operator, inputs, device, dtype)
            assert set(kernel.chosen.values()) == {way}


def off_by_one(x):
    """Dense and channels-last, at an address that no pack of channels may be read from."""
    n, c, h, w = x.shape
    return x.new_empty(x.numel() + 1)[1:].view(n, h, w, c).permute(0, 3, 1, 2).copy_(x)


def epilogue(activation, arrange=lambda x: x):
    def run(x, bias, addend=None):
        kernel = ops.activation.EPILOGUE
        return (kernel.run if kernel.takes(x) else kernel.twin)(
            arrange(x), bias, addend, activation
        )

    return run


def compare_layers(device, dtype, shape, outputs):
    fusion, update = twins.kfsa_inputs(*shape, outputs), twins.gru_inputs(*shape)
    compare_ways(ops.kfsa.FUSE, ops.kfsa_fuse, fusion, device, dtype)
    compare_ways(ops.gru.UPDATE, twins.gru, update, device, dtype)
    twins.assert_matches_twin(ops.depthwise_pair, fusion[:3], device, dtype, gradients=True)
    twins.assert_matches_twin(twins.gru, update, device, dtype, gradients=True)
    twins.assert_matches_twin(twins.norm, twins.norm_inputs(*shape), device, dtype, gradients=True)


def compare(device):
    torch.manual_seed(0)
    for dtype in REALS:
        for shape, outputs in CASES if dtype is torch.float32 else CASES[::2]:
            compare_layers(device, dtype, shape, outputs)
        for channels, activation in enumerate(ACTIVATIONS, 4):
            inputs = (
                torch.randn(2, channels, 3, 5),
                torch.randn(channels),
                torch.randn(1, channels, 3, 5),
            )
            twins.assert_matches_twin(epilogue(activation), inputs, device, dtype)
        twins.assert_matches_twin(epilogue("relu", off_by_one), inputs[:2], device, dtype)
    for dtype in (torch.uint8, torch.uint16, *REALS):
        for size, cells in (((1, 1), (1, 1)), ((19, 131), (3, 50))):
            twins.assert_correction_matches_twin(
                twins.random_pixels(*size, dtype), 0.3 * torch.randn(12, *cells), 0.8, device
            )
    print("all kernels match their twins")  # noqa: T201


if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False
    torch.set_num_threads(1)
    if sys.argv[1:]:
        with emulation.emulated_card(emulation.load(sys.argv[1])):
            compare("cpu")
    else:
        compare("cuda")

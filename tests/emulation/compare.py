"""Run under AddressSanitizer: puts an emulated build where the CPU kernels are, and checks it."""

import sys
from importlib.util import module_from_spec, spec_from_file_location

import torch

from tests.ops import twins
from uieplug import ops
from uieplug.ops.backend import Kernel

SHAPES = [(1, 1, 1, 1), (2, 3, 2, 5), (1, 17, 9, 19), (1, 35, 3, 23)]


def main(library):
    spec = spec_from_file_location("emulated._cuda", library)
    ops.native.kernels["cpu"] = module_from_spec(spec)
    spec.loader.exec_module(ops.native.kernels["cpu"])
    # Take the paths that CUDA tensors take, half precision included.
    ops.kfsa.fuses_in_one_pass = ops.gru.fuses_in_one_call = lambda *_: True
    Kernel.takes = lambda self, x: ops.backend_in_use(x.device) == "native"
    torch.manual_seed(0)

    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        for shape, outputs in zip(
            SHAPES if dtype is torch.float32 else SHAPES[2:3], (5, 16, 21, 67), strict=False
        ):
            fusion, update = twins.kfsa_inputs(*shape, outputs), twins.gru_inputs(*shape)
            twins.assert_matches_twin(ops.kfsa_fuse, fusion, dtype=dtype)
            twins.assert_matches_twin(ops.depthwise_pair, fusion[:3], dtype=dtype, gradients=True)
            twins.assert_matches_twin(twins.gru, update, dtype=dtype)
            twins.assert_matches_twin(twins.gru, update, dtype=dtype, gradients=True)
    for dtype in (torch.uint8, torch.uint16, torch.float32, torch.float16, torch.bfloat16):
        for size, cells in (((1, 1), (1, 1)), ((19, 131), (3, 50))):
            pixels = twins.random_pixels(*size, dtype)
            twins.assert_correction_matches_twin(pixels, 0.3 * torch.randn(12, *cells), 0.8)
    print("all kernels match their twins")


if __name__ == "__main__":
    main(sys.argv[1])

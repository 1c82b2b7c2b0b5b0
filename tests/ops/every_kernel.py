"""Each CUDA kernel against its twin, for a sanitizer to watch: on a GPU, or emulated."""

import sys
from importlib.util import module_from_spec, spec_from_file_location

import torch

from tests.ops import twins
from uieplug import ops
from uieplug.ops.backend import Kernel

CASES = [((1, 17, 9, 19), 21), ((1, 1, 1, 1), 5), ((2, 3, 2, 5), 16), ((1, 35, 3, 23), 63)]
REALS = [torch.float32, torch.float16, torch.bfloat16]


def compare(device):
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    for dtype in REALS:
        for shape, outputs in CASES if dtype is torch.float32 else CASES[:1]:
            fusion, update = twins.kfsa_inputs(*shape, outputs), twins.gru_inputs(*shape)
            twins.assert_matches_twin(ops.kfsa_fuse, fusion, device, dtype)
            twins.assert_matches_twin(ops.depthwise_pair, fusion[:3], device, dtype, gradients=True)
            twins.assert_matches_twin(twins.gru, update, device, dtype)
            twins.assert_matches_twin(twins.gru, update, device, dtype, gradients=True)
    for dtype in (torch.uint8, torch.uint16, *REALS):
        for size, cells in (((1, 1), (1, 1)), ((19, 131), (3, 50))):
            twins.assert_correction_matches_twin(
                twins.random_pixels(*size, dtype), 0.3 * torch.randn(12, *cells), 0.8, device
            )
    print("all kernels match their twins")  # noqa: T201


def emulate(library):
    """Puts the library where the CPU kernels are, and sends CPU tensors down the GPU's paths."""
    spec = spec_from_file_location("emulated._cuda", library)
    ops.native.kernels["cpu"] = module_from_spec(spec)
    spec.loader.exec_module(ops.native.kernels["cpu"])
    ops.kfsa.fuses_in_one_pass = ops.gru.fuses_in_one_call = lambda *_: True
    Kernel.takes = lambda self, x: ops.backend_in_use(x.device) == "native"


if __name__ == "__main__":
    if sys.argv[1:]:
        emulate(sys.argv[1])
    compare("cpu" if sys.argv[1:] else "cuda")

"""What only a real GPU can show. The other files' tests run on it too, through `device`."""

import warnings

import pytest
import torch

from tests.ops import every_kernel, twins
from uieplug import ops

pytestmark = pytest.mark.gpu


def test_every_type_matches_twin():
    every_kernel.compare("cuda")


def test_every_kernel_passes_its_first_use_check():
    with warnings.catch_warnings(action="error"), torch.inference_mode():
        for kernel in (
            ops.kfsa._FUSE,
            ops.kfsa._PAIR,
            ops.gru._UPDATE,
            ops.gates._GATES,
            ops.pixels.grid._APPLY,
        ):
            for dtype in kernel.cuda:
                assert kernel.takes(torch.empty(1, dtype=dtype, device="cuda"))


def test_inside_a_cuda_graph():
    """Capture happens on a side stream, and fails if a kernel strays from it."""
    x, *fusion = (tensor.cuda() for tensor in twins.kfsa_inputs(1, 3, 20, 30, 3))
    weights = [tensor.cuda() for tensor in twins.gru_inputs(1, 3, 20, 30)[2:]]
    grid, graph = torch.randn(12, 2, 3, device="cuda"), torch.cuda.CUDAGraph()

    def chain():
        state = twins.gru(x.tanh(), ops.kfsa_fuse(x, *fusion), *weights)
        return ops.apply_correction(state[0].permute(1, 2, 0), grid)

    with ops.use_backend("native"):
        chain()
        with torch.cuda.graph(graph):
            captured = chain()
        x.normal_()
        graph.replay()
        assert torch.equal(captured, chain())


def test_offsets_beyond_32_bits():
    if torch.cuda.mem_get_info()[0] < 20 << 30:
        pytest.skip("needs 20 GB of free GPU memory")
    weights = [tensor.cuda().half() for tensor in twins.kfsa_inputs(1, 16, 1, 1, 16)[1:]]
    x = torch.randn(1, 12000, 12000, 16, device="cuda", dtype=torch.float16).permute(0, 3, 1, 2)
    with ops.use_backend("native"):
        corner = ops.kfsa_fuse(x, *weights)[..., -8:, -8:]
        assert torch.equal(corner, ops.kfsa_fuse(x[..., -10:, -10:].clone(), *weights)[..., 2:, 2:])
        pixels = torch.full((30000, 30000, 3), 100, dtype=torch.uint8, device="cuda")
        grid = torch.tensor([0, 0, 0, 0.2] * 3, device="cuda").view(12, 1, 1)
        assert ops.apply_correction(pixels, grid)[-1].eq(151).all()

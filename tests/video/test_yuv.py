import av
import numpy as np
import pytest
import torch

from tests.support import psnr, scene
from uieplug import ops
from uieplug.media.frames import LUMA_SHARES
from uieplug.ops.yuv import YUV


def corrected(planes, yuv, grid, strength=1.0):
    out = [torch.empty_like(plane) for plane in planes]
    ops.apply_correction_yuv(planes, yuv, grid, strength, out)
    return out


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("shifts", [(1, 1), (0, 1), (0, 0)])
@pytest.mark.parametrize("size", [(1, 1), (2, 2), (35, 67), (70, 290)])
def test_kernel_matches_twin(cpu_kernels, bits, shifts, size):
    yuv, grid = YUV(0.2126, 0.0722, bits, shifts=shifts, white=0.9), 0.3 * torch.randn(12, 3, 4)
    chroma = [-(-side >> shift) for side, shift in zip(size, shifts, strict=True)]
    dtype = torch.uint8 if bits == 8 else torch.uint16
    planes = [
        torch.randint(2**bits, (h, w + 5)).to(dtype)[:, :w] for h, w in (size, chroma, chroma)
    ]
    with ops.use_backend("torch"):
        expected = corrected(planes, yuv, grid, 0.8)
    for name in ops.native.INSTRUCTION_SETS:
        with ops.native.use_instruction_set(name):
            assert all(
                (a.int() - b.int()).abs().max() <= 1
                for a, b in zip(corrected(planes, yuv, grid, 0.8), expected, strict=True)
            )
            assert all(map(torch.equal, corrected(planes, yuv, grid, 0), planes))


@pytest.mark.parametrize("matrix", [6, 1, 9], ids=["BT.601", "BT.709", "BT.2020"])
@pytest.mark.parametrize("full_range", [False, True])
def test_agrees_with_correcting_ffmpegs_rgb(matrix, full_range):
    def to_rgb(planes):
        frame = av.VideoFrame.from_ndarray(np.stack(planes), "yuv444p")
        frame.colorspace, frame.color_range = matrix, 1 + full_range
        return torch.from_numpy(frame.to_ndarray(format="gbrp16le") / np.float32(65535))

    yuv = YUV(*LUMA_SHARES[matrix], full_range=full_range, shifts=(0, 0))
    samples = torch.from_numpy(scene(320, 200)) / 255 @ yuv.from_rgb[:, :3].T + yuv.from_rgb[:, 3]
    planes = list(samples.round().byte().permute(2, 0, 1).contiguous())
    grid = torch.tensor([0.9, 0.3, 0, -0.1, 0, 0.6, 0, -0.3, 0, 0.1, 0.5, -0.35]).view(
        12, 1, 1
    ) + 0.03 * torch.randn(12, 4, 6)
    assert (
        psnr(
            to_rgb(corrected(planes, yuv, grid)),
            ops.apply_correction(to_rgb(planes), grid),
            white=1,
        )
        >= 40
    )

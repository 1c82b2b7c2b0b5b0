import av
import numpy as np
import pytest

from tests.correction.support import assert_same_to_rounding, twin
from tests.support import psnr, scene
from uieplug.correction.operators import YUV, apply_grid, apply_grid_yuv, apply_table_yuv
from uieplug.media.video.frames import LUMA_SHARES


def corrected(planes, yuv, grid, strength=1.0):
    out = [np.empty(plane.shape, plane.dtype) for plane in planes]
    apply_grid_yuv(planes, yuv, grid, strength, out)
    return out


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("shifts", [(1, 1), (0, 1), (0, 0)])
def test_kernel_matches_twin(kernel, rng, bits, shifts):
    yuv, grid = YUV(0.2126, 0.0722, bits, shifts=shifts, white=0.9), rng.normal(0, 0.3, (12, 3, 4))
    dtype = np.uint8 if bits == 8 else np.uint16
    for size in [(1, 1), (2, 2), (35, 67), (70, 290)]:
        chroma = [-(-side >> shift) for side, shift in zip(size, shifts, strict=True)]
        rows = [
            rng.integers(0, 2**bits, (h, w + 5), dtype)[:, :w] for h, w in (size, chroma, chroma)
        ]
        for planes in (rows, [plane[:, ::-1] for plane in rows]):
            given = planes, yuv, grid, 0.8
            for actual, expected in zip(corrected(*given), twin(corrected, *given), strict=True):
                assert_same_to_rounding(actual, expected)
            assert all(map(np.array_equal, corrected(planes, yuv, grid, 0), planes))


@pytest.mark.parametrize(("bits", "white", "knee"), [(8, 1, 0.05), (10, 0.7, 0)])
def test_a_table_on_planes_matches_its_twin(kernel, rng, bits, white, knee):
    def looked_up(strength):
        out = [np.empty_like(plane) for plane in planes]
        apply_table_yuv(planes, YUV(0.2126, 0.0722, bits, white=white), table, strength, out, knee)
        return out

    table, dtype = rng.normal(0, 0.2, (5, 5, 5, 3)), np.uint8 if bits == 8 else np.uint16
    planes = [rng.integers(0, 2**bits, size, dtype) for size in ((35, 67), (18, 34), (18, 34))]
    for actual, expected, old in zip(looked_up(0.8), twin(looked_up, 0.8), planes, strict=True):
        assert_same_to_rounding(actual, expected)
        assert (actual != old).mean() > 0.5
    assert all(map(np.array_equal, looked_up(0), planes))


def test_planes_that_do_not_fit_are_refused():
    planes, grid = list(np.zeros((3, 4, 4), np.uint8)), np.zeros((12, 1, 1))
    with pytest.raises(ValueError, match=r"must be uint8 \(2, 2\)"):
        corrected(planes, YUV(0.2126, 0.0722), grid)
    out = [np.broadcast_to(plane, (4, 4)) for plane in planes]
    with pytest.raises(ValueError, match="read-only"):
        apply_grid_yuv(planes, YUV(0.2126, 0.0722, shifts=(0, 0)), grid, 1, out)


@pytest.mark.parametrize("matrix", [6, 1, 9], ids=["BT.601", "BT.709", "BT.2020"])
@pytest.mark.parametrize("full_range", [False, True])
def test_agrees_with_correcting_ffmpegs_rgb(rng, matrix, full_range):
    def to_rgb(planes):
        frame = av.VideoFrame.from_ndarray(np.stack(planes), "yuv444p")
        frame.colorspace, frame.color_range = matrix, 1 + full_range
        return frame.to_ndarray(format="gbrp16le") / np.float32(65535)

    yuv = YUV(*LUMA_SHARES[matrix], full_range=full_range, shifts=(0, 0))
    samples = scene(320, 200) / 255 @ yuv.from_rgb[:, :3].T + yuv.from_rgb[:, 3]
    planes = list(samples.round().astype(np.uint8).transpose(2, 0, 1).copy())
    matrices = np.reshape([0.9, 0.3, 0, -0.1, 0, 0.6, 0, -0.3, 0, 0.1, 0.5, -0.35], (12, 1, 1))
    grid = matrices + rng.normal(0, 0.03, (12, 4, 6))
    expected = apply_grid(to_rgb(planes), grid)
    assert psnr(to_rgb(corrected(planes, yuv, grid)), expected, white=1) >= 40

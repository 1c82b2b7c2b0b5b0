import cv2
import pytest
import torch

from tests.ops.twins import assert_correction_matches_twin, random_pixels
from uieplug import ops
from uieplug.correction.operators import apply_grid

TYPES = [torch.uint8, torch.uint16, torch.float32]
SIZES = [
    ((1, 1), (1, 1)),
    ((7, 17), (7, 17)),
    ((40, 531), (3, 50)),
    ((65, 33), (9, 1)),
    ((4, 4), (9, 9)),
]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("strength", [1.0, 0.3])
def test_apply_matches_twin(device, dtype, strength):
    for size, cells in SIZES:
        grid = 0.3 * torch.randn(12, *cells)
        assert_correction_matches_twin(random_pixels(*size, dtype), grid, strength, device)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("backend", ["native", "torch"])
def test_no_change_and_no_strength_are_exact(device, dtype, backend):
    pixels, grid = random_pixels(23, 150, dtype), torch.randn(12, 4, 5, device=device)
    with ops.use_backend(backend):
        assert torch.equal(ops.apply_correction(pixels.to(device), 0 * grid).cpu(), pixels)
        assert torch.equal(ops.apply_correction(pixels.to(device), grid, 0).cpu(), pixels)


def test_one_cell_is_a_plain_colour_matrix():
    pixels, change = random_pixels(9, 40, torch.uint8), 0.3 * torch.randn(3, 4)
    matrix = (change + torch.eye(3, 4)) * torch.tensor([1, 1, 1, 255])
    expected = torch.from_numpy(cv2.transform(pixels.numpy(), matrix.numpy()))
    clipped = ops.apply_correction(pixels, change.view(12, 1, 1), knee=0)
    assert (clipped.int() - expected).abs().max() <= 1
    soft, inside = (
        ops.apply_correction(pixels, change.view(12, 1, 1)),
        (expected > 12) & (expected < 243),
    )
    assert torch.equal(soft[inside], clipped[inside])
    assert (soft.int() - expected).abs()[(expected > 0) & (expected < 255)].max() <= 6


@pytest.mark.parametrize("backend", ["native", "torch"])
def test_what_would_burn_or_be_crushed_keeps_its_order(device, backend):
    ramp = torch.linspace(0, 1, 256, device=device).view(1, -1, 1).repeat(1, 1, 3)
    contrast = (0.5 * torch.eye(3, 4) - torch.tensor([0, 0, 0, 0.25])).view(12, 1, 1).to(device)
    with ops.use_backend(backend):
        result = 255 * ops.apply_correction(ramp, contrast)[0, :, 0]
    assert (result.diff() > 0).all()
    assert result[16:240].min() > 2 and result[16:240].max() < 253
    assert result[0] == 0 and result[-1] == 255


@pytest.mark.parametrize("backend", ["native", "torch"])
def test_floats_beyond_black_and_white_go_no_further(device, backend):
    pixels = torch.tensor([[[-0.3, 1.0, 4.0]]], device=device)
    outwards = torch.eye(3, 4, device=device).view(12, 1, 1)
    with ops.use_backend(backend):
        assert torch.equal(ops.apply_correction(pixels, outwards), pixels)
        assert torch.equal(ops.apply_correction(pixels, -0.5 * outwards), pixels / 2)


@pytest.mark.parametrize("dtype", TYPES)
def test_the_twin_agrees_with_numpys(dtype):
    for size, cells in SIZES:
        pixels, grid = random_pixels(*size, dtype), 0.3 * torch.randn(12, *cells)
        with ops.use_backend("torch"):
            actual = ops.apply_correction(pixels, grid, 0.7)
            expected = torch.from_numpy(apply_grid(pixels.numpy(), grid.numpy(), 0.7))
        assert (actual.float() - expected.float()).abs().max() <= (
            1e-5 if dtype.is_floating_point else 1
        )

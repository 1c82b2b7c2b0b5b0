import cv2
import pytest
import torch

from tests.ops.twins import assert_correction_matches_twin, assert_near, random_pixels
from uieplug import ops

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
    assert (ops.apply_correction(pixels, change.view(12, 1, 1)).int() - expected).abs().max() <= 1


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("backend", ["native", "torch"])
def test_shrink_is_area_averaging(isa, dtype, backend):
    for size, smaller in [*SIZES[:4], ((300, 97), (130, 96))]:
        pixels = random_pixels(*size, dtype)
        scaled = pixels.numpy() / ops.grid.WHITE.get(dtype, 1)
        expected = cv2.resize(scaled, smaller[::-1], interpolation=cv2.INTER_AREA)
        with ops.use_backend(backend):
            assert_near(
                ops.shrink(pixels, *smaller).permute(1, 2, 0), torch.from_numpy(expected), 1e-5
            )


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (70, 67)])
def test_fit_matches_twin(isa, size):
    preview, weight = 0.3 * torch.rand(3, *size), torch.rand(size).round()
    for change in (preview.sqrt().flip(0), (preview > 0.15).float()):
        with torch.no_grad():
            actual = ops.fit_correction(preview, change, weight)
        assert_near(
            actual, ops.fit_correction(preview.double(), change.double(), weight.double()), 3e-3
        )


def test_fit_bounds_the_gain():
    preview = 0.5 + 0.02 * torch.randn(3, 20, 20)
    matrices = ops.fit_correction(preview, (preview > 0.5).float()).view(3, 4, 20, 20)[:, :3]
    assert matrices.norm(dim=1).max() == pytest.approx(ops.fit.MAX_GAIN)

"""What the fit of a Correction does where a preview is flat."""

import pytest
import torch

from tests.ops.twins import assert_near
from uieplug import ops


def water_above_rock():
    preview = torch.linspace(0.3, 0.35, 40)[:, None] + torch.zeros(3, 40, 40)
    preview[:, 20:] += torch.linspace(0, 0.05, 20)[:, None] * torch.randn(3, 20, 40)
    change = 2 * (preview - 0.3)
    change[:, :10] += 0.03  # so that it is not one matrix
    return preview, change


def test_texture_gets_the_whole_gain_and_flat_water_little(device):
    preview, change = (tensor.to(device) for tensor in water_above_rock())
    with torch.no_grad():
        grid = ops.fit_correction(preview, change)
    assert grid[0, 32:].cpu().numpy() == pytest.approx(2, abs=0.1)
    assert grid[0, :7].cpu().numpy() == pytest.approx(ops.fit.FLAT_GAIN, abs=0.05)
    assert_near(grid, ops.fit_correction(preview.cpu().double(), change.cpu().double()), 0.02)

    pixels = preview.permute(1, 2, 0)
    result = ops.apply_correction(pixels, grid, knee=0)
    assert_near(result, (pixels + change.permute(1, 2, 0)).clamp(0, 1).cpu(), 1e-4)

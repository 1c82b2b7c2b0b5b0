import numpy as np
import pytest

from tests.correction.support import twin
from uieplug.correction.operators import apply_grid, fit_grid
from uieplug.correction.operators.fit import FLAT_GAIN, MAX_GAIN


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (70, 67)])
def test_kernel_matches_twin(kernel, rng, size):
    preview, weight = 0.3 * rng.random((3, *size)), rng.random(size).round()
    for change in (np.sqrt(preview)[::-1], preview > 0.15):
        expected = twin(fit_grid, preview, change, weight)
        error = abs(fit_grid(preview, change, weight) - expected).max()
        assert error <= 3e-3 * max(1, abs(expected).max())


def test_the_gain_is_bounded(kernel_or_twin, rng):
    preview = rng.normal(0.5, 0.02, (3, 20, 20))
    matrices = fit_grid(preview, preview > 0.5).reshape(3, 4, 20, 20)[:, :3]
    assert np.linalg.norm(matrices, axis=1).max() == pytest.approx(MAX_GAIN)


def test_texture_gets_the_whole_gain_and_flat_water_little(kernel_or_twin, rng):
    preview = np.linspace(0.3, 0.35, 40)[:, None] + np.zeros((3, 40, 40))
    preview[:, 20:] += np.linspace(0, 0.05, 20)[:, None] * rng.normal(size=(3, 20, 40))
    change = 2 * (preview - 0.3)
    change[:, :10] += 0.03  # so that it is not one matrix
    grid = fit_grid(preview, change)
    assert grid[0, 32:] == pytest.approx(2, abs=0.1)
    assert grid[0, :7] == pytest.approx(FLAT_GAIN, abs=0.05)

    result = apply_grid(preview.transpose(1, 2, 0).astype(np.float32), grid, knee=0)
    assert abs(result.transpose(2, 0, 1) - (preview + change).clip(0, 1)).max() < 1e-4

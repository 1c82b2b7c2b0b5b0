import numpy as np
import pytest
import torch

from tests.ops.twins import assert_matches_twin
from uieplug import ops


def murky(*size):
    return torch.rand(2, 3, *size) * torch.tensor([0.36, 0.6, 0.45]).view(3, 1, 1) + 0.1


@pytest.mark.parametrize("size", [(1, 1), (3, 5), (64, 67), (256, 256)])
def test_matches_twin(isa, size):
    smooth = torch.linspace(0, 1, size[0] * size[1]).view(size).expand(2, 3, *size)
    for picture in (murky(*size), (murky(*size) * 8).round() / 8, smooth, torch.zeros(2, 3, *size)):
        assert_matches_twin(ops.colour_balance, [picture])


def test_twin_follows_the_definition():
    picture = murky(40, 50)[:1]
    raw = picture[0].double().numpy()
    means = raw.mean((1, 2), keepdims=True)
    lent = raw + np.maximum(means[1] - means, 0) * (1 - raw) * raw[1]
    low, high = np.quantile(lent, [0.003, 0.997], axis=(1, 2), keepdims=True)
    assert (high - low).min() > 1 / 3  # so the cap plays no part
    r, g, b = ((lent - low) / (high - low)).clip(0, 1)
    excess = np.maximum(np.minimum(r, b) - g, 0) * (
        12 * (np.maximum(raw[1], 0.7 * raw[2]) - raw[0])
    ).clip(0, 1)
    np.testing.assert_allclose(
        ops.colour_balance(picture)[0], [r - 0.7 * excess, g + 0.3 * excess, b], atol=1e-5
    )


def test_a_narrow_range_gains_threefold_about_its_middle():
    grey = (0.2 + 0.002 * torch.randn(1, 1, 64, 64)).expand(1, 3, 64, 64)
    result = ops.colour_balance(grey)
    assert result.std() / grey.std() == pytest.approx(3, abs=0.01)
    assert result.mean() == pytest.approx(0.2, abs=0.015)

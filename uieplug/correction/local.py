from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug import ops
from uieplug.correction.preview import Preview

COARSE_CELLS = 8  # along the longer side
COARSE_EPSILON = 1e-3


@dataclass(frozen=True)
class Correction:
    """A grid of local 3×4 colour matrices. It carries colour and contrast, never detail."""

    grid: Tensor
    """float32 (12, h, w). The matrices give the change in colour, so zeros change nothing."""

    @classmethod
    def fit(cls, preview: Preview, change: Tensor) -> Self:
        return cls(ops.fit_correction(preview.planes, change, preview.weight))

    @classmethod
    def fit_coarse(cls, preview: Preview, change: Tensor, white: float = 1.0) -> Self:
        """A few wide cells, too smooth to hold the shape of anything that moves."""
        result = preview.planes + change
        clipped = ((result < 0.004) | (result > white - 0.004)).any(0)  # says little of the slope
        terms = torch.cat([torch.ones_like(change[:1]), preview.planes, change])
        products = (terms * (1 - 0.98 * clipped))[:, None] * terms[:4]
        height, width = change.shape[1:]
        cells = [
            max(1, round(COARSE_CELLS * side / max(height, width))) for side in (height, width)
        ]
        moments = F.adaptive_avg_pool2d(products, (cells[0], cells[1])).double().cpu()
        whole = _regress(moments.mean((2, 3)), torch.zeros(3, 3), 1e-6)
        around = F.avg_pool2d(moments, 3, 1, 1, count_include_pad=False).lerp(moments, 0.25)
        local = _regress(around.permute(2, 3, 0, 1), whole[:, :3], COARSE_EPSILON)
        return cls(local.flatten(2).permute(2, 0, 1).float().contiguous())

    def apply(self, pixels: Tensor, strength: float = 1.0) -> Tensor:
        """(H, W, 3) pixels of any size and sample type in, and the same out."""
        return ops.apply_correction(pixels, self.grid, strength)


def _regress(moments: Tensor, prior: Tensor, epsilon: float) -> Tensor:
    """(..., 3, 4) matrices from the (..., 7, 4) sums of (1, colour, change) times (1, colour)."""
    means = moments / moments[..., :1, :1]
    covariance = means[..., 1:, 1:] - means[..., 1:, :1] * means[..., :1, 1:]
    ridge = covariance[..., :3, :] + epsilon * torch.eye(3)
    gains = torch.linalg.solve(ridge, covariance[..., 3:, :] + epsilon * prior, left=False)
    gains = gains * ops.fit.MAX_GAIN / gains.norm(dim=-1, keepdim=True).clamp(min=ops.fit.MAX_GAIN)
    return torch.cat([gains, means[..., 4:, :1] - gains @ means[..., 1:4, :1]], dim=-1)

"""`GradeCurves.graded` on (N, 3, H, W) batches, apart from the colour of open water."""

import torch
from torch import Tensor, nn

from uieplug.correction.operators.grade_curves import LUMA, GradeCurves


class GradeLayer(nn.Module):
    def __init__(self, curves: GradeCurves) -> None:
        super().__init__()
        self.gains, self.odds, self.luma = (
            curves.gains.tolist(),
            curves.odds.tolist(),
            LUMA.tolist(),
        )
        self.top, self.contrast, self.pivot = curves.top, curves.contrast, curves.pivot
        self.further, self.saturation = curves.further.tolist(), curves.saturation

    def forward(self, colours: Tensor) -> Tensor:
        x = shown = colours.clamp(0, 1)
        if any(self.gains):
            x = x + x.new_tensor(self.gains).view(3, 1, 1) * x * (1 - x * x)
        if any(self.further):
            more = x.new_tensor(self.further).view(3, 1, 1)
            x = x * (1 + more) / (1 + more * x)
        if any(self.odds) or self.contrast:
            low, high = x.amin(1, keepdim=True), x.amax(1, keepdim=True)
            # At least a small step, so that grey has the curve's slope as its gradient.
            step, start = (high - low).clamp(min=1e-3), self._toned(low)
            x = start + (x - low) * (self._toned(low + step) - start) / step
        if self.saturation:
            level = (x * x.new_tensor(self.luma).view(3, 1, 1)).sum(1, keepdim=True)
            room = level * (1 - level) + 1e-6
            above, below = x.amax(1, keepdim=True) - level, level - x.amin(1, keepdim=True)
            used = torch.maximum(above * level, below * (1 - level))
            factor = (1 + self.saturation) * room / (room + max(self.saturation, 0) * used)
            x = level + factor * (x - level)
        return colours - shown + x.clamp(0, 1)

    def _toned(self, x: Tensor) -> Tensor:
        more = torch.zeros_like(x)
        for term in self.odds:
            more = (more + term) * x
        x = self.top * (x + more) / (1 + more)
        return x + self.contrast * x * (1 - x) * (x - self.pivot)

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from uieplug import ops
from uieplug.correction.preview import Preview


@dataclass(frozen=True)
class Correction:
    """A grid of local 3×4 colour matrices. It carries colour and contrast, never detail."""

    grid: Tensor
    """float32 (12, h, w). The matrices give the change in colour, so zeros change nothing."""

    @classmethod
    def fit(cls, preview: Preview, change: Tensor) -> Self:
        return cls(ops.fit_correction(preview.planes, change, preview.weight))

    def apply(self, pixels: Tensor, strength: float = 1.0) -> Tensor:
        """(H, W, 3) pixels of any size and sample type in, and the same out."""
        return ops.apply_correction(pixels, self.grid, strength)

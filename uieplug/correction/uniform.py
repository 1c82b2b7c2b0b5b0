"""One correction for a whole dive. It depends on colour alone, so overlapping photos agree."""

from dataclasses import dataclass, field
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug import ops
from uieplug.correction import dive
from uieplug.correction.moments import Floats
from uieplug.ops.knee import KNEE


def lattice(side: int) -> Tensor:
    """Evenly spaced colours, (side, side, side, 3)."""
    levels = torch.linspace(0, 1, side)
    return torch.stack(torch.meshgrid(levels, levels, levels, indexing="ij"), dim=3)


@dataclass(frozen=True)
class UniformCorrection:
    matrix: Tensor
    """3×4: the change in colour, from (R, G, B, 1)."""
    table: Tensor | None = None
    """(S, S, S, 3): a further change, where the matrix alone cannot follow the enhancer."""
    origin: dict[str, Any] = field(default_factory=dict)
    """The method that it was fitted to."""
    folders: tuple[str, ...] = ()
    """Hashes of the names of the folders that it was fitted for, where that is known."""
    clips: bool = False
    """One from a file of format 1 runs straight into black and white, as it always has."""

    @classmethod
    def fit(cls, samples: Floats, origin: dict[str, Any]) -> Self:
        """From (previews, 6, N) colours and changes."""
        matrix, table = dive.fit(samples)
        bends = None if table is None else torch.from_numpy(table).float()
        return cls(torch.from_numpy(matrix).float(), bends, origin)

    @property
    def knee(self) -> float:
        return 0 if self.clips else KNEE

    @property
    def reach(self) -> float:
        """How much of its way to black or white a sample may go.

        The change is divided by this and then applied at this strength. That leaves it as it is
        within range, and beyond it keeps the rest of the picture's own contrast.
        """
        return 1 if self.clips else 1 - dive.RESERVE

    @property
    def grid(self) -> Tensor:
        """The matrix, to be applied at a strength of `reach`."""
        return self.matrix.reshape(12, 1, 1) / self.reach

    def apply(self, pixels: Tensor, strength: float = 1.0) -> Tensor:
        """(H, W, 3) pixels of any sample type in, and the same out."""
        strength *= self.reach
        if self.table is None:
            return ops.apply_correction(pixels, self.grid.to(pixels.device), strength, self.knee)
        whole = self.table + F.linear(
            lattice(len(self.table)), self.matrix[:, :3], self.matrix[:, 3]
        )
        return ops.apply_table(pixels, (whole / self.reach).to(pixels.device), strength, self.knee)

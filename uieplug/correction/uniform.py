"""One correction for a whole dive. It depends on colour alone, so overlapping photos agree."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug import ops
from uieplug.ops.knee import KNEE

TABLE_SIDE = 9
SMOOTHNESS = 2e-4  # the price of a bend in the table, against the mean squared error
WORTHWHILE = 0.9  # a table must bring the matrix's squared error down to this share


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
    knee: float = KNEE
    """0 for one from a file of format 1, which clips as it always has."""

    @classmethod
    def fit(cls, colours: Tensor, changes: Tensor, origin: dict[str, Any]) -> Self:
        """By least squares, from (N, 3) colours and what the enhancer added to each."""
        colours, changes = colours.double().cpu(), changes.double().cpu()
        centred = colours - colours.mean(0)
        covariance = centred.T @ centred / len(colours) + 1e-5 * torch.eye(3)
        gains = torch.linalg.solve(covariance, centred.T @ changes / len(colours)).T
        gains *= ops.fit.MAX_GAIN / gains.norm(dim=1, keepdim=True).clamp(min=ops.fit.MAX_GAIN)
        offsets = (changes - colours @ gains.T).mean(0)
        plain = cls(torch.column_stack([gains, offsets]).float(), origin=origin)
        missed = changes - F.linear(colours, gains, offsets)
        bent = cls(plain.matrix, _fit_table(colours, missed).float(), origin)

        def error(correction: "UniformCorrection") -> Tensor:
            return (correction.apply(colours.float()[None])[0] - colours - changes).square().mean()

        return bent if error(bent) < WORTHWHILE * error(plain) - 1e-7 else plain

    def apply(self, pixels: Tensor, strength: float = 1.0) -> Tensor:
        """(H, W, 3) pixels of any sample type in, and the same out."""
        matrix = self.matrix.to(pixels.device)
        if self.table is None:
            return ops.apply_correction(pixels, matrix.view(12, 1, 1), strength, self.knee)
        points = lattice(len(self.table)).to(pixels.device)
        whole = self.table.to(pixels.device) + F.linear(points, matrix[:, :3], matrix[:, 3])
        return ops.apply_table(pixels, whole, strength, self.knee)


def _fit_table(colours: Tensor, missed: Tensor) -> Tensor:
    """The smoothest table that explains `missed`; far from any sample it fades to nothing."""
    side, points = TABLE_SIDE, TABLE_SIDE**3
    at = colours.clamp(0, 1) * (side - 1)
    cell = at.floor().clamp(max=side - 2)[:, None] + torch.tensor(list(product((0, 1), repeat=3)))
    weights = (1 - (cell - at[:, None]).abs()).prod(2)  # (N, 8)
    corners = cell.long() @ torch.tensor([side * side, side, 1])

    pairs = (corners[:, :, None] * points + corners[:, None]).flatten()
    products = (weights[:, :, None] * weights[:, None]).flatten()
    normal = torch.bincount(pairs, products, points * points).view(points, points) / len(colours)
    pulls = (weights[..., None] * missed[:, None]).flatten(0, 1) / len(colours)
    target = missed.new_zeros(points, 3).index_add_(0, corners.flatten(), pulls)

    basis = torch.eye(points, dtype=torch.float64).view(side, side, side, points)
    for a, b in product(range(3), repeat=2):
        bends = basis.diff(dim=a).diff(dim=b).flatten(0, 2)
        normal += SMOOTHNESS * bends.T @ bends
    normal += SMOOTHNESS / 100 * torch.eye(points)
    return torch.linalg.solve(normal, target).view(side, side, side, 3)

"""`Enhancer.to_module`: the whole way of a picture, from preview to Grade, as one torch module."""

import operator
from collections.abc import Callable
from itertools import product
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug import ops
from uieplug.correction import preview_size
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.operators.grade_curves import GradeCurves
from uieplug.errors import UsageError
from uieplug.models.authors import snapshot
from uieplug.models.conventions import Adapted
from uieplug.models.onnx import OnnxNetwork
from uieplug.ops.frozen import thaw
from uieplug.ops.pixels.fit import fit_grid, shrink
from uieplug.ops.pixels.grade import GradeLayer
from uieplug.pipeline.edit import Edit
from uieplug.pipeline.networks.needs import ModuleNetwork, Network, wrong_shape
from uieplug.pipeline.networks.tiles import spans

CONTROLS = "strength", "exposure", "contrast", "warmth", "tint", "saturation"
"""Those that have a form in torch. Any other is refused, never left out."""


class EnhancerModule(nn.Module):
    """From sRGB floats in [0, 1], (N, 3, H, W) or (3, H, W), to the same."""

    def __init__(self, loaded: Network, working_size: int | None, edit: Edit) -> None:
        super().__init__()
        if others := [name for name in edit.describe() if name not in CONTROLS]:
            raise UsageError(
                f"to_module() cannot do {' or '.join(others)}; it does {', '.join(CONTROLS)}"
            )
        method = loaded.method
        self.network = _own_copy(loaded)
        self.working_size, self.strength = working_size, edit.strength
        self.size_multiple, self.min_size = method.size_multiple, method.min_size
        self.scale, self.tile = method.scale, method.tile
        curves = mapping_of(edit.grade, None)
        assert isinstance(curves, GradeCurves)  # as it is for sRGB
        self.grade = GradeLayer(curves) if edit.grade else nn.Identity()
        self.to(loaded.device).eval()

    def train(self, mode: bool = True) -> Self:
        """Batch norm and dropout stay as at inference, also within a model that is trained."""
        return super().train(False)

    def forward(self, pictures: Tensor) -> Tensor:
        if pictures.ndim not in (3, 4) or pictures.shape[-3] != 3:
            raise UsageError(f"pictures must be (N, 3, H, W), not {tuple(pictures.shape)}")
        if not pictures.is_floating_point():
            raise UsageError(f"pictures must be floats from 0 to 1, not {pictures.dtype}")
        if pictures.ndim == 3:
            return self.forward(pictures[None])[0]
        height, width = map(operator.index, pictures.shape[2:])  # a compiler takes them as fixed
        size = preview_size(height, width, self.working_size, self.size_multiple)
        # Only the network may work in half precision: the fit's variances would cancel.
        full = pictures.to(torch.promote_types(pictures.dtype, torch.float32))
        preview = shrink(full, *size)
        seen = preview.clamp(0, 1).to(next(self.parameters(), pictures).dtype)
        result = self._in_tiles(seen).to(full.dtype).clamp(0, 1)
        if self.scale > 1:
            full = F.interpolate(full, scale_factor=self.scale, mode="bicubic").clamp(0, 1)
            preview = shrink(full, *result.shape[2:])
        change = result - preview.clamp(0, 1)
        if size == (height, width):
            corrected = full + self.strength * change
        else:
            grids = fit_grid(preview, change)
            each = (
                ops.apply_correction(picture.permute(1, 2, 0), grid, self.strength).permute(2, 0, 1)
                for picture, grid in zip(full, grids, strict=True)
            )
            corrected = torch.stack([*each]).contiguous()
        return self.grade(corrected).to(pictures.dtype)

    def _in_tiles(self, batch: Tensor) -> Tensor:
        (count, _, height, width), scale = batch.shape, self.scale
        if self.tile is None or max(height, width) <= self.tile:
            return self._padded(batch)
        result = batch.new_zeros(count, 3, height * scale, width * scale)
        sides = (spans(side, self.tile, self.size_multiple, scale) for side in (height, width))
        for (rows, down), (columns, across) in product(*sides):
            shares = torch.outer(torch.from_numpy(down), torch.from_numpy(across)).to(result)
            top, left = rows.start * scale, columns.start * scale
            part = self._padded(batch[..., rows, columns]) * shares
            result[..., top : top + len(down), left : left + len(across)] += part
        return result

    def _padded(self, batch: Tensor) -> Tensor:
        (count, _, height, width), scale, step = batch.shape, self.scale, self.size_multiple
        rows, columns = (-(-max(side, self.min_size) // step) * step for side in (height, width))
        # Also a copy, for a network that works in place.
        padded = F.pad(batch, (0, columns - width, 0, rows - height), "replicate")
        result = self.network(padded)
        if result.shape != (count, 3, rows * scale, columns * scale):
            raise wrong_shape(tuple(result.shape), tuple(padded.shape), scale)
        return result[..., : height * scale, : width * scale]


def _own_copy(loaded: Network) -> Callable[[Tensor], Tensor]:
    """One that can be moved and trained without changing the enhancer's."""
    method = loaded.method
    network = loaded.module if isinstance(loaded, ModuleNetwork) else method.load()[1]
    if method.spec.arrays != "torch" or isinstance(network, OnnxNetwork):
        raise UsageError(f"{method.label} does not run in torch, so it cannot become a module")
    if isinstance(network := snapshot(network), nn.Module):
        thaw(network)
    if isinstance(network, Adapted):
        network.checks_range = False
    return network

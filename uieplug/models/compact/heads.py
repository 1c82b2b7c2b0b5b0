"""From a backbone's features to each cell's 3×7 matrix over the raw and the balanced colours.

A backbone's norms remove the very cast that is to be corrected, so a head also measures the
picture itself.
"""

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.ops.haze import CUES, SUMMARY, back_to_raw

CELL = 8  # pixels a side that share one matrix
TERMS = 3 * 7


class Head(nn.Module):
    """Its last layer starts at zero, where the result is the balance's."""

    def __init__(self, inputs: int, hidden: int, scene_inputs: int, scene_width: int) -> None:
        super().__init__()
        self.describe = ops.Conv(inputs, hidden, patch=1, activation="silu")
        self.scene = nn.Sequential(
            nn.Linear(scene_inputs, scene_width),
            nn.SiLU(),
            nn.Linear(scene_width, scene_width),
            nn.SiLU(),
            nn.Linear(scene_width, 2 * hidden),
        )
        self.refine = ops.Conv(hidden, hidden, patch=1, activation="silu")
        self.predict = ops.Conv(hidden, TERMS + 1, patch=1)
        for parameter in self.predict.parameters():
            nn.init.zeros_(parameter)

    def decide(self, cells: Tensor, summary: list[Tensor]) -> Tensor:
        """Each cell's matrix, and then its step from the balanced colours back to the raw ones."""
        scale, shift = self.scene(torch.cat(summary, dim=1))[..., None, None].chunk(2, dim=1)
        return self.predict(self.refine(torch.addcmul(shift, cells, 1 + scale)))


class ContrastHead(Head):
    """Measures and acts in units of the picture's own contrast, so that thick haze is no harder.

    A cell's contrast and darkest value tell how much water lies in front of it.
    """

    HIDDEN, SCENE = 48, 192

    def __init__(self, width: int) -> None:
        super().__init__(width + CUES, self.HIDDEN, 2 * self.HIDDEN + SUMMARY, self.SCENE)
        self.deepen = ops.Conv(self.HIDDEN, self.HIDDEN, patch=1, activation="silu")

    def forward(self, features: Tensor, both: Tensor) -> Tensor:
        cues, summary, moments = ops.haze_cues(both, CELL)
        return self.matrices(self.describe(features, cues), summary, moments, both)

    def matrices(self, cells: Tensor, summary: Tensor, moments: Tensor, both: Tensor) -> Tensor:
        cells = self.deepen(cells)
        terms = self.decide(cells, [cells.mean((2, 3)), cells.amax((2, 3)), summary])
        # In mixed precision too, a matrix needs all its digits.
        return ops.haze_matrices(terms.to(both.dtype), moments.to(both.dtype))


class SceneHead(ContrastHead):
    """Also gives each cell's maps, and lets what it found for them shape the matrices.

    The maps are the log-odds of open water, the log of distance, and the log-odds of an overlay.
    """

    WIDTH, USUAL_OVERLAY = 32, -4.0

    def __init__(self, width: int, patch: int) -> None:
        super().__init__(width)
        self.read = ops.Conv(width, self.WIDTH, patch=patch, activation="silu")
        self.widen = ops.Conv(self.WIDTH + CUES, self.WIDTH, patch=1, activation="silu")
        self.spread = ops.Conv(self.WIDTH, self.WIDTH, activation="silu")
        self.maps = ops.Conv(self.WIDTH, 3, patch=1)
        self.hint = ops.Conv(self.WIDTH, self.HIDDEN, patch=1, bias=False)
        for parameter in (*self.maps.parameters(), *self.hint.parameters()):
            nn.init.zeros_(parameter)
        # So that a short training finds too few overlays, rather than some that are not there.
        self.maps.conv.bias.data[2] = self.USUAL_OVERLAY  # type: ignore[union-attr]

    def with_maps(self, fine: Tensor, features: Tensor, both: Tensor) -> tuple[Tensor, Tensor]:
        cues, summary, moments = ops.haze_cues(both, CELL)
        found = self.widen(self.read(fine), cues)
        found = found + self.spread(found)
        cells = self.describe(features, cues) + self.hint(found)
        return self.matrices(cells, summary, moments, both), self.maps(found)


class ColourHead(Head):
    """Sees only the cells' colours. No preset has it, but stored weights may."""

    HIDDEN, SCENE = 32, 96

    def __init__(self, width: int) -> None:
        super().__init__(width + 6, self.HIDDEN, self.HIDDEN + 4 * 6, self.SCENE)

    def forward(self, features: Tensor, both: Tensor) -> Tensor:
        colours, _, _ = ops.cell_statistics(both, CELL)
        cells, values = self.describe(features, 4 * colours), colours.flatten(2)
        mean = values.mean(2, keepdim=True)
        spread = ((values - mean).square().mean(2) + 1e-5).log() / 2 + 2
        summary = [cells.mean((2, 3)), 4 * mean[..., 0], spread, values.amin(2), values.amax(2)]
        terms = self.decide(cells, summary).to(both.dtype)
        return torch.addcmul(terms[:, :-1] / 4, terms[:, -1:], back_to_raw(terms))


HEADS = {"contrast": ContrastHead, "colour": ColourHead}

"""From a backbone's features to each cell's 3×7 matrix over the raw and the balanced colours.

A backbone's norms remove the very cast that is to be corrected, so a head also measures the
picture itself.
"""

import torch
from torch import Tensor, nn

from uieplug import ops

CELL = 8  # pixels a side that share one matrix
TERMS = 3 * 7


class Head(nn.Module):
    """Its last layer starts at zero, where the result is the balance's."""

    undo: Tensor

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
        undo = torch.cat([torch.eye(3), -torch.eye(3), torch.zeros(3, 1)], dim=1)
        self.register_buffer("undo", undo.view(1, -1, 1, 1), persistent=False)

    def decide(self, cells: Tensor, summary: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Each cell's matrix, and its step from the balanced colours back to the raw ones."""
        scale, shift = self.scene(torch.cat(summary, dim=1))[..., None, None].chunk(2, dim=1)
        terms = self.predict(self.refine(torch.addcmul(shift, cells, 1 + scale)))
        terms = terms.to(self.undo.dtype)  # in mixed precision too, a matrix needs all its digits
        return terms[:, :-1], terms[:, -1:]


class ContrastHead(Head):
    """Measures and acts in units of the picture's own contrast, so that thick haze is no harder.

    A cell's contrast and darkest value tell how much water lies in front of it.
    """

    HIDDEN, SCENE, CUES = 48, 192, 15
    LEAST_SPREAD, LEAST_CONTRAST = 0.01, 0.003

    def __init__(self, width: int) -> None:
        summary = 2 * self.HIDDEN + 4 * self.CUES
        super().__init__(width + self.CUES, self.HIDDEN, summary, self.SCENE)
        self.deepen = ops.Conv(self.HIDDEN, self.HIDDEN, patch=1, activation="silu")

    def forward(self, features: Tensor, both: Tensor) -> Tensor:
        colours, variances, darkest = ops.cell_statistics(both, CELL)
        centre = colours.mean((2, 3), keepdim=True)
        offsets = colours - centre
        variance = torch.addcmul(variances, offsets, offsets).mean((2, 3), keepdim=True)
        unit = (variance + self.LEAST_SPREAD**2).rsqrt()
        contrast = (variances * unit.square() + self.LEAST_CONTRAST)[:, :3].log() / 2 + 1.3
        relative = (offsets * unit)[:, :3], ((darkest - centre) * unit)[:, :3]
        cues = torch.cat([4 * colours, contrast, *relative], dim=1)

        cells, values = self.deepen(self.describe(features, cues)), cues.flatten(2)
        mean = values.mean(2, keepdim=True)
        spread = ((values - mean).square().mean(2) + 1e-4).log() / 2
        summary = [cells.mean((2, 3)), cells.amax((2, 3)), mean[..., 0], spread]
        terms, back = self.decide(cells, [*summary, values.amin(2) / 2, values.amax(2) / 2])

        terms = terms.unflatten(1, (3, 7))
        gains = terms[:, :, :6] * (unit / 16)[:, None]
        shifts = terms[:, :, 6:] / 4 - (gains * centre[:, None]).sum(2, keepdim=True)
        # It levels off at 1, so a picture that needs nothing comes back all but exactly; and
        # slowly, so one that was wrongly taken for such a picture still has a gradient.
        back = back * (1 + back * back).rsqrt()
        return torch.cat([gains, shifts], dim=2).flatten(1, 2).lerp(self.undo, back)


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
        terms, back = self.decide(cells, summary)
        return torch.addcmul(terms / 4, back, self.undo)


HEADS = {"contrast": ContrastHead, "colour": ColourHead}

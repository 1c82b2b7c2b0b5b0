"""What a network has found in a picture: open water, distances, and what is not the scene."""

from typing import Self

import numpy as np

from uieplug.correction.maps import greatest_around
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grid import stretched
from uieplug.correction.preview import Mask
from uieplug.values import frozen

# A few doubtful cells are more often a highlight than a letter. Once an overlay is sure, though,
# it does less harm to take in a cell too much all round than to leave a stroke of it.
SURE, SURE_CELLS, LIKELY = 0.9, 3, 0.3
MOST_OVERLAID = 0.85  # beyond this the picture is a title or a test card, and is taken as it is


@frozen(eq=False)
class Scene:
    """Float32 maps of one small size, (h, w), which are laid over the whole picture."""

    water: Floats
    """How surely each place is open water, from 0 to 1."""
    distance: Floats
    """The logarithm of distance, up to a constant."""
    overlay: Floats
    """How surely each place is a border, burnt-in text or a panel, from 0 to 1."""

    @classmethod
    def from_maps(cls, maps: Floats) -> Self:
        """From a network's (3, h, w): log-odds of water, log distance, log-odds of an overlay."""
        water, overlay = 0.5 + 0.5 * np.tanh(maps[::2] / 2)
        # There is still water between letters and beside a thin edge, but none inside a bar.
        return cls(water * greatest_around(1 - overlay), maps[1] - maps[1].mean(), overlay)

    def water_in(self, samples: Floats) -> Floats:
        """For (3, h, w) samples from all over the picture, each one's share of open water."""
        return stretched(self.water[None], *samples.shape[1:])[0]

    def overlaid(self, height: int, width: int) -> Mask | None:
        """Which pixels of a picture of this size are not the scene, if any are."""
        if (self.overlay > SURE).sum() < SURE_CELLS:
            return None
        cells = greatest_around(self.overlay) > LIKELY
        if cells.mean() > MOST_OVERLAID:
            return None
        rows, columns = (
            (2 * np.arange(pixels) + 1) * count // (2 * pixels)
            for pixels, count in zip((height, width), cells.shape, strict=True)
        )
        return np.asarray(cells[rows[:, None], columns])

    def towards(self, other: Self, share: float) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(own + np.float32(share) * (new - own) for own, new in pairs))

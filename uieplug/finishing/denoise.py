"""Taking out noise, band by band. The quietest places of a picture tell how much there is."""

from functools import reduce

import numpy as np

from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import Floats
from uieplug.finishing.picture import LEAST_NOISE, MOST_NOISE, WholePicture
from uieplug.finishing.pyramid import REACH, doubled, halved, noise_in, power
from uieplug.finishing.samples import Opponents
from uieplug.finishing.stage import Stage

QUIETEST = 0.25  # the share of the picture whose detail in colour is taken for noise
GONE, KEPT = 1.8, 3.5  # detail, in units of the noise
SHAPE_COUNTS = 0.5  # detail in brightness, against that in colour


class Denoise(Stage[Floats]):
    """Takes out colour noise, which lifting red brings up. Brightness is never changed.

    Where a band's colour varies no more than its noise does, and its brightness shows no shape
    either, that colour is taken out. An edge shows in several bands at once, and keeps all of them.
    """

    control, margin = "denoise", REACH

    def measured(self, whole: WholePicture) -> Floats:
        floors = whole.quiet_powers(QUIETEST).clip(LEAST_NOISE**2, MOST_NOISE**2)
        return floors.astype(np.float32)

    def settings(self, measured: Floats, window: Window) -> Floats:
        return np.append(self.amount, measured)

    def twin(self, picture: Opponents, measured: Floats, window: Window) -> Opponents:
        luma, blue, red, is_subsampled = picture
        if is_subsampled:
            luma, measured = halved(luma), measured[1:]
        (in_blue, in_red), _ = _colour_noise(luma, [blue, red], measured)
        return picture._replace(blue=blue - self.amount * in_blue, red=red - self.amount * in_red)


class DenoiseLuma(Stage[Floats]):
    """Takes out noise in brightness, and a codec's faint blocks and bands.

    It is a Wiener filter: each band loses the share of its local power that noise accounts for.
    """

    control, margin = "denoise_luma", REACH

    def measured(self, whole: WholePicture) -> Floats:
        return whole.luma_noise

    def settings(self, measured: Floats, window: Window) -> Floats:
        return np.append(self.amount, measured)

    def twin(self, picture: Opponents, measured: Floats, window: Window) -> Opponents:
        return picture._replace(
            luma=picture.luma - self.amount * _luma_noise(picture.luma, measured)
        )


def _luma_noise(luma: Floats, floors: Floats) -> Floats:
    coarser = _luma_noise(halved(luma), floors[1:]) if len(floors) > 1 else None
    return noise_in(luma, floors[0] / np.maximum(power(luma), floors[0]), coarser)


def _colour_noise(
    luma: Floats, colours: list[Floats], floors: Floats
) -> tuple[list[Floats], list[Floats]]:
    """In each colour difference; and at half the size, the finest bands' detail in colour."""
    light_floor, colour_floor = floors[0]
    details = [np.sqrt(power(*colours) / colour_floor)]
    coarser: list[Floats] | list[None] = [None, None]
    if len(floors) > 1:
        coarser, above = _colour_noise(halved(luma), [*map(halved, colours)], floors[1:])
        # Noise may hide an edge that the next two bands show. For a coarse band those would
        # reach too far from the edge.
        details += [doubled(each, details[0]) for each in above[: min(2, len(floors) - 2)]]
    most = reduce(np.maximum, details, SHAPE_COUNTS * np.sqrt(power(luma) / light_floor))
    share = ((KEPT - most) / (KEPT - GONE)).clip(0, 1)
    return [noise_in(own, share, more) for own, more in zip(colours, coarser, strict=True)], details

"""A survey's photo as the flat field's estimate sees it, and as the method does."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uieplug.correction import Preview, preview_size
from uieplug.correction.flat_field import flattening
from uieplug.correction.operators import apply_grid
from uieplug.correction.operators.arrays import Floats
from uieplug.media.colour.space import ColourSpace
from uieplug.media.photo.formats import read_photo
from uieplug.pipeline import Enhancer
from uieplug.pipeline.networks.seeing import default_scene
from uieplug.pipeline.photos import own_values
from uieplug.pipeline.uniform import in_srgb
from uieplug.survey.overlaps import SIDE, Thumbnail


@dataclass(frozen=True, eq=False)
class RawPreview:
    preview: Preview
    """In the photo's own values."""
    space: ColourSpace | None

    def flattened(self, fall_off: Floats | None, enhancer: Enhancer) -> Preview:
        """In sRGB, as the method is to see it."""
        if fall_off is None:
            return in_srgb(self.preview, self.space)
        with enhancer.running():
            flat = apply_grid(np.dstack(tuple(self.preview.planes)), flattening(fall_off))
            weight = self.preview.weight  # holes are filled anew, with the flattened colours
            preview = Preview.of(flat, flat.shape[:2], None if weight is None else weight > 0)
            return in_srgb(preview, self.space)


def read_preview(source: str, enhancer: Enhancer) -> RawPreview:
    side = enhancer.working_size
    photo = read_photo(Path(source), side and max(SIDE, side) * 3 // 2, enhancer.edit.bayer)
    pixels, visible, space = own_values(photo)
    return RawPreview(enhancer.preview(pixels, visible), space)


def read_thumbnail(source: str, enhancer: Enhancer) -> tuple[Thumbnail, RawPreview | None]:
    """With the method's preview, if this decoding is large enough for it."""
    pixels, visible, space = own_values(
        read_photo(Path(source), SIDE * 3 // 2, enhancer.edit.bayer)
    )
    with enhancer.running():
        preview = Preview.of(pixels, preview_size(len(pixels), pixels.shape[1], SIDE, 1), visible)
        # Text stays put from photo to photo, and would pass both for ground and for light.
        overlaid = default_scene(preview, space).overlaid(*preview.planes.shape[1:])
        thumbnail = Thumbnail.of(preview, overlaid)
    if (enhancer.working_size or SIDE + 1) > SIDE:
        return thumbnail, None
    return thumbnail, RawPreview(enhancer.preview(pixels, visible), space)

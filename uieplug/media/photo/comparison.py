"""Before-and-after pictures."""

import numpy as np

from uieplug.media.photo.base import Photo
from uieplug.media.photo.metadata import orientation, stripped, upright
from uieplug.media.pixels import Pixels, convert, resize, turned

LONGEST_SIDE = 1280


def side_by_side(before: Photo, after: Photo) -> Photo:
    """Upright, at the size of `after`, and with no metadata but the colour profile."""
    before, after = before.in_colour(), after.in_colour()
    left, right = _for_viewing(before), _for_viewing(after)
    halves = np.hstack([resize(left, *right.shape[1::-1]), right])
    return Photo(halves, metadata=upright(stripped(after.metadata)))


def _for_viewing(photo: Photo) -> Pixels:
    pixels = convert(photo.pixels, np.uint8)
    if photo.alpha is not None:
        pixels = pixels * (photo.alpha > 0)[..., None]
    return np.ascontiguousarray(turned(pixels, orientation(photo.metadata.exif)))

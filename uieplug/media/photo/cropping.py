"""A part of a photo."""

from dataclasses import replace

from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import as_rgb
from uieplug.media.photo.base import Photo
from uieplug.media.photo.metadata import orientation


def stored_window(photo: Photo, left: int, top: int, width: int, height: int) -> Window:
    """Where a part of the upright picture lies in the stored pixels. It ends at their edges."""
    turn, (rows, columns, _) = orientation(photo.metadata.exif), photo.pixels.shape
    if turn in (5, 6, 7, 8):
        top, left, height, width = left, top, width, height
    height, width = min(height, rows - top), min(width, columns - left)
    top = rows - top - height if turn in (3, 4, 6, 7) else top
    left = columns - left - width if turn in (2, 3, 7, 8) else left
    return Window(top, left, height, width, (rows, columns))


def cut(photo: Photo, window: Window) -> Photo:
    """A copy of those pixels. The metadata is still the whole photo's."""
    part = window.slices
    return replace(
        photo,
        pixels=as_rgb(photo.samples[part].copy()),
        alpha=None if photo.alpha is None else photo.alpha[part].copy(),
        coverage=None if photo.coverage is None else photo.coverage[part].copy(),
        bands=tuple(band[part].copy() for band in photo.bands),
    )

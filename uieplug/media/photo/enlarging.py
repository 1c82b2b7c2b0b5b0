"""A photo with sides a whole number of times as long, for a method that enlarges."""

from dataclasses import replace

from uieplug.media.framing import PixelMap
from uieplug.media.photo.base import Photo
from uieplug.media.photo.resizing import size_of
from uieplug.media.photo.scaled_tags import scaled_metadata
from uieplug.media.pixels import Pixels, check_size, enlarged


def enlarged_photo(photo: Photo, scale: int) -> Photo:
    """Bicubic, unless it has holes, whose values would seep out. All else is only repeated."""

    def repeated(samples: Pixels) -> Pixels:
        return samples.repeat(scale, 0).repeat(scale, 1)

    width, height = size_of(photo)
    check_size(*(size := (width * scale, height * scale)))
    is_whole = photo.visible() is None and photo.no_data is None
    return replace(
        photo,
        pixels=enlarged(photo.pixels, scale) if is_whole else repeated(photo.pixels),
        alpha=None if photo.alpha is None else repeated(photo.alpha),
        bands=tuple(map(repeated, photo.bands)),
        coverage=None if photo.coverage is None else repeated(photo.coverage),
        metadata=scaled_metadata(photo.metadata, PixelMap.resizing((width, height), size)),
    )

"""A part of a photo, which may be straightened, with its holes where they were."""

from dataclasses import replace

import numpy as np

from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import as_rgb, bands
from uieplug.correction.operators.warp import nearest_to
from uieplug.correction.preview import Mask
from uieplug.media.framing import Cutout, Framing
from uieplug.media.photo.base import Photo
from uieplug.media.photo.metadata import orientation
from uieplug.media.pixels import Pixels, planes_of


def cutout_of(photo: Photo, framing: Framing) -> Cutout:
    height, width, _ = photo.pixels.shape
    return framing.cutout(height, width, orientation(photo.metadata.exif))


def cropped(photo: Photo, cutout: Cutout) -> Photo:
    """Like the functions below, it leaves the metadata as the whole photo's."""
    return straightened(cut(photo, cutout.source), cutout)


def cut(photo: Photo, window: Window) -> Photo:
    """Its colours are a view of the photo's."""
    part = window.slices
    return replace(
        photo,
        pixels=photo.pixels[part],
        alpha=None if photo.alpha is None else photo.alpha[part].copy(),
        coverage=None if photo.coverage is None else photo.coverage[part].copy(),
        bands=tuple(band[part].copy() for band in photo.bands),
    )


def straightened(source: Photo, cutout: Cutout) -> Photo:
    """From the part of a photo that lies in `cutout.source`."""
    if not cutout.degrees:
        return source
    no_data, coverage = source.no_data, source.coverage
    near_holes = _near_holes(source.visible(), cutout)

    def band(samples: Pixels) -> Pixels:
        known = np.isfinite(samples) & (samples != no_data if no_data is not None else True)
        known = known if coverage is None else known & coverage
        return _turned(samples, cutout, _near_holes(known, cutout), no_data)

    def covered(mask: Mask) -> Mask:
        inside = np.ones(cutout.shape, bool)
        return inside if near_holes is None else _nearest(mask, cutout, inside, near_holes)

    return replace(
        source,
        pixels=as_rgb(_turned(source.samples, cutout, near_holes, no_data)),
        alpha=None if source.alpha is None else _turned(source.alpha, cutout, near_holes, 0),
        coverage=None if coverage is None else covered(coverage),
        bands=tuple(map(band, source.bands)),
    )


def _near_holes(visible: Mask | None, cutout: Cutout) -> Mask | None:
    """The result's pixels into which a hole's value would seep."""
    if visible is None or visible.all():
        return None
    return np.isnan(cutout.straightened(np.where(visible, np.float32(0), np.float32("nan"))))


def _turned(samples: Pixels, cutout: Cutout, near_holes: Mask | None, hole: float | None) -> Pixels:
    """Near holes, and where a mixture would equal the value `hole`, no samples are mixed."""
    result = cutout.straightened(samples)
    unmixed = [] if near_holes is None else [near_holes]
    if hole is not None:
        unmixed += planes_of(np.atleast_3d(result == hole))
    return _nearest(samples, cutout, result, np.logical_or.reduce(unmixed)) if unmixed else result


def _nearest(samples: Pixels, cutout: Cutout, result: Pixels, where: Mask) -> Pixels:
    for band in bands(*where.shape):  # a mosaic may be half holes
        rows, columns = np.nonzero(where[band])
        rows += band.start
        result[rows, columns] = nearest_to(samples, cutout.places_in_source, rows, columns)
    return result

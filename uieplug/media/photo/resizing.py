"""A smaller photo, with its holes where they were."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import WHITE
from uieplug.correction.operators.shrink import shrink_pixels
from uieplug.media.framing import PixelMap, Size
from uieplug.media.photo.base import Photo
from uieplug.media.pixels import Pixels, nearest, resize, white


def size_of(photo: Photo) -> Size:
    return photo.pixels.shape[1], photo.pixels.shape[0]


def shrunk(photo: Photo, longest_side: int) -> Photo:
    """By area averaging. A photo that fits is returned as it is."""
    old = size_of(photo)
    if max(old) <= longest_side:
        return photo
    from uieplug.media.photo.scaled_tags import scaled_metadata  # most runs have no use for it

    width, height = (max(1, round(side * longest_side / max(old))) for side in old)
    size = width, height

    covered = replace(photo, alpha=None).visible()
    weight = None if covered is None else covered.astype(np.float32)
    if photo.alpha is not None and photo.alpha.min() < white(photo.alpha.dtype):
        weight = photo.alpha.astype(np.float32) * (1 if weight is None else weight)
    return replace(
        photo,
        pixels=_averaged(photo.pixels, size, weight, covered, photo.no_data),
        alpha=None if photo.alpha is None else _averaged(photo.alpha, size),
        bands=tuple(_band(band, size, photo) for band in photo.bands),
        coverage=None if photo.coverage is None else nearest(photo.coverage, size),
        metadata=scaled_metadata(photo.metadata, PixelMap.resizing(old, size)),
    )


def _band(band: Pixels, size: Size, photo: Photo) -> Pixels:
    covered = np.isfinite(band) & (band != photo.no_data if photo.no_data is not None else True)
    if photo.coverage is not None:
        covered &= photo.coverage
    if covered.all():
        return _averaged(band, size)
    return _averaged(band, size, covered.astype(np.float32), covered, photo.no_data)


def _averaged(
    samples: Pixels,
    size: Size,
    weight: Pixels | None = None,
    covered: NDArray[np.bool_] | None = None,
    no_data: float | None = None,
) -> Pixels:
    """What a hole or a transparent pixel holds must not seep into its neighbours."""
    if weight is None:
        wide = samples.astype(np.float32) if samples.dtype == np.float16 else samples
        small = shrink_pixels(wide, *size[::-1]) if _is_rgb(wide) else resize(wide, *size)
        return small.astype(samples.dtype, copy=False)
    planes, total = np.atleast_3d(samples), resize(weight, *size)
    closest = nearest(planes, size)
    is_mean = total > 0 if covered is None else (total > 0) & nearest(covered, size)
    result = closest.copy()
    for index in range(planes.shape[2]):
        weighted = np.where(weight > 0, planes[..., index], 0) * weight
        mean = resize(weighted, *size)[is_mean] / total[is_mean]
        result[..., index][is_mean] = mean if samples.dtype.kind == "f" else mean.round()
    if no_data is not None:  # nor may a mean become a hole
        np.copyto(result, closest, where=(result == no_data).all(axis=2, keepdims=True))
    return result if samples.ndim == 3 else result[..., 0]


def _is_rgb(samples: Pixels) -> bool:
    """As the kernel takes it, which is several times as fast as OpenCV."""
    return samples.ndim == 3 and samples.dtype in WHITE

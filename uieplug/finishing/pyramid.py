"""A plane's bands of detail, for the twins. Each band is twice as coarse as the one before.

OpenCV is slow to import, so it waits until a twin runs.
"""

import numpy as np

from uieplug.correction.operators.arrays import Floats

BANDS = 5  # from single pixels to blotches of some thirty
REACH = 224
"""How far a pixel can affect another through all bands."""


def halved(plane: Floats) -> Floats:
    import cv2

    return np.asarray(cv2.pyrDown(plane, borderType=cv2.BORDER_REPLICATE), np.float32)


def doubled(plane: Floats, like: Floats) -> Floats:
    import cv2

    large = np.asarray(cv2.pyrUp(np.pad(plane, 1, "edge")), np.float32)
    return large[2 : 2 + like.shape[0], 2 : 2 + like.shape[1]]


def finest_band(plane: Floats) -> Floats:
    return plane - doubled(halved(plane), plane)


def around(plane: Floats) -> Floats:
    """(3, 3, h, w): each pixel's neighbours."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(plane, 1, "edge"), plane.shape)


def power(*planes: Floats) -> Floats:
    """The local mean of the squares of their finest bands, at half the size."""
    squares = np.add.reduce([np.square(finest_band(plane)) for plane in planes])
    return np.asarray(around(halved(squares)).mean((0, 1)))


def noise_in(plane: Floats, share: Floats, coarser: Floats | None) -> Floats:
    """A `share` of the finest band, and the `coarser` noise. Both are at half the size."""
    noise = doubled(share, plane) * finest_band(plane)
    return noise if coarser is None else noise + doubled(coarser, plane)

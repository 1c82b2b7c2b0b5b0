"""Where two photos show the same ground, and how their light differs there."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from uieplug.correction.flat_field import TOE, centres
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.preview import Mask, Preview

SIDE = 320  # of a square of the area in which features are found
CELLS = 20
FEATURES, LEAST_MATCHES = 600, 14
DARKEST, BRIGHTEST = 0.012, 0.97  # beyond these a pixel says nothing of the light


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """A small copy of a photo, in its own values."""

    values: Floats
    """(h, w, 4): the colour, and 1 where it can be used."""
    places: Floats
    descriptors: Pixels | None

    @classmethod
    def of(cls, preview: Preview, overlaid: Mask | None) -> Self:
        planes = preview.planes.clip(0, 1)
        usable = (planes.max(0) > DARKEST) & (planes.max(0) < BRIGHTEST)
        if preview.weight is not None:
            usable &= preview.weight > 0.5
        allowed = None
        if overlaid is not None:
            usable &= ~overlaid
            allowed = (~overlaid).astype(np.uint8)
        # Features must be found in the dark corners too.
        grey = np.log(planes.mean(0) + TOE)
        detail = grey - cv2.blur(grey, (15, 15))
        detail /= cv2.blur(abs(detail), (31, 31)) + 1e-3
        finder = cv2.ORB.create(FEATURES, nlevels=3, edgeThreshold=12, patchSize=21)
        points, descriptors = finder.detectAndCompute(
            (128 + 36 * detail).clip(0, 255).astype(np.uint8), allowed
        )
        places = np.array([point.pt for point in points], np.float32)
        return cls(np.dstack([*planes, usable]).astype(np.float32), places, descriptors)

    def cells(self) -> tuple[Floats, Mask]:
        """(CELLS², 3) logarithms of the values, and which of them can be used."""
        return _cells(self.values)


@dataclass(frozen=True, eq=False)
class Overlap:
    here: Floats
    there: Floats
    """(2, N) each: x and y of the same ground in both photos, from −1 to 1."""
    brighter: Floats
    """(N, 3): by how much its logarithm is higher here."""


def overlap_of(one: Thumbnail, other: Thumbnail) -> Overlap | None:
    if one.values.shape != other.values.shape or (move := _move(one, other)) is None:
        return None
    height, width = one.values.shape[:2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    # Ground that only one of them shows rules out its cell.
    outside = (0, 0, 0, -100)
    moved = cv2.warpAffine(other.values, move, (width, height), flags=flags, borderValue=outside)
    (ours, can_use), (theirs, is_shared) = one.cells(), _cells(moved.astype(np.float32))
    if (can_use := can_use & is_shared).sum() < CELLS:
        return None
    here, half = np.reshape(centres(CELLS, CELLS), (2, -1))[:, can_use], [[width / 2], [height / 2]]
    there = (move[:, :2] @ ((here + 1) * half - 0.5) + move[:, 2:] + 0.5) / half - 1
    return Overlap(here, there, (ours - theirs)[can_use])


def _move(one: Thumbnail, other: Thumbnail) -> Floats | None:
    """The 2×3 matrix from pixels of one to those of the other."""
    if one.descriptors is None or other.descriptors is None:
        return None
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = matcher.match(one.descriptors, other.descriptors)
    here = one.places[[match.queryIdx for match in matches]]
    there = other.places[[match.trainIdx for match in matches]]
    has_moved = abs(here - there).max(1, initial=0) > 3  # unlike a caption, or the vehicle's frame
    if has_moved.sum() < LEAST_MATCHES:
        return None
    move, agree = cv2.estimateAffine2D(here[has_moved], there[has_moved], ransacReprojThreshold=3)
    if move is None or agree.sum() < LEAST_MATCHES:
        return None
    stretch = np.linalg.svd(move[:, :2], compute_uv=False)
    return np.asarray(move, float) if 0.7 < stretch.min() <= stretch.max() < 1.4 else None


def _cells(values: Floats) -> tuple[Floats, Mask]:
    means = cv2.resize(values, (CELLS, CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 4)
    return np.log(means[:, :3] + TOE), means[:, 3] > 0.7

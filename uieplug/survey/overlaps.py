"""Where two photos show the same ground, and how their light differs there."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from uieplug.correction.flat_field import TOE, centres
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.preview import Mask, Preview

SIDE = 160  # of a square of the area in which features are found
CELLS, SAMPLES_A_CELL = 20, 3
CENTRES = np.reshape(centres(CELLS, CELLS), (2, -1))
FEATURES = 450
# One feature in so many, the matches that must agree, and whether they are checked both ways. The
# first search takes an eighth of the time, and is enough for a wide overlap of firm ground.
SEARCHES = (4, 20, False), (1, 12, True)
STILL, PARALLAX = 2, 6  # pixels
LEAST_LIKENESS = 0.9  # of two photos' detail, for the camera to have stayed put
DARKEST, BRIGHTEST = 0.012, 0.97  # beyond these a pixel says nothing of the light


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """A small copy of a photo, in its own values."""

    values: Floats
    """(h, w, 4), a few for each cell: the colour, and 1 where it can be used."""
    size: tuple[int, int]
    places: Floats
    """(N, 2): where its features lie, in a picture of that width and height."""
    descriptors: Pixels | None

    @classmethod
    def of(cls, preview: Preview, overlaid: Mask | None) -> Self:
        planes = preview.planes
        top = planes.max(0)
        usable = (top > DARKEST) & (top < BRIGHTEST)
        if preview.weight is not None:
            usable &= preview.weight > 0.5
        allowed = None
        if overlaid is not None:
            usable &= ~overlaid
            allowed = (~overlaid).astype(np.uint8)
        # Features must be found in the dark corners too.
        grey = np.log(planes[1].clip(0, 1) + np.float32(TOE))
        detail = grey - cv2.blur(grey, (11, 11))
        detail /= cv2.blur(abs(detail), (23, 23)) + 1e-3
        # Only the strongest corners are kept, so a high threshold loses none and saves time.
        finder = cv2.ORB.create(
            FEATURES, nlevels=2, edgeThreshold=6, patchSize=25, fastThreshold=40
        )
        points, descriptors = finder.detectAndCompute(
            (128 + 36 * detail).clip(0, 255).astype(np.uint8), allowed
        )
        side = CELLS * SAMPLES_A_CELL
        values = _shrunk(cv2.merge([*planes, usable.astype(np.float32)]), side).clip(0, 1)
        height, width = grey.shape
        return cls(values, (width, height), np.asarray(cv2.KeyPoint.convert(points)), descriptors)

    @cached_property
    def cells(self) -> tuple[Floats, Mask]:
        """(CELLS², 3) colours, and which of them can be used."""
        return _cells(self.values)

    def colours_at(self, places: Floats) -> Floats:
        """(N, 3), each the mean over a cell's area around one of (N, 2) places."""
        smooth = cv2.blur(self.values, (SAMPLES_A_CELL, SAMPLES_A_CELL))
        at = np.asarray(((places[None] + 1) * len(smooth) - 1) / 2, np.float32)
        found = cv2.remap(
            smooth, at[..., 0], at[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        return np.asarray(found[0, :, :3], np.float32)


@dataclass(frozen=True, eq=False)
class Overlap:
    places: Floats
    """(2, 2, N): in each photo, x and y of the same ground, from −1 to 1."""
    colours: Floats
    """(2, N, 3): its colour in each."""
    matches: Floats
    """(2, M, 2): x and y of the features that both show, which parallax does not shift."""

    def brighter(self, toe: float) -> Floats:
        """(N, 3): by how much its logarithm is higher in the first."""
        return np.subtract(*logarithm(self.colours, toe))

    @property
    def shift(self) -> float:
        """How far the ground has moved, as a share of the frame."""
        return float(abs(np.subtract(*self.places)).max(0).mean() / 2)


def logarithm(colours: Floats, toe: float) -> Floats:
    """In which a change of the light adds the same to dark and bright ground."""
    return np.asarray(np.log(colours + max(toe, DARKEST)))


def overlap_of(one: Thumbnail, other: Thumbnail) -> Overlap | None:
    if one.size != other.size or (found := _move(one, other)) is None:
        return None
    (move, matches), side = found, len(one.values)
    in_samples = _to_pixels(side, side) @ move @ np.linalg.inv(_to_pixels(side, side))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    outside = (0, 0, 0, -100)  # ground that only one of them shows rules out its cell
    moved = cv2.warpAffine(
        other.values, in_samples[:2], (side, side), flags=flags, borderValue=outside
    )
    (ours, can_use), (theirs, is_shared) = one.cells, _cells(np.asarray(moved, np.float32))
    if (can_use := can_use & is_shared).sum() < CELLS:
        return None
    here = CENTRES[:, can_use]
    places = np.array([here, move[:2, :2] @ here + move[:2, 2:]], np.float32)
    colours = np.array([ours[can_use], theirs[can_use]])
    return Overlap(places, colours, places.swapaxes(1, 2) if matches is None else matches)


def _move(one: Thumbnail, other: Thumbnail) -> tuple[Floats, Floats | None] | None:
    """The 3×3 matrix from places in one to those in the other, and the matches that tell it."""
    if one.descriptors is None or other.descriptors is None:
        return None
    for stride, least, is_mutual in SEARCHES:
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=is_mutual)
        matches = matcher.match(one.descriptors[::stride], other.descriptors)
        here = one.places[[stride * match.queryIdx for match in matches]]
        there = other.places[[match.trainIdx for match in matches]]
        has_moved = abs(here - there).max(1, initial=0) > STILL  # unlike the vehicle's own frame
        if has_moved.sum() >= least:
            here, there = ends = np.array([here[has_moved], there[has_moved]])
            move, agree = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=PARALLAX)
            is_found = move is not None and agree.sum() >= least
            if is_found and 0.6 < np.hypot(*move[0, :2]) < 1.6:
                to_pixels = _to_pixels(*one.size)
                move = np.linalg.solve(to_pixels, np.vstack([move, [0, 0, 1]]) @ to_pixels)
                return np.asarray(move, float), (2 * ends[:, agree.ravel() > 0] + 1) / one.size - 1
    return (np.eye(3), None) if _likeness(one, other) > LEAST_LIKENESS else None


def _to_pixels(width: int, height: int) -> Floats:
    return np.array([[width, 0, width - 1], [0, height, height - 1], [0, 0, 2]]) / 2


def _likeness(one: Thumbnail, other: Thumbnail) -> float:
    def detail(values: Floats) -> Floats:
        grey = np.log(values[..., 1] + np.float32(TOE))
        return np.asarray((grey - cv2.blur(grey, (5, 5))) * (values[..., 3] > 0.99)).ravel()

    ours, theirs = detail(one.values), detail(other.values)
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-3))


def _cells(values: Floats) -> tuple[Floats, Mask]:
    means = _shrunk(values, CELLS).reshape(-1, 4)
    return means[:, :3], means[:, 3] > 0.7


def _shrunk(values: Floats, side: int) -> Floats:
    return np.asarray(cv2.resize(values, (side, side), interpolation=cv2.INTER_AREA), np.float32)

"""Which part of a picture is kept, and how far it is turned."""

import math
import re
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import WHITE, Floats
from uieplug.correction.operators.warp import ONE, REACH, Places, nearest_to, warp, warped_at
from uieplug.errors import UsageError
from uieplug.media.pixels import Pixels, white
from uieplug.runtime import memory
from uieplug.values import frozen

MOST_DEGREES = 45
SIDEWAYS, MIRRORED = (5, 6, 7, 8), (2, 4, 5, 7)  # of EXIF's orientations
Size = tuple[int, int]  # width and height


class Crop(NamedTuple):
    width: int
    height: int
    left: int
    top: int

    @classmethod
    def parse(cls, text: object) -> Self:
        pattern = r"(?a)\s*(\d{1,9})[xX×](\d{1,9})\+(\d{1,9})\+(\d{1,9})\s*"
        if not (isinstance(text, str) and (found := re.fullmatch(pattern, text))):
            raise UsageError(
                "crop must be WxH+X+Y: its width, height, left and top in whole pixels, "
                f"such as 1600x900+200+50, not {text!r:.40}"
            )
        crop = cls(*map(int, found.groups()))
        if not (crop.width and crop.height):
            raise UsageError(f"the crop {crop} has no pixels")
        return crop

    def __str__(self) -> str:
        return f"{self.width}x{self.height}+{self.left}+{self.top}"


class Framing(NamedTuple):
    """As the user gives it, for the upright picture."""

    crop: Crop | None = None
    """In pixels of the straightened picture."""
    degrees: float = 0.0
    """Clockwise."""

    def __bool__(self) -> bool:
        return bool(self.crop or self.degrees)

    def cutout(self, height: int, width: int, orientation: int = 1) -> "Cutout":
        """For stored pixels of this size, which are shown in one of EXIF's orientations."""
        size = straightened_size(height, width, self.degrees)
        degrees = -self.degrees if orientation in MIRRORED else self.degrees
        whole = Cutout((height, width), Window(0, 0, *size, size), degrees, orientation)
        if (crop := self.crop) is None:
            return whole
        across, down = whole.upright_size
        if crop.left + crop.width > across or crop.top + crop.height > down:
            state = "once it is straightened" if self.degrees else "when it is upright"
            raise UsageError(
                f"the crop {crop} does not fit the picture, which is {across}×{down} {state}"
            )
        return whole.cropped(crop)


def straightened_size(height: int, width: int, degrees: float) -> tuple[int, int]:
    """The largest picture of the same shape with no empty corner. Its sides are even, for clips."""
    if not degrees:
        return height, width
    sine, cosine = abs(math.sin(math.radians(degrees))), math.cos(math.radians(degrees))
    scale = 1 / (cosine + sine * max(width / height, height / width))
    return max(1, int(height * scale / 2) * 2), max(1, int(width * scale / 2) * 2)


class PixelMap(NamedTuple):
    """Where a result's pixels lie in its input. Whole numbers are pixels' corners."""

    old: Size
    new: Size
    to_old: Floats
    """3×3, for (x, y, 1)."""
    is_cut: bool
    """Otherwise it is only resized."""

    @classmethod
    def resizing(cls, old: Size, new: Size) -> Self:
        return cls(old, old, np.eye(3), False).resized(new)

    def resized(self, new: Size) -> Self:
        return self._replace(new=new, to_old=self.to_old * (*np.divide(self.new, new), 1))

    @property
    def scale(self) -> Floats:
        """New pixels to an old one, across and down."""
        return np.asarray(1 / np.hypot(*self.to_old[:2, :2]))

    @property
    def is_turned(self) -> bool:
        return bool(self.to_old[0, 1])

    def from_centres(self) -> Self:
        """For places that count pixels' centres as whole numbers."""
        shift = np.zeros((3, 3))
        shift[:2, 2] = self.to_old[:2, :2].sum(axis=1) / 2 - 0.5
        return self._replace(to_old=self.to_old + shift)

    def moved(self, points: Pixels) -> Floats:
        """Where the input's (..., 2) places are in the result."""
        return np.asarray((points - self.to_old[:2, 2]) @ np.linalg.inv(self.to_old[:2, :2]).T)


@frozen()
class Cutout:
    """A Framing on one picture, in the order in which its pixels are stored."""

    picture: tuple[int, int]
    """Its height and width."""
    part: Window
    """What is kept of the straightened picture, which has the same centre."""
    degrees: float = 0.0
    orientation: int = 1
    aspect: float = 1.0
    """Of one pixel."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.part.height, self.part.width

    @property
    def upright_size(self) -> Size:
        return self.shape if self.orientation in SIDEWAYS else self.shape[::-1]

    @property
    def is_whole(self) -> bool:
        return not self.degrees and self.shape == self.picture

    def cropped(self, crop: Crop) -> Self:
        """To a part of what it shows when upright. That ends at its edges."""
        (width, height, left, top), turn, part = crop, self.orientation, self.part
        if turn in SIDEWAYS:
            top, left, height, width = left, top, width, height
        height, width = min(height, part.height - top), min(width, part.width - left)
        if min(height, width) < 1:
            raise UsageError("that part lies outside the picture")
        top = part.height - top - height if turn in (3, 4, 6, 7) else top
        left = part.width - left - width if turn in (2, 3, 7, 8) else left
        inner = Window(part.top + top, part.left + left, height, width, part.picture)
        return replace(self, part=inner)

    def with_even_sides(self) -> Self:
        """As a clip needs them. An odd side loses its last column or row."""
        width, height = self.upright_size
        if min(width, height) < 2:
            raise UsageError(f"a clip cannot be as small as {width}×{height}")
        return self.cropped(Crop(width // 2 * 2, height // 2 * 2, 0, 0))

    def at_size(self, height: int, width: int) -> Self:
        """The same view, to the nearest pixel, of a smaller or larger copy of the picture."""

        def side(start: int, length: int, whole: int, scale: float) -> tuple[int, int, int]:
            whole = max(1, round(whole * scale))
            length = min(whole, max(1, round(length * scale)))
            return min(round(start * scale), whole - length), length, whole

        part, down, across = self.part, height / self.picture[0], width / self.picture[1]
        top, tall, rows = side(part.top, part.height, part.picture[0], down)
        left, wide, columns = side(part.left, part.width, part.picture[1], across)
        part, aspect = Window(top, left, tall, wide, (rows, columns)), self.aspect * down / across
        return replace(self, picture=(height, width), part=part, aspect=aspect)

    @cached_property
    def places(self) -> Places:
        """In the whole picture. They are rounded before the crop, which so changes none."""
        sine, cosine = math.sin(math.radians(self.degrees)), math.cos(math.radians(self.degrees))
        steps = np.array([[cosine, sine / self.aspect], [-sine * self.aspect, cosine]])
        old, new = ((np.array(size[::-1]) - 1) / 2 for size in (self.picture, self.part.picture))
        places = (ONE * np.column_stack([steps, old - steps @ new])).round().astype(np.int64)
        places[:, 2] = places @ (self.part.left, self.part.top, 1)
        return places

    @cached_property
    def source(self) -> Window:
        """The pixels of the picture that it is made from."""
        if not self.degrees:
            return self.part
        height, width = self.shape
        corners = self.places @ [[0, width - 1] * 2, [0, 0, height - 1, height - 1], [1] * 4] // ONE
        last = np.array(self.picture[::-1]) - 1
        left, top = (corners.min(axis=1) + 1 - REACH).clip(0, last).tolist()
        right, bottom = (corners.max(axis=1) + REACH).clip(0, last).tolist()
        return Window(top, left, bottom + 1 - top, right + 1 - left, self.picture)

    @property
    def places_in_source(self) -> Places:
        return self.places - ONE * np.array([[0, 0, self.source.left], [0, 0, self.source.top]])

    @property
    def pixel_map(self) -> PixelMap:
        to_old = np.vstack([self.places / ONE, (0, 0, 1)])
        to_old[:2, 2] += 0.5 - to_old[:2, :2].sum(axis=1) / 2
        return PixelMap(self.picture[::-1], self.shape[::-1], to_old, not self.is_whole)

    def straightened(self, source: Pixels) -> Pixels:
        """From the (H, W) or (H, W, C) samples that lie in `self.source`."""
        if not self.degrees:
            return source
        kind = source.dtype if source.dtype in WHITE else np.dtype(np.float32)
        with np.errstate(over="ignore"):  # a hole may be filled with any number
            samples = np.require(np.atleast_3d(source), kind, ["C", "A"])
        out = memory.empty((*self.shape, samples.shape[2]), kind)
        warp(samples, self.places_in_source, out)
        return out.reshape(self.shape + source.shape[2:]).astype(source.dtype, copy=False)

    def samples_of(self, whole: Pixels, side: int) -> Pixels:
        """Side × side of its pixels, evenly spread, from the whole picture or a smaller map."""
        rows, columns = np.ix_(*(np.arange(1, 2 * side, 2) * n // (2 * side) for n in self.shape))
        if whole.shape[:2] == self.picture and self.degrees and whole.dtype != bool:
            found = warped_at(np.atleast_3d(whole), self.places, rows, columns, white(whole.dtype))
            return found.reshape(side, side, *whole.shape[2:])
        scale = np.divide(whole.shape[1::-1], self.picture[::-1])[:, None]
        places = self.places * scale + (scale - 1) * (0, 0, ONE / 2)
        return nearest_to(whole, places.astype(np.int64), rows, columns)

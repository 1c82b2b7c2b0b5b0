"""What is finished, RGB pixels or a frame's planes, and the form in which the stages see either."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from uieplug.correction.operators import YUV, Window
from uieplug.correction.operators.arrays import WHITE, Floats
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.correction.operators.yuv import Planes
from uieplug.values import frozen


class Opponents(NamedTuple):
    """Brightness, and blue and red less that: float32 planes with white at 1."""

    luma: Floats
    blue: Floats
    red: Floats
    is_subsampled: bool = False
    """Whether those two are at half the size."""


@frozen(eq=False)
class Samples:
    planes: Planes
    """One (H, W, 3) array of RGB or, given `yuv`, Y, U and V. Their rows may lie apart."""
    yuv: YUV | None = None

    def __post_init__(self) -> None:
        """Kernels see bare pointers."""
        (height, width), kind = self.size, self.planes[0].dtype
        shapes: list[tuple[int, ...]] = [(height, width, 3)]
        if self.yuv:
            if self.yuv.shifts not in ((0, 0), (1, 1)):
                raise ValueError(f"chroma with shifts of {self.yuv.shifts} cannot be finished")
            shapes = [(height, width), *[(-(-height >> self.shift), -(-width >> self.shift))] * 2]
        for plane, shape in zip(self.planes, shapes, strict=True):
            is_dense = plane.size and plane[0].flags.c_contiguous and plane.flags.aligned
            if not (is_dense and plane.shape == shape and plane.dtype == kind and kind in WHITE):
                raise ValueError(f"{plane.dtype} {plane.shape} is not {kind} {shape} in dense rows")

    @property
    def size(self) -> tuple[int, int]:
        return self.planes[0].shape[0], self.planes[0].shape[1]

    @property
    def shift(self) -> int:
        """1 where colour is at half the size."""
        return self.yuv.shifts[0] if self.yuv else 0

    def cut(self, window: Window) -> Self:
        """A view. Where colour is at half the size, the window begins on even numbers."""
        half = tuple(slice(s.start >> self.shift, -(-s.stop >> self.shift)) for s in window.slices)
        parts = [self.planes[0][window.slices], *(plane[half] for plane in self.planes[1:])]
        return type(self)(parts, self.yuv)

    def empty_like(self) -> Self:
        return type(self)([np.empty(plane.shape, plane.dtype) for plane in self.planes], self.yuv)

    @property
    def pointers(self) -> tuple[Any, ...]:
        return (*self.planes, None, None)[:3]

    @property
    def steps(self) -> tuple[int, ...]:
        return (*(plane.strides[0] // plane.itemsize for plane in self.planes), 0, 0, 0)[:4]

    @property
    def arguments(self) -> tuple[Any, ...]:
        """The first ones of both kernels."""
        return *self.pointers, (1, 1, *self.size), self.steps, self.shift, self.coding

    @cached_property
    def coding(self) -> Floats:
        """Red's and blue's shares of luma, the largest sample, and each plane's zero and scale."""
        if (yuv := self.yuv) is None:
            return np.array([LUMA[0], LUMA[2], WHITE[self.planes[0].dtype], *[0] * 6], np.float32)
        scales = yuv.to_rgb[(0, 2, 0), (0, 1, 2)]
        numbers = yuv.red_share, yuv.blue_share, yuv.peak, *yuv.from_rgb[:, 3], *scales
        return np.array(numbers, np.float32)

    def opponents(self) -> Opponents:
        """With `fill`, the twin of the kernels' reading and writing."""
        if self.yuv:
            coded = zip(self.planes, self.coding[3:6], self.coding[6:], strict=True)
            luma, blue, red = ((plane - zero) * scale for plane, zero, scale in coded)
            return Opponents(luma, blue, red, self.shift > 0)
        red, green, blue = np.moveaxis(self.planes[0], 2, 0) / self.coding[2]
        luma = green + LUMA[0] * (red - green) + LUMA[2] * (blue - green)
        return Opponents(luma, blue - luma, red - luma)

    def fill(self, picture: Opponents, before: Self) -> None:
        peak = self.coding[2]
        if self.yuv:
            coded = zip(self.planes, picture[:3], self.coding[3:6], self.coding[6:], strict=True)
            for plane, values, zero, scale in coded:
                plane[:] = (values / scale + zero).clip(0, peak) + 0.5
            return
        luma, blue, red, _ = picture
        green = -(LUMA[0] * red + LUMA[2] * blue) / LUMA[1]
        rgb, old = np.dstack([luma + red, luma + green, luma + blue]), before.planes[0]
        if peak > 1:
            self.planes[0][:] = peak * rgb.clip(0, 1) + 0.5
        else:  # a float beyond black or white goes no further out
            self.planes[0][:] = rgb.clip(np.minimum(old, 0), np.maximum(old, 1))

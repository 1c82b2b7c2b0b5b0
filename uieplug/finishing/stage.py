"""What every stage of finishing has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from uieplug.correction.grade.curves import Space
from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grid import over_bands
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.samples import Opponents

Measured = TypeVar("Measured")


@dataclass(frozen=True)
class Stage(ABC, Generic[Measured]):
    """Its kernel is a function in csrc/cpu/kernels/stages.h."""

    control: ClassVar[str]
    """The field of the Edit, or of its Grade, that holds its amount."""
    margin: ClassVar[int]
    """How far, in pixels, one pixel can affect another."""
    needs_scene: ClassVar[bool] = False
    amount: float

    @abstractmethod
    def measured(self, whole: WholePicture) -> Measured:
        """All that it needs to know of the whole picture."""

    @abstractmethod
    def twin(self, picture: Opponents, measured: Measured, window: Window) -> Opponents:
        """For the part of the picture in `window`."""

    def as_a_curve(self, colours: Opponents, space: Space | None) -> Opponents:
        """What it does to a table's colours, which have no neighbours."""
        return colours

    @abstractmethod
    def settings(self, measured: Measured, window: Window) -> Floats:
        """The numbers that its kernel takes."""


def grid_settings(grid: Floats, window: Window) -> Floats:
    """For a kernel: an (n, h, w) grid over the whole picture, as its `LaidGrid` takes it."""
    return np.concatenate([window.place, grid.shape[1:], grid.ravel()], dtype=np.float32)


def laid_over(grid: Floats, window: Window, halved: bool = False) -> Floats:
    """For a twin: the planes of a grid over the whole picture, at the window's pixels."""
    if halved:
        top, left, height, width, *picture = (-(-x // 2) for x in (*window[:4], *window.picture))
        window = Window(top, left, height, width, (picture[0], picture[1]))
    return np.concatenate([planes for _, planes in over_bands(grid, window)], 1)

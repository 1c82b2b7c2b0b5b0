"""What every stage of finishing can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np

from uieplug.correction.operators import YUV, Window
from uieplug.correction.operators.arrays import Pixels
from uieplug.correction.operators.yuv import Planes

ALIGNMENT = 32
"""A part must begin on a multiple of this, so that its pyramids line up with the whole's."""
PATCH, PATCHES = 128, 4  # noise is measured on 4×4 patches of this side


@dataclass(frozen=True)
class Stage(ABC):
    control: ClassVar[str]
    """The field of the Edit that holds its amount."""
    margin: ClassVar[int]
    """How far away, in pixels, a pixel can affect another."""
    amount: float
    """Above 0, and at most 1."""

    @abstractmethod
    def on_pixels(self, pixels: Pixels, patches: Sequence[Pixels]) -> None:
        """In place. `patches` sample the whole picture, so that a part is finished as it is."""

    @abstractmethod
    def on_planes(self, planes: Planes, yuv: YUV) -> None:
        """In place, on a whole frame."""


def patch_windows(height: int, width: int) -> list[Window]:
    """Spread evenly over a picture."""

    def starts(side: int) -> list[int]:
        count = min(PATCHES, -(-side // PATCH))
        return np.linspace(0, max(0, side - PATCH), count, dtype=int).tolist()

    size = min(PATCH, height), min(PATCH, width)
    return [Window(*at, *size, (height, width)) for at in product(starts(height), starts(width))]

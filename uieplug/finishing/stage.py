"""What every stage of finishing has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from uieplug.correction.grade.curves import Space
from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import Floats
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.samples import Opponents


@dataclass(frozen=True)
class Stage(ABC):
    """Its kernel is a function in csrc/cpu/kernels/stages.h."""

    control: ClassVar[str]
    """The field of the Edit, or of its Grade, that holds its amount."""
    margin: ClassVar[int]
    """How far, in pixels, one pixel can affect another."""
    amount: float

    @abstractmethod
    def measured(self, whole: WholePicture) -> Floats:
        """All that it needs to know of the whole picture."""

    @abstractmethod
    def twin(self, picture: Opponents, measured: Floats, window: Window) -> Opponents:
        """For the part of the picture in `window`."""

    def as_a_curve(self, colours: Opponents, space: Space | None) -> Opponents:
        """What it does to a table's colours, which have no neighbours."""
        return colours

    def settings(self, measured: Floats, window: Window) -> Floats:
        """For its kernel. A (2, h, w) grid over the picture comes with its size and the place."""
        place = (*window.place, *measured.shape[1:]) if measured.ndim == 3 else ()
        return np.concatenate([[self.amount, *place], measured.ravel()])

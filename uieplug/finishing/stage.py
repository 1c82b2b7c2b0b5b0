"""What every stage of finishing has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import Floats
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.samples import Opponents


@dataclass(frozen=True)
class Stage(ABC):
    """Its kernel is a function in csrc/cpu/kernels/stages.h."""

    control: ClassVar[str]
    """The field of the Edit that holds its amount."""
    margin: ClassVar[int]
    """How far, in pixels, one pixel can affect another."""
    amount: float

    @abstractmethod
    def measured(self, whole: WholePicture) -> Floats:
        """All that it needs to know of the whole picture."""

    @abstractmethod
    def twin(self, picture: Opponents, measured: Floats, window: Window) -> Opponents:
        """For the part of the picture in `window`."""

    def settings(self, measured: Floats, window: Window) -> list[float]:
        """For its kernel."""
        return [self.amount, *measured.ravel().tolist()]

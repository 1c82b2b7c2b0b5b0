"""A Grade as a colour table, for any colour space and for a correction by colour alone."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import Floats, dense_floats
from uieplug.values import frozen

SIDE = 33
PACKED_WHITE = 1 << 15


def table_points() -> Floats:
    return np.indices((SIDE,) * 3, np.float32).reshape(3, -1) / np.float32(SIDE - 1)


@frozen(eq=False)
class GradeTable:
    change: Floats
    """What is added to each of `table_points`."""
    of_water: Floats | None = None
    """What is added on top of that in open water."""

    def packed(self, white: int) -> tuple[None, NDArray[np.int32]]:
        """For csrc/cpu/kernels/grade_table.h, which takes the same for any `white`."""
        return None, self._words

    @cached_property
    def _words(self) -> NDArray[np.int32]:
        words = np.zeros((SIDE**3, 4), np.int32)
        for shift, table in ((16, self.change), (0, self.of_water)):
            if table is not None:
                steps = PACKED_WHITE * dense_floats("the table", table, 3, SIDE**3)
                halves = steps.round().clip(-PACKED_WHITE, PACKED_WHITE - 1).astype(np.int16)
                for channel, half in enumerate(halves.view(np.uint16)):
                    words[:, channel] |= half.astype(np.int32) << shift
        return words

    def graded(self, colours: Floats, water: Floats | float) -> Floats:
        """The twin, on (3, ...) colours of which the share `water` is open water."""
        shown = colours.clip(0, 1)
        result = shown + looked_up(self.change, colours)
        if self.of_water is not None:
            result += water * looked_up(self.of_water, colours)
        return colours - shown + result.clip(0, 1)


def looked_up(table: Floats, colours: Floats) -> Floats:
    """Interpolated over tetrahedra, so that greys take only from greys."""
    steps = np.array([SIDE * SIDE, SIDE, 1])
    at = np.fmax(colours, 0).clip(max=1) * (SIDE - 1)  # NaN becomes black
    cell = np.floor(at).clip(max=SIDE - 2)
    parts, first = at - cell, np.tensordot(steps, cell.astype(np.intp), 1)
    most, least, last = parts.max(0), parts.min(0), first + steps.sum()
    middle = parts.sum(0) - most - least
    corners = first, first + steps[parts.argmax(0)], last - steps[parts.argmin(0)], last
    weights = 1 - most, most - middle, middle - least, least
    return np.add.reduce([w * table.take(c, 1) for w, c in zip(weights, corners, strict=True)])

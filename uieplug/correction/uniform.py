"""One correction for a whole dive. It depends on colour alone, so overlapping photos agree."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from uieplug.correction import dive
from uieplug.correction.base import Correction
from uieplug.correction.grade import NO_GRADE, Grade
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.grade.water_colours import WaterColours, share_of_water
from uieplug.correction.operators import (
    YUV,
    Grading,
    Window,
    apply_graded,
    apply_grid,
    apply_grid_yuv,
    apply_table,
    apply_table_yuv,
)
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.operators.grade_table import GradeTable, table_points
from uieplug.correction.operators.graded import NO_CHANGE
from uieplug.correction.operators.knee import KNEE
from uieplug.correction.operators.yuv import Planes

CHART = "colour chart"
"""The `method` in the origin of a correction that gives measured colours."""


def lattice(side: int) -> Floats:
    """Evenly spaced colours, float32 (side, side, side, 3)."""
    levels = np.linspace(0, 1, side, dtype=np.float32)
    return np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=3)


@dataclass(frozen=True, eq=False, kw_only=True)
class _ByColour(Correction):
    """It depends on colour alone. With a Grade, the two become one table."""

    water: WaterColours | None = None
    """Files before format 3 do not tell."""

    def water_in(self, colours: Floats) -> Floats:
        if self.water is None:
            return super().water_in(colours)
        flat = colours.reshape(3, -1)
        return share_of_water(self.water, flat, 0 * flat).reshape(colours.shape[1:])

    @abstractmethod
    def _ungraded(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels: ...

    @abstractmethod
    def _ungraded_planes(self, planes: Planes, yuv: YUV, out: Planes, strength: float) -> None: ...

    def apply(
        self,
        pixels: Pixels,
        strength: float = 1.0,
        grade: Grade = NO_GRADE,
        window: Window | None = None,
        *,
        reuse: bool = False,
    ) -> Pixels:
        if not grade:
            return self._ungraded(pixels, strength, reuse)
        return apply_graded(pixels, NO_CHANGE, _as_one_table(self, strength, grade), reuse=reuse)

    def apply_to_planes(
        self, planes: Planes, yuv: YUV, out: Planes, strength: float, grade: Grade
    ) -> None:
        if grade:
            grading = _as_one_table(self, strength, grade)
            apply_grid_yuv(planes, yuv, NO_CHANGE, 1, out, grading=grading)
        else:
            self._ungraded_planes(planes, yuv, out, strength)


@lru_cache(maxsize=8)
def _as_one_table(correction: _ByColour, strength: float, grade: Grade) -> Grading:
    points, space = table_points(), correction.space
    corrected = correction._ungraded(points.T[None], strength, reuse=False)[0].T.copy()
    water: Floats | float = 0.0
    if grade.water_blue:
        seen = (space.to_srgb(each) if space else each for each in (points, corrected))
        water = share_of_water(correction.water, *seen)
    return Grading(GradeTable(mapping_of(grade, space).graded(corrected, water) - points))


@dataclass(frozen=True, eq=False)
class UniformCorrection(_ByColour):
    matrix: Floats
    """3×4: the change in colour, from (R, G, B, 1)."""
    table: Floats | None = None
    """(S, S, S, 3): a further change, where the matrix alone cannot follow the enhancer."""
    origin: dict[str, Any] = field(default_factory=dict)
    """The method that it was fitted to."""
    folders: tuple[str, ...] = ()
    """Hashes of the names of the folders that it was fitted for, where that is known."""
    clamps: bool = False
    """One from a file of format 1 runs straight into black and white, as it always has."""

    @classmethod
    def fit(
        cls, samples: Floats, origin: dict[str, Any], water: WaterColours | None = None
    ) -> Self:
        """From samples as `dive` takes them."""
        matrix, table = dive.fit(samples)
        bends = None if table is None else table.astype(np.float32)
        return cls(matrix.astype(np.float32), bends, origin, water=water)

    @property
    def knee(self) -> float:
        return 0 if self.clamps else KNEE

    @property
    def reach(self) -> float:
        """How much of its way to black or white a sample may go.

        The change is divided by this and then applied at this strength. That leaves it as it is
        within range, and beyond it keeps the rest of the picture's own contrast.
        """
        return 1 if self.clamps else 1 - dive.RESERVE

    @property
    def grid(self) -> Floats:
        """The matrix, to be applied at a strength of `reach`."""
        return self.matrix.reshape(12, 1, 1) / self.reach

    def apply(
        self,
        pixels: Pixels,
        strength: float = 1.0,
        grade: Grade = NO_GRADE,
        window: Window | None = None,
        *,
        reuse: bool = False,
    ) -> Pixels:
        if grade and not grade.water_blue and self.table is None:  # quicker than a table
            grading = Grading(mapping_of(grade, None))
            return apply_graded(
                pixels, self.grid, grading, strength * self.reach, self.knee, reuse=reuse
            )
        return super().apply(pixels, strength, grade, reuse=reuse)

    def _ungraded(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        if self.table is None:
            return apply_grid(pixels, self.grid, strength * self.reach, self.knee, reuse=reuse)
        return apply_table(pixels, self._whole, strength * self.reach, self.knee, reuse=reuse)

    def _ungraded_planes(self, planes: Planes, yuv: YUV, out: Planes, strength: float) -> None:
        if self.table is None:
            apply_grid_yuv(planes, yuv, self.grid, strength * self.reach, out, self.knee)
        else:
            apply_table_yuv(planes, yuv, self._whole, strength * self.reach, out, self.knee)

    @cached_property
    def _whole(self) -> Floats:
        """Matrix and table together, to be applied at a strength of `reach`."""
        assert self.table is not None
        whole = self.table + lattice(len(self.table)) @ self.matrix[:, :3].T + self.matrix[:, 3]
        return np.divide(whole, self.reach)


@dataclass(frozen=True, eq=False)
class TableCorrection(_ByColour):
    """What a UniformCorrection comes to in another colour space."""

    table: Floats
    """(S, S, S, 3): the change in colour, with the toe and shoulder in it already."""

    def _ungraded(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        return apply_table(pixels, self.table, strength, knee=0, reuse=reuse)

    def _ungraded_planes(self, planes: Planes, yuv: YUV, out: Planes, strength: float) -> None:
        apply_table_yuv(planes, yuv, self.table, strength, out, knee=0)

"""What one photo of a survey gets: its camera's flat field, and then its own moment's matrix."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

from uieplug.correction.base import Correction
from uieplug.correction.flat_field import flattening
from uieplug.correction.grade import NO_GRADE, Grade
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.operators import Grading, Window, apply_graded, apply_grid
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.uniform import UniformCorrection


@dataclass(frozen=True, eq=False, kw_only=True)
class SurveyCorrection(UniformCorrection):
    """For photos only."""

    fall_off: Floats
    survey: str
    """What a manifest knows it by: a digest of all that was fitted together with it."""

    is_given: bool = False
    """The colours are those of a saved correction, and only the flat field is the survey's."""

    @classmethod
    def before(cls, given: UniformCorrection, fall_off: Floats, survey: str) -> Self:
        return cls(**_fields_of(given), fall_off=fall_off, survey=survey, is_given=True)

    @cached_property
    def colour_alone(self) -> UniformCorrection:
        return UniformCorrection(**_fields_of(self))

    def apply(
        self,
        pixels: Pixels,
        strength: float = 1.0,
        grade: Grade = NO_GRADE,
        window: Window | None = None,
        *,
        reuse: bool = False,
    ) -> Pixels:
        # These look up the flattened colour, so they cannot join the grid.
        if grade.water_blue or self.table is not None or self.clamps:
            in_turn = Flattened(self.fall_off, self.colour_alone)
            return in_turn.apply(pixels, strength, grade, window, reuse=reuse)
        grid = flattening(self.fall_off, strength, self.matrix) / self.reach
        if not grade:
            return apply_grid(pixels, grid, self.reach, self.knee, window, reuse=reuse)
        grading = Grading(mapping_of(grade, None))
        return apply_graded(pixels, grid, grading, self.reach, self.knee, window, reuse=reuse)


@dataclass(frozen=True, eq=False)
class Flattened(Correction):
    """A flat field and then any correction, in two passes."""

    fall_off: Floats
    then: Correction

    def water_in(self, colours: Floats) -> Floats:
        return self.then.water_in(colours)

    def apply(
        self,
        pixels: Pixels,
        strength: float = 1.0,
        grade: Grade = NO_GRADE,
        window: Window | None = None,
        *,
        reuse: bool = False,
    ) -> Pixels:
        flat = apply_grid(pixels, flattening(self.fall_off, strength), window=window, reuse=reuse)
        return self.then.apply(flat, strength, grade, window, reuse=True)


def _fields_of(correction: UniformCorrection) -> dict[str, Any]:
    return {each.name: getattr(correction, each.name) for each in fields(UniformCorrection)}

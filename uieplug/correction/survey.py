"""What one photo of a survey gets: its camera's flat field, and then its own moment's matrix."""

from dataclasses import dataclass, fields
from typing import Any, Self

from uieplug.correction.base import Correction
from uieplug.correction.flat_field import flattening
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.operators import Grading, apply_graded, apply_grid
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

    def colour_alone(self) -> UniformCorrection:
        return UniformCorrection(**_fields_of(self))

    def _on_pixels(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        # These look up the flattened colour, so they cannot join the grid.
        if self.grade.water_blue or self.table is not None or self.clamps:
            in_turn = Flattened(self.fall_off, self.colour_alone())
            return in_turn._on_pixels(pixels, strength, reuse)
        grid = flattening(self.fall_off, strength, self.matrix) / self.reach
        if not self.grade:
            return apply_grid(pixels, grid, self.reach, self.knee, reuse=reuse)
        grading = Grading(mapping_of(self.grade, None))
        return apply_graded(pixels, grid, grading, self.reach, self.knee, reuse=reuse)


@dataclass(frozen=True, eq=False)
class Flattened(Correction):
    """A flat field and then any correction, in two passes."""

    fall_off: Floats
    then: Correction

    def _on_pixels(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        flat = apply_grid(pixels, flattening(self.fall_off, strength), reuse=reuse)
        return self.then._on_pixels(flat, strength, reuse=True)


def _fields_of(correction: UniformCorrection) -> dict[str, Any]:
    return {each.name: getattr(correction, each.name) for each in fields(UniformCorrection)}

"""What one photo of a survey gets: a flat field with its own gains, then the survey's look."""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

from uieplug.correction.base import Correction
from uieplug.correction.flat_field import Light
from uieplug.correction.grade import NO_GRADE, Grade
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.operators import Grading, Window, apply_graded, apply_grid
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.operators.graded import NO_CHANGE
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import UsageError


@dataclass(frozen=True, eq=False, kw_only=True)
class TonedCorrection(UniformCorrection):
    """A matrix, and then a tone curve that leaves black and white as they are."""

    curve: tuple[float, float] = 0, 0
    """An exposure and a contrast. They add to the Grade's, and so need no pass of their own."""

    def _toned(self, grade: Grade, strength: float) -> Grade | None:
        """None if the sum is past the Grade's limits."""
        exposure, contrast = (strength * amount for amount in self.curve)
        with suppress(UsageError):
            return replace(
                grade, exposure=grade.exposure + exposure, contrast=grade.contrast + contrast
            )
        return None

    def apply(
        self,
        pixels: Pixels,
        strength: float = 1.0,
        grade: Grade = NO_GRADE,
        window: Window | None = None,
        *,
        reuse: bool = False,
    ) -> Pixels:
        if (both := self._toned(grade, strength)) is not None:
            return super().apply(pixels, strength, both, reuse=reuse)
        toned = self.apply(pixels, strength, Grade(water_blue=grade.water_blue), reuse=reuse)
        grading = Grading(mapping_of(replace(grade, water_blue=0), None))
        return apply_graded(toned, NO_CHANGE, grading, reuse=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class SurveyCorrection(TonedCorrection):
    """For photos only."""

    light: Light
    survey: str
    """What a manifest knows it by: a digest of all that was fitted together with it."""

    is_given: bool = False
    """The colours are those of a saved correction, and only the light is the survey's."""

    @classmethod
    def before(cls, given: UniformCorrection, light: Light, survey: str) -> Self:
        return cls(**_fields_of(given), light=light, survey=survey, is_given=True)

    @cached_property
    def colour_alone(self) -> TonedCorrection:
        return TonedCorrection(**_fields_of(self), curve=self.curve)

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
        both = self._toned(grade, strength)
        if grade.water_blue or self.table is not None or self.clamps or both is None:
            in_turn = Flattened(self.light, self.colour_alone)
            return in_turn.apply(pixels, strength, grade, window, reuse=reuse)
        grid = self.light.grid(strength, self.matrix) / self.reach
        if not both:
            return apply_grid(pixels, grid, self.reach, self.knee, window, reuse=reuse)
        grading = Grading(mapping_of(both, None))
        return apply_graded(pixels, grid, grading, self.reach, self.knee, window, reuse=reuse)


@dataclass(frozen=True, eq=False)
class Flattened(Correction):
    """A flat field and then any correction, in two passes."""

    light: Light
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
        flat = apply_grid(pixels, self.light.grid(strength), window=window, reuse=reuse)
        return self.then.apply(flat, strength, grade, window, reuse=True)


def _fields_of(correction: UniformCorrection) -> dict[str, Any]:
    return {each.name: getattr(correction, each.name) for each in fields(UniformCorrection)}

"""Whether a survey has worked: how its overlaps agree before and after, and what it found."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from uieplug.correction.flat_field import cells_at
from uieplug.correction.operators import apply_grid
from uieplug.correction.operators.arrays import Floats
from uieplug.metrics.colour import cielab
from uieplug.pipeline import Enhancer
from uieplug.survey.plan import Survey


class Agreement(NamedTuple):
    difference: float
    """The mean ΔE between the same ground in two photos."""
    contrast: float
    """The standard deviation of that ground's L*."""

    @classmethod
    def of(cls, colours: Floats) -> "Agreement":
        """From (2, N, 3) sRGB colours."""
        one, other = map(cielab, colours.clip(0, 1))
        difference = np.linalg.norm(one - other, axis=0).mean()
        return cls(float(difference), float(one[0].std() + other[0].std()) / 2)


class Evidence:
    """Of a run's photos, with its own strength, Grade and saved correction. No file is read."""

    def __init__(self, survey: Survey, enhancer: Enhancer) -> None:
        self._survey, self._enhancer = survey, enhancer

    def measures_of(self, source: str) -> dict[str, float]:
        """For the review. There are none for most photos of a large survey."""
        if (found := self._agreements.get(self._survey.row_of(source))) is None:
            return {}
        before, after = (round(each.difference, 3) for each in found)
        return {"overlap": after, "input_overlap": before}

    def lines(self) -> tuple[str, str]:
        record, rows = self._survey.record, self._survey.rows
        batches = [record.batches[x] for x in np.unique(record.batch_numbers[rows[rows >= 0]])]
        stretches, neighbours, matched = (
            sum(getattr(batch.facts, name) for batch in batches)
            for name in ("stretches", "neighbours", "matched")
        )
        overlaps = "none were found, so they could not be compared"
        if self._agreements:
            before, after = np.mean(list(self._agreements.values()), axis=0)
            shares = [difference / max(contrast, 1) for difference, contrast in (before, after)]
            overlaps = (
                f"ΔE {before[0]:.1f} before and {after[0]:.1f} after, which is {shares[0]:.0%} and "
                f"{shares[1]:.0%} of the contrast; {matched:,} of {neighbours:,} neighbours overlap"
            )
        elif batches and not stretches:
            overlaps = "the release that fitted this survey did not measure them"

        found = [_counted(len({x.facts.camera.partition("-")[0] for x in batches}), "camera")]
        found += [_counted(stretches, "stretch", "es")] if stretches else []
        flat_fields = {x.flat_field.tobytes() for x in batches if x.flat_field.any()}
        found += [_counted(len(flat_fields), "flat field")] if flat_fields else []
        is_flat = np.array([not batch.flat_field.any() for batch in record.batches], bool)
        if without := int(is_flat[record.batch_numbers[rows[rows >= 0]]].sum()):
            some = f"for {_counted(without, 'photo')}, " if flat_fields else ""
            found.append(f"{some}too few photos of different ground for a flat field")
        return f"Overlaps: {overlaps}", f"Survey: {', '.join(found)}"

    @cached_property
    def _agreements(self) -> dict[int, tuple[Agreement, Agreement]]:
        """Before and after, by the later photo's row."""
        record = self._survey.record
        pairs, samples = record.rows_of(record.pairs), record.samples.astype(np.float32)
        is_ours = np.isin(pairs, self._survey.rows).any(1) & (pairs >= 0).all(1)
        return {
            int(rows[0]): (
                Agreement.of(both[..., 2:]),
                Agreement.of(np.array(list(map(self._corrected, rows, both)))),
            )
            for rows, both in zip(pairs[is_ours], samples[is_ours], strict=True)
        }

    def _corrected(self, row: int, points: Floats) -> Floats:
        correction, enhancer = self._survey.correction_at(row), self._enhancer
        rows, columns = cells_at(points[:, :2].T)
        grid = correction.light.grid(enhancer.edit.strength)[:, None, rows, columns]
        with enhancer.running():
            evened = apply_grid(np.ascontiguousarray(points[None, :, 2:]), grid)
            return np.asarray(enhancer.edited(correction.colour_alone).apply_to_colours(evened)[0])


def _counted(count: int, what: str, plural: str = "s") -> str:
    return f"{count:,} {what}{plural * (count != 1)}"

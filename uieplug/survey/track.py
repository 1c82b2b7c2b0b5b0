"""One pass over a dive's photos in order of capture, which holds few of them at a time."""

from collections import deque
from collections.abc import Iterable
from functools import cache

import numpy as np

from uieplug.correction.flat_field import CELLS, TERMS, cells_at, centres, terms_at
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.preview import Mask
from uieplug.survey.overlaps import CENTRES, Overlap, Thumbnail, logarithm, overlap_of
from uieplug.survey.record import POINTS_KEPT

MOST_VIEWS = 60  # photos, each with an overlap, that a flat field comes from
LEAST_SHIFT, LOOK_BACK = 0.08, 6  # frames of a video hardly move from one to the next
ODD = 0.15  # in the logarithm: a cell that differs so much more than the others has half its say
LEAST_GROUND, BRIGHT_SHARE = 0.25, 0.25  # of a photo's cells


class SurveyTrack:
    """What each photo and its overlap with the one before it tell of the light.

    The flat field is not known yet, so each figure is kept together with the mean of the flat
    field's terms over its cells, by which the lamp's share can be taken out of it afterwards.
    """

    def __init__(
        self, thumbnails: Iterable[Thumbnail | None], count: int, toe: float, kept_apart: int
    ) -> None:
        self.toe, self.is_read = toe, np.zeros(count, bool)
        self.travel = 0.0
        """In frames. A photo that overlaps none before it counts as one."""
        self.views: list[tuple[Floats, Mask]] = []
        self.overlaps: list[Overlap] = []
        """These two are for the flat field."""
        self.samples: dict[int, Floats] = {}
        """One overlap in `kept_apart`, by its later photo's place, as the record keeps it."""
        self._steps, self._grounds = np.full((2, count, 3 + TERMS), np.nan, np.float32)
        earlier, stride, due = deque[Thumbnail](maxlen=LOOK_BACK), -(-count // MOST_VIEWS), 0
        for place, thumbnail in enumerate(thumbnails):
            if thumbnail is None:
                earlier.clear()
                continue
            self.is_read[place] = True
            self._grounds[place] = self._ground(thumbnail)
            overlap = overlap_of(thumbnail, earlier[-1]) if earlier else None
            self.travel += overlap.shift if overlap else bool(earlier)
            if overlap:
                self._steps[place] = self._step(overlap)
                if place >= due:
                    self.samples[place] = _sample_of(overlap, thumbnail, earlier[-1])
                    due = place + kept_apart
            if place % stride == stride // 2:
                colours, usable = thumbnail.cells
                self.views.append((logarithm(colours, toe), usable))
                if overlap and overlap.shift < LEAST_SHIFT:
                    overlap = overlap_of(thumbnail, earlier[0]) or overlap
                self.overlaps += [overlap] if overlap and overlap.shift else []
            earlier.append(thumbnail)

    def steps(self, flat_field: Floats) -> Floats:
        """(count, 3): how much brighter each shows the same ground than the one before, or NaN."""
        return self._steps[:, :3] - self._steps[:, 3:] @ flat_field.T

    def grounds(self, flat_field: Floats) -> Floats:
        """(count, 3): the logarithm of each one's brighter ground, or NaN."""
        return self._grounds[:, :3] - self._grounds[:, 3:] @ flat_field.T

    def _step(self, overlap: Overlap) -> Floats:
        brighter = overlap.brighter(self.toe)
        odd = (brighter[:, 1] - np.median(brighter[:, 1])) / ODD  # a fish, or a shadow
        weights = overlap.colours[..., 1].min(0) / (1 + odd**2) + 1e-6
        here, there = map(_terms_near, overlap.places)
        return np.asarray(weights @ np.hstack([brighter, here - there]) / weights.sum())

    def _ground(self, thumbnail: Thumbnail) -> Floats | float:
        """Sand and rock vary less from photo to photo than the cover of kelp does."""
        colours, usable = thumbnail.cells
        if usable.mean() < LEAST_GROUND:
            return np.nan
        cells = np.flatnonzero(usable)
        bright = cells[colours[cells, 1].argsort()[-int(BRIGHT_SHARE * len(cells)) :]]
        found = logarithm(colours[bright], self.toe), _terms_near(CENTRES[:, bright])
        return np.asarray(np.hstack(found).mean(0))


def _sample_of(overlap: Overlap, *both: Thumbnail) -> Floats:
    matches = overlap.matches[:, np.arange(POINTS_KEPT) * overlap.matches.shape[1] // POINTS_KEPT]
    colours = [each.colours_at(places) for each, places in zip(both, matches, strict=True)]
    return np.concatenate([matches, np.array(colours)], axis=2)


def _terms_near(places: Floats) -> Floats:
    return _terms()[cells_at(places)]


@cache
def _terms() -> Floats:
    return terms_at(*centres(CELLS, CELLS)).astype(np.float32)

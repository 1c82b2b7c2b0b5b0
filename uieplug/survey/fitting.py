"""Fitting the photos that a survey's record does not know yet."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uieplug.correction import Preview
from uieplug.correction.flat_field import TERMS, fall_off_of
from uieplug.correction.grade.water_colours import WaterColours, counted, water_colours
from uieplug.correction.operators.arrays import Floats
from uieplug.survey.drift import REACH, Look, between, course_of, distances, joined
from uieplug.survey.fall_off import LEAST_PAIRS, estimate_flat_field
from uieplug.survey.looks import Looker, Seen
from uieplug.survey.order import Stretch
from uieplug.survey.overlaps import overlap_of
from uieplug.survey.record import Batch, Ids, Record

ENOUGH = 36  # photos for a flat field
MOST_PAIRS, PHOTOS_A_PAIR = 60, 25
PAIR_STEPS = 1, 1, 2, 1, 1, 6  # frames of a video hardly move from one to the next
MOST_STEP, LEAST_LOOKS = 4, 16
WATER_LOOKS = 16
MOST_KEPT = 48  # previews that are kept, to save reading their photos again
FLAT, NO_WATER = np.zeros((3, TERMS), np.float32), np.zeros((1, 4), np.int64)


class Photos(NamedTuple):
    """All of the run's, each at its index."""

    sources: Sequence[str]
    ids: Ids
    rows: NDArray[np.intp]
    """In the record, or −1 for one that is new."""
    sizes: NDArray[np.int64]


class CameraFit:
    """For one camera. `advance` is told how many more photos have been dealt with."""

    def __init__(
        self, record: Record, photos: Photos, looker: Looker, advance: Callable[[int], None]
    ) -> None:
        self._record, self._looker, self._advance = record, looker, advance
        self._sources, self._ids, self._rows, self._sizes = photos
        self._seen: dict[int, Seen] = {}
        self._fall_offs: dict[tuple[int, ...], Floats] = {}

    def batches(self, camera: str, stretches: list[Stretch]) -> Iterator[tuple[Batch, Ids, Floats]]:
        """The new photos and their matrices, in a batch for each flat field."""
        photos = np.concatenate(stretches)
        is_new = self._rows[photos] < 0
        if not is_new.any():
            return
        groups = list(self._flat_fields(camera, photos))
        matrices = np.concatenate([self._course(stretch) for stretch in stretches])
        is_new &= np.isfinite(matrices).all((1, 2))
        water = None
        for batch, places in groups:
            if len(new := places[is_new[places]]):
                if batch.water is NO_WATER:
                    water = self._water(photos) if water is None else water
                    batch = batch._replace(water=water)
                yield batch, self._ids[photos[new]], matrices[new]

    def _flat_fields(self, camera: str, photos: Stretch) -> Iterator[tuple[Batch, Stretch]]:
        """One for each size, with its places among `photos`. Odd sizes share one that is flat."""
        sizes, kinds = np.unique(self._sizes[photos], axis=0, return_inverse=True)
        order, odd = np.argsort(kinds.ravel(), kind="stable"), []
        by_size = np.split(order, np.bincount(kinds.ravel()).cumsum()[:-1])
        for (width, height), places in zip(sizes, by_size, strict=True):
            key = f"{camera}-{width}x{height}"
            batch = self._stored(key, photos[places])
            if batch is None and len(places) <= LEAST_PAIRS:
                odd.append(places)
                continue
            batch = batch or self._estimated(key, photos[places])
            self._fall_offs[width, height] = fall_off_of(batch.flat_field)
            yield batch, places
        if odd:
            yield Batch(camera, FLAT, 0, NO_WATER, digest=""), np.concatenate(odd)

    def _stored(self, key: str, photos: Stretch) -> Batch | None:
        """The flat field that added photos share with earlier ones, unless they tell it better."""
        known = self._rows[photos][self._rows[photos] >= 0]
        new, batches = len(photos) - len(known), self._record.batches
        if len(known):
            batch = batches[self._record.batch_numbers[known].max()]
        else:  # another dive, on which the lamps may have stood otherwise
            same = [each for each in batches if each.camera == key and new < ENOUGH]
            if not same:
                return None
            batch = same[-1]
        return batch if batch.evidence >= min(new, ENOUGH) else None

    def _estimated(self, key: str, photos: Stretch) -> Batch:
        chosen = _spread_pairs(photos).tolist()
        cells, overlaps, last = [], [], None
        views = self._looker.each(self._looker.view, (self._sources[index] for index in chosen))
        for place, (index, found) in enumerate(zip(chosen, views, strict=True)):
            view, seen = found or (None, None)
            if view:
                cells.append(view.cells())
                is_neighbour = place % 2 or len(chosen) == len(photos)
                if last and is_neighbour and (overlap := overlap_of(last, view)):
                    overlaps.append(overlap)
            if seen and len(self._seen) < MOST_KEPT:
                self._seen[index] = seen
            last = view
        return Batch(key, estimate_flat_field(cells, overlaps), len(cells), NO_WATER, digest="")

    def _flattened(self, index: int) -> Preview | None:
        fall_off = self._fall_offs.get(tuple(self._sizes[index]))
        return self._looker.flattened(self._sources[index], fall_off, self._seen.get(index))

    def _water(self, photos: Stretch) -> WaterColours:
        def count(index: int) -> Floats | None:
            preview = self._flattened(index)
            return None if preview is None else counted(preview)

        some = list(self._seen) or photos.tolist()
        counts = self._looker.each(count, some[:: -(-len(some) // WATER_LOOKS)])
        return water_colours(found) if (found := [x for x in counts if x is not None]) else NO_WATER

    def _course(self, stretch: Stretch) -> Floats:
        """A matrix for each of its new photos, unless none near it can be read; else NaN."""
        matrices = np.full((len(stretch), 3, 4), np.nan, np.float32)
        new = np.flatnonzero(self._rows[stretch] < 0)
        for run in np.split(new, 1 + np.flatnonzero(np.diff(new) > 2 * REACH)) if len(new) else ():
            span = slice(max(0, run[0] - REACH), run[-1] + REACH + 1)
            rows = self._rows[stretch[span]]
            known, every = np.flatnonzero(rows >= 0), np.arange(len(rows))
            is_near = len(known) and distances(every, known).max() <= MOST_STEP
            course = None if is_near else course_of(self._looks(stretch[span]), len(rows))
            if len(known):
                stored = self._record.matrices[rows[known]]
                course = (
                    between(every, known, stored)
                    if course is None
                    else joined(course, known, stored)
                )
            if course is not None:
                matrices[span] = course
        return matrices

    def _looks(self, photos: Stretch) -> Iterator[Look]:
        """One of each few photos: any that has been read already, or else the middle one."""

        def look(edges: tuple[int, int]) -> Look | None:
            def cost(place: int) -> tuple[bool, int]:
                return photos[place] not in self._seen, abs(place - sum(edges) // 2)

            for place in sorted(range(*edges), key=cost):
                preview = self._flattened(int(photos[place]))
                if preview and (samples := self._looker.samples(preview)) is not None:
                    return place, samples
            return None

        step = min(MOST_STEP, max(1, len(photos) // LEAST_LOOKS))
        edges = [*range(0, len(photos), step), len(photos)]
        looks = self._looker.each(look, pairwise(edges))
        for (start, end), found in zip(pairwise(edges), looks, strict=True):
            self._advance(int((self._rows[photos[start:end]] < 0).sum()))
            if found:
                yield found


def _spread_pairs(photos: Stretch) -> Stretch:
    """All of a few photos. Of many, pairs of neighbours from all over the survey."""
    if len(photos) <= ENOUGH:
        return photos
    count = min(MOST_PAIRS, max(ENOUGH // 2, len(photos) // PHOTOS_A_PAIR))
    room = len(photos) // count
    first = np.arange(count) * len(photos) // count
    return photos[
        np.column_stack([first, first + np.resize(PAIR_STEPS, count).clip(max=room - 1)])
    ].ravel()

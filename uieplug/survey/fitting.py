"""Fitting the photos that a survey's record does not know yet."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uieplug.correction import Preview
from uieplug.correction.flat_field import TERMS, fall_off_of
from uieplug.correction.grade.outlines import WaterOutline
from uieplug.correction.grade.water_colours import WaterColours, counted, water_colours
from uieplug.correction.operators.arrays import Floats
from uieplug.pipeline.networks.seeing import default_scene
from uieplug.pipeline.uniform import samples_from
from uieplug.survey.drift import REACH, Sample, between, distances, joined, smoothed_matrices
from uieplug.survey.fall_off import LEAST_PAIRS, estimate_flat_field
from uieplug.survey.order import Stretch
from uieplug.survey.overlaps import overlap_of
from uieplug.survey.previews import RawPreview, read_preview, read_thumbnail
from uieplug.survey.record import Ids, SurveyBatch, SurveyRecord
from uieplug.survey.sampling import Sampler

ENOUGH = 36  # photos for a flat field
MOST_PAIRS, PHOTOS_A_PAIR = 60, 25
PAIR_STEPS = 1, 1, 2, 1, 1, 6  # frames of a video hardly move from one to the next
MOST_STEP, LEAST_SAMPLES = 4, 16
WATER_SAMPLES, COLOURS_A_SAMPLE = 16, 1024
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
        self, record: SurveyRecord, photos: Photos, sampler: Sampler, advance: Callable[[int], None]
    ) -> None:
        self._record, self._sampler, self._advance = record, sampler, advance
        self._sources, self._ids, self._rows, self._sizes = photos
        self._enhancer = sampler.enhancer
        self._kept: dict[int, RawPreview] = {}
        self._fall_offs: dict[tuple[int, ...], Floats] = {}

    def batches(
        self, camera: str, stretches: list[Stretch]
    ) -> Iterator[tuple[SurveyBatch, Ids, Floats]]:
        """The new photos and their matrices, in a batch for each flat field."""
        photos = np.concatenate(stretches)
        is_new = self._rows[photos] < 0
        if not is_new.any():
            return
        groups = list(self._flat_fields(camera, photos))
        matrices = np.concatenate([self._matrices(stretch) for stretch in stretches])
        is_new &= np.isfinite(matrices).all((1, 2))
        water = None
        for batch, places in groups:
            if len(new := places[is_new[places]]):
                if batch.water is NO_WATER:
                    water = self._water(photos) if water is None else water
                    batch = batch._replace(water=water)
                yield batch, self._ids[photos[new]], matrices[new]

    def _flat_fields(self, camera: str, photos: Stretch) -> Iterator[tuple[SurveyBatch, Stretch]]:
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
            yield SurveyBatch(camera, FLAT, 0, NO_WATER, digest=""), np.concatenate(odd)

    def _stored(self, key: str, photos: Stretch) -> SurveyBatch | None:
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

    def _estimated(self, key: str, photos: Stretch) -> SurveyBatch:
        chosen = _spread_pairs(photos).tolist()
        cells, overlaps, last = [], [], None
        read = partial(read_thumbnail, enhancer=self._enhancer)
        thumbnails = self._sampler.each(read, (self._sources[index] for index in chosen))
        for place, (index, found) in enumerate(zip(chosen, thumbnails, strict=True)):
            thumbnail, raw = found or (None, None)
            if thumbnail:
                cells.append(thumbnail.cells())
                is_neighbour = place % 2 or len(chosen) == len(photos)
                if last and is_neighbour and (overlap := overlap_of(last, thumbnail)):
                    overlaps.append(overlap)
            if raw and len(self._kept) < MOST_KEPT:
                self._kept[index] = raw
            last = thumbnail
        return SurveyBatch(
            key, estimate_flat_field(cells, overlaps), len(cells), NO_WATER, digest=""
        )

    def _flattened(self, index: int) -> Preview:
        raw = self._kept.get(index) or read_preview(self._sources[index], self._enhancer)
        return raw.flattened(self._fall_offs.get(tuple(self._sizes[index])), self._enhancer)

    def _water(self, photos: Stretch) -> WaterColours:
        def count(index: int) -> Floats:
            preview = self._flattened(index)
            with self._enhancer.running():
                return counted(WaterOutline.of(preview, None, default_scene(preview)))

        some = list(self._kept) or photos.tolist()
        some = some[:: -(-len(some) // WATER_SAMPLES)]
        counts = self._sampler.each(count, some)
        return water_colours(found) if (found := [x for x in counts if x is not None]) else NO_WATER

    def _matrices(self, stretch: Stretch) -> Floats:
        """A matrix for each of its new photos, unless none near it can be read; else NaN."""
        matrices = np.full((len(stretch), 3, 4), np.nan, np.float32)
        new = np.flatnonzero(self._rows[stretch] < 0)
        for run in np.split(new, 1 + np.flatnonzero(np.diff(new) > 2 * REACH)) if len(new) else ():
            span = slice(max(0, run[0] - REACH), run[-1] + REACH + 1)
            rows = self._rows[stretch[span]]
            known, every = np.flatnonzero(rows >= 0), np.arange(len(rows))
            is_near = len(known) and distances(every, known).max() <= MOST_STEP
            smoothed = (
                None if is_near else smoothed_matrices(self._samples(stretch[span]), len(rows))
            )
            if len(known):
                stored = self._record.matrices[rows[known]]
                smoothed = (
                    between(every, known, stored)
                    if smoothed is None
                    else joined(smoothed, known, stored)
                )
            if smoothed is not None:
                matrices[span] = smoothed
        return matrices

    def _samples(self, photos: Stretch) -> Iterator[Sample]:
        """One of each few photos: any that has been read already, or else the middle one."""

        def sample(place: int) -> Sample | None:
            draws = np.random.RandomState(0)  # its stream is the same in every NumPy
            preview = self._flattened(int(photos[place]))
            with self._enhancer.running():
                colours = samples_from(
                    self._enhancer.estimate_from(preview), draws, COLOURS_A_SAMPLE
                )
            return None if colours is None else (place, colours)

        def cheapest_first(start: int, end: int) -> list[int]:
            middle = (start + end) // 2
            return sorted(
                range(start, end), key=lambda at: (photos[at] not in self._kept, abs(at - middle))
            )

        step = min(MOST_STEP, max(1, len(photos) // LEAST_SAMPLES))
        edges = list(pairwise([*range(0, len(photos), step), len(photos)]))
        samples = self._sampler.one_of_each(sample, starmap(cheapest_first, edges))
        for (start, end), found in zip(edges, samples, strict=True):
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

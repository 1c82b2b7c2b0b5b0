"""Fitting the photos that a survey's record does not know yet, one dive at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from uieplug.correction import Preview
from uieplug.correction import dive as one_matrix
from uieplug.correction.flat_field import TERMS, Light, fall_off_of
from uieplug.correction.grade.outlines import WaterOutline
from uieplug.correction.grade.water_colours import WaterColours, counted, water_colours
from uieplug.correction.operators.arrays import Floats
from uieplug.pipeline import Enhancer
from uieplug.pipeline.uniform import samples_from
from uieplug.survey.exposure import gains_of
from uieplug.survey.fall_off import LEAST_PAIRS, estimate_flat_field, fits_as_well
from uieplug.survey.look import Look, darkest_of, fit_look
from uieplug.survey.order import Captures, Stretch, SurveyDive
from uieplug.survey.overlaps import Thumbnail
from uieplug.survey.previews import overlay_of, read_evened, read_small, read_thumbnail
from uieplug.survey.record import SAMPLE_SHAPE, BatchFacts, Fitted, Ids, SurveyBatch, SurveyRecord
from uieplug.survey.sampling import sampling
from uieplug.survey.track import SurveyTrack

T = TypeVar("T")

ENOUGH = 36  # photos for a flat field
REACH = 8  # earlier photos that are read on each side of added ones
OVERLAY_SAMPLES, PHOTOS_A_SAMPLE, LOOK_SAMPLES = 3, 16, (8, 24)
COLOURS_A_SAMPLE, READ_AT_ONCE = 1024, 4
MOST_PAIRS = 240  # of a run, that are kept as evidence
FLAT, NO_WATER = np.zeros((3, TERMS), np.float32), np.zeros((1, 4), np.int64)


class _Series(NamedTuple):
    """A dive's photos of one size, and their light."""

    photos: Stretch
    key: str
    track: SurveyTrack
    flat_field: Floats
    evidence: int


@dataclass
class SurveyFit:
    record: SurveyRecord
    sources: Sequence[str]
    ids: Ids
    rows: NDArray[np.intp]
    """Each photo's in the record, or −1 for one that is new."""
    captures: Captures
    enhancer: Enhancer
    check: Callable[[], None]
    advance: Callable[[], None]
    """Is called for each new photo that has been read."""

    def batches(self) -> list[Fitted]:
        fitted = list[Fitted]()
        self._kept_apart = -(-int((self.rows < 0).sum()) // MOST_PAIRS)
        self._latest = {batch.facts.camera: batch for batch in self.record.batches}
        for dive in self.captures.dives:
            for each in self._dive(dive):
                fitted.append(each)
                self._latest[each.batch.facts.camera] = each.batch
        return fitted

    def _dive(self, dive: SurveyDive) -> Iterator[Fitted]:
        photos = np.concatenate(dive.stretches)
        is_new = self.rows[photos] < 0
        if not is_new.any():
            return
        photos = photos[np.convolve(is_new, np.ones(2 * REACH + 1))[REACH:-REACH] > 0]
        by_size = self._by_size(dive.camera, photos)
        parts = [(places, self._series(key, photos[places])) for key, places in by_size]

        steps, grounds = np.empty((2, len(photos), 3))
        numbers = np.full(len(photos), -1)  # of each photo's series, if it could be read
        for number, (places, (_, _, track, flat_field, _)) in enumerate(parts):
            steps[places], grounds[places] = track.steps(flat_field), track.grounds(flat_field)
            steps[places[1:][np.diff(places) > 1]] = np.nan  # another size came between
            numbers[places[track.is_read]] = number
        gains = gains_of(steps, grounds, self.captures.exposures[photos])

        if (self.rows[photos] >= 0).any():
            look, water = self._stored_look(photos, gains)
        else:
            look, water = self._own_look(photos, gains, [part[1] for part in parts], numbers)
        matrices = np.broadcast_to(look.matrix, (len(photos), 3, 4))
        begun = [each[0] for each in dive.stretches if (self.rows[each] < 0).all()]
        for places, series in parts:
            own, track = series.photos, series.track
            if not (is_added := track.is_read & (self.rows[own] < 0)).any():
                continue
            follows = is_added & ~np.isin(own, [own[0], *begun])
            facts = BatchFacts(
                camera=series.key,
                evidence=series.evidence,
                toe=track.toe,
                curve=look.curve,
                ground=look.ground,
                stretches=int(np.isin(begun, own).sum()),
                neighbours=int(follows.sum()),
                matched=int((follows & np.isfinite(track.steps(FLAT)[:, 0])).sum()),
            )
            kept = [at for at in track.samples if is_added[at] or is_added[at - 1]]
            yield Fitted(
                SurveyBatch(facts, series.flat_field, water),
                ids=self.ids[own[is_added]],
                matrices=matrices[places[is_added]],
                gains=gains[places[is_added]],
                pairs=self.ids[own[np.subtract.outer(kept, [0, 1]).astype(int)]],
                samples=np.reshape([track.samples[at] for at in kept], (-1, *SAMPLE_SHAPE)),
            )

    def _by_size(self, camera: str, photos: Stretch) -> Iterator[tuple[str, Stretch]]:
        """Each size's key, and its places among `photos`. Odd sizes go together."""
        sizes, kinds = np.unique(self.captures.sizes[photos], axis=0, return_inverse=True)
        order, odd = np.argsort(kinds.ravel(), kind="stable"), []
        by_size = np.split(order, np.bincount(kinds.ravel()).cumsum()[:-1])
        for (width, height), places in zip(sizes, by_size, strict=True):
            key = f"{camera}-{width}x{height}"
            if len(places) > LEAST_PAIRS or len(sizes) == 1 or key in self._latest:
                yield key, places
            else:
                odd.append(places)
        if odd:
            yield f"{camera}-odd", np.sort(np.concatenate(odd))

    def _series(self, key: str, photos: Stretch) -> _Series:
        is_odd, enhancer = key.endswith("odd"), self.enhancer
        some = _spread(photos, 0 if is_odd else OVERLAY_SAMPLES)
        small = self._few(lambda index: read_small(self.sources[index], enhancer), some)
        overlay = overlay_of(small, enhancer)

        def read(index: int) -> Thumbnail:
            if self.rows[index] < 0:
                self.advance()
            return read_thumbnail(self.sources[index], enhancer, overlay.scene)

        with sampling(enhancer, len(photos), self.check) as sampler:
            thumbnails = sampler.each(read, photos)
            track = SurveyTrack(thumbnails, len(photos), overlay.toe, self._kept_apart)
        known = self.rows[photos][self.rows[photos] >= 0]
        if is_odd:
            return _Series(photos, key, track, FLAT, 0)
        if len(
            known
        ):  # added photos share the earlier ones' flat field, unless they tell it better
            stored = self.record.batches[self.record.batch_numbers[known].max()]
            if stored.facts.evidence >= min(len(photos) - len(known), ENOUGH):
                return _Series(photos, key, track, stored.flat_field, stored.facts.evidence)
        own, other = estimate_flat_field(track), self._latest.get(key)
        is_better = other and other.facts.evidence > len(track.views)
        if other and is_better and fits_as_well(other.flat_field, own, track):
            return _Series(photos, key, track, other.flat_field, other.facts.evidence)
        return _Series(photos, key, track, own, len(track.views))

    def _stored_look(self, photos: Stretch, gains: Floats) -> tuple[Look, WaterColours]:
        """That of the dive's earlier photos. It also bends `gains`, so that they meet theirs."""
        record, rows = self.record, self.rows[photos]
        known = np.flatnonzero(rows >= 0)
        batches = [record.batches[number] for number in record.batch_numbers[rows[known]]]
        latest = record.batches[record.batch_numbers[rows[known]].max()]
        known = known[[each.facts.curve == latest.facts.curve for each in batches]]

        def between(stored: Floats) -> Floats:
            entries = stored.reshape(len(known), -1).T
            found = [np.interp(np.arange(len(photos)), known, entry) for entry in entries]
            return np.stack(found, axis=1).reshape(-1, *stored.shape[1:]).astype(np.float32)

        gains += between(record.gains[rows[known]] - gains[known])
        matrices = between(record.matrices[rows[known]])
        return Look(matrices, latest.facts.curve, latest.facts.ground), latest.water

    def _own_look(
        self, photos: Stretch, gains: Floats, series: list[_Series], numbers: NDArray[np.int_]
    ) -> tuple[Look, WaterColours]:
        enhancer, drawn, darkest, counts = self.enhancer, [], 1.0, np.zeros((2, 1))

        def read(place: int) -> Preview:
            own = series[numbers[place]]
            light = Light(fall_off_of(own.flat_field) - gains[place, :, None, None], own.track.toe)
            return read_evened(self.sources[photos[place]], enhancer, light)

        count = int(np.clip(len(photos) // PHOTOS_A_SAMPLE, *LOOK_SAMPLES))
        draws = np.random.RandomState(0)  # its stream is the same in every NumPy
        for preview in self._few(read, _spread(np.flatnonzero(numbers >= 0), count)):
            with enhancer.running():
                found = enhancer.estimate_from(preview)
                if (colours := samples_from(found, draws, COLOURS_A_SAMPLE)) is not None:
                    drawn.append(colours)
                    counts = counts + counted(WaterOutline.of(preview, None, found.scene))
                    darkest = min(darkest, darkest_of(preview.planes[:, found.visible]))
        if not drawn:
            return Look(np.zeros((3, 4), np.float32)), NO_WATER
        samples, water = np.array(drawn), water_colours([counts / len(drawn)])
        if not self.record.is_exposed:
            return Look(one_matrix.fit_matrix(samples).astype(np.float32)), water
        with enhancer.running():
            return fit_look(samples, darkest), water

    def _few(self, read: Callable[[int], T], photos: Stretch) -> Iterator[T]:
        """Those that can be read, for a network. It runs between the readings, in one thread and
        on all cores, since each thread of its own would take 30 MB."""
        at_once = READ_AT_ONCE if self.enhancer.sees_preview else 1
        for start in range(0, len(photos), at_once):
            with sampling(self.enhancer, at_once, self.check) as sampler:
                found = list(sampler.each(read, photos[start : start + at_once]))
            yield from filter(None, found)


def _spread(photos: Stretch, count: int) -> Stretch:
    """The middle one of each of so many parts."""
    count = min(count, len(photos))
    return photos[(2 * np.arange(count) + 1) * len(photos) // (2 * count or 1)]

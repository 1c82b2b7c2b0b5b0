"""Each photo's correction: from the output folder's record, or fitted and added to that."""

import logging
import time
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.flat_field import Light, fall_off_of
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.survey import SurveyCorrection
from uieplug.correction.uniform import CHART, UniformCorrection
from uieplug.errors import FileError
from uieplug.files import fingerprint, write_atomically
from uieplug.media.folders import STATE_FOLDER
from uieplug.media.photo.formats import read_photo
from uieplug.outputs.tasks import TaskList
from uieplug.pipeline import Enhancer
from uieplug.pipeline.uniform import origin_of
from uieplug.survey.fitting import FLAT, SurveyFit
from uieplug.survey.order import captures_of
from uieplug.survey.record import RECORD_NAME, Fitted, SurveyRecord, id_of

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30


@dataclass(frozen=True)
class Survey:
    record: SurveyRecord
    sources: list[str]
    """Sorted."""
    rows: NDArray[np.intp]
    given: UniformCorrection | None
    """It takes the place of the survey's own look."""

    def row_of(self, source: str) -> int:
        return int(self.rows[bisect_left(self.sources, source)])

    def correction_of(self, source: str) -> SurveyCorrection:
        """Raises FileError for a file that could not be read."""
        if (row := self.row_of(source)) < 0:
            visible = read_photo(Path(source), bayer=self.record.origin.get("mosaic")).visible()
            if visible is None or visible.any():
                raise FileError("it could not be read when the survey was fitted; try again")
            # It is all holes, as a mosaic's outer tiles are.
            return SurveyCorrection(np.zeros((3, 4)), light=Light(fall_off_of(FLAT)), survey="none")
        return self.correction_at(row)

    def correction_at(self, row: int) -> SurveyCorrection:
        record, given = self.record, self.given
        number = record.batch_numbers[row]
        facts, _, water = record.batches[number]
        fall_off = self._fall_offs(number)
        if given and given.origin.get("method") == CHART:  # its colours are measurements
            light = Light(fall_off, facts.toe)
        else:
            light = Light(fall_off - record.gains[row, :, None, None], facts.toe, facts.ground)
        if given:
            return SurveyCorrection.before(given, light, facts.digest)
        return SurveyCorrection(
            record.matrices[row],
            origin=record.origin,
            water=water,
            curve=facts.curve,
            light=light,
            survey=facts.digest,
        )

    @cached_property
    def _fall_offs(self) -> Callable[[int], Floats]:
        # A saved correction was fitted under the lamp, to a chart in the middle of the frame.
        batches, from_middle = self.record.batches, bool(self.given)
        return lru_cache(8)(lambda number: fall_off_of(batches[number].flat_field, from_middle))


def plan_survey(
    listed: TaskList,
    enhancer: Enhancer,
    overwrite: bool,
    check: Callable[[], None],
    given: UniformCorrection | None = None,
) -> Survey:
    """`check` is called before each photo is read, and may stop the work by raising."""
    sources = sorted(task.source for task in listed.tasks if task.kind == "photo")
    ids = np.zeros(len(sources), np.uint64)
    for index, source in enumerate(sources):
        check()
        ids[index] = id_of(source)

    path, origin = listed.folder / STATE_FOLDER / RECORD_NAME, origin_of(enhancer)
    record = (
        SurveyRecord.read(path) if listed.keeps_manifest and path.exists() else SurveyRecord(origin)
    )
    is_replaced = record.origin != origin
    if is_replaced and not overwrite:
        raise FileError(
            f"{path} was fitted with another method or weights; "
            "choose another -o, or add --overwrite to fit it again"
        )
    record = SurveyRecord(origin) if is_replaced else record

    rows, fitted = record.rows_of(ids), list[Fitted]()
    if new := int((rows < 0).sum()):
        advance, captures = _Progress(new), captures_of(sources, check)
        fitted = SurveyFit(record, sources, ids, rows, captures, enhancer, check, advance).batches()
        record.add(fitted)
    if listed.keeps_manifest and fitted:
        if is_replaced:  # results that this run does not replace were made with it
            path.replace(path.with_stem(f"survey-{fingerprint(path)[-8:]}"))
        write_atomically(path, record.to_bytes())
    return Survey(record, sources, record.rows_of(ids), given)


class _Progress:
    """A large survey takes minutes before its first result."""

    def __init__(self, total: int) -> None:
        self._total, self._done, self._said = total, 0, time.monotonic()

    def __call__(self) -> None:
        self._done += 1
        if time.monotonic() - self._said > SECONDS_BETWEEN_LINES:
            self._said = time.monotonic()
            log.info("Fitting the survey: %d of %d photos", self._done, self._total)

"""Each photo's correction: from the output folder's record, or fitted and added to that."""

import logging
import time
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.flat_field import fall_off_of
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.survey import SurveyCorrection
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError
from uieplug.files import fingerprint, write_atomically
from uieplug.media.folders import STATE_FOLDER
from uieplug.media.photo.formats import read_photo
from uieplug.outputs.tasks import TaskList
from uieplug.pipeline import Enhancer
from uieplug.pipeline.uniform import origin_of
from uieplug.survey.fitting import FLAT, CameraFit, Photos
from uieplug.survey.order import cameras_and_sizes
from uieplug.survey.record import RECORD_NAME, Ids, SurveyBatch, SurveyRecord, id_of
from uieplug.survey.sampling import sampling

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30


@dataclass(frozen=True)
class Survey:
    record: SurveyRecord
    sources: list[str]
    """Sorted."""
    rows: NDArray[np.intp]
    given: UniformCorrection | None
    """It takes the place of the drifting matrices."""

    def correction_of(self, source: str) -> SurveyCorrection:
        """Raises FileError for a file that could not be read."""
        if (row := self.rows[bisect_left(self.sources, source)]) < 0:
            visible = read_photo(Path(source), bayer=self.record.origin.get("mosaic")).visible()
            if visible is None or visible.any():
                raise FileError("it could not be read when the survey was fitted; try again")
            # It is all holes, as a mosaic's outer tiles are.
            return SurveyCorrection(np.zeros((3, 4)), fall_off=fall_off_of(FLAT), survey="none")
        number = self.record.batch_numbers[row]
        batch, fall_off = self.record.batches[number], self._fall_offs[number]
        if self.given:
            return SurveyCorrection.before(self.given, fall_off, batch.digest)
        return SurveyCorrection(
            self.record.matrices[row],
            origin=self.record.origin,
            water=batch.water,
            fall_off=fall_off,
            survey=batch.digest,
        )

    @cached_property
    def _fall_offs(self) -> list[Floats]:
        # A saved correction was fitted under the lamp, to a chart in the middle of the frame.
        return [fall_off_of(each.flat_field, bool(self.given)) for each in self.record.batches]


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

    rows, fitted = record.rows_of(ids), list[tuple[SurveyBatch, Ids, Floats]]()
    if new := int((rows < 0).sum()):
        advance, (cameras, sizes) = _Progress(new), cameras_and_sizes(sources, check)
        with sampling(enhancer, new, check) as sampler:
            photos = Photos(sources, ids, rows, sizes)
            for camera, stretches in cameras.items():
                fitted += CameraFit(record, photos, sampler, advance).batches(camera, stretches)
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

    def __call__(self, more: int) -> None:
        self._done += more
        if time.monotonic() - self._said > SECONDS_BETWEEN_LINES:
            self._said = time.monotonic()
            log.info("Fitting the survey: %d of %d photos", self._done, self._total)

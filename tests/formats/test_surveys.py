"""Survey 1, as it was first written. It must keep its meaning."""

import shutil
from pathlib import Path

import numpy as np

from tests.support import pixels_of, psnr
from uieplug.survey.plan import Survey
from uieplug.survey.record import SurveyRecord, id_of

STORED = Path(__file__).parent / "v3/survey"


def test_survey_1(tmp_path):
    record, photo = (
        SurveyRecord.read(STORED / "survey.safetensors"),
        shutil.copy(STORED / "2.png", tmp_path),
    )
    rows = record.rows_of(np.array([id_of(photo)], np.uint64))
    result = Survey(record, [photo], rows, None).correction_of(photo).apply(pixels_of(photo))
    assert psnr(result, pixels_of(STORED / "result.png")) > 50

"""Surveys as they were first written. They must keep their meaning."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.jobs.support import enhance
from tests.support import cli, delta_e, pixels_of, psnr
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


@pytest.mark.parametrize("version", ["v4/survey-1", "v4/survey-2"])
def test_a_stored_survey_goes_on_with_its_own_look(version, tmp_path, monkeypatch):
    """It was fitted to the first 8 of 12 photos."""
    monkeypatch.chdir(shutil.copytree(STORED.parents[1] / version, tmp_path / "copy"))
    stored = pixels_of("out/7.jpg")
    Path("out/7.jpg").unlink()
    assert "5 written, 7 finished before" in enhance("in", "-o", "out", "--survey")
    assert psnr(pixels_of("out/7.jpg"), stored) > 45
    assert delta_e(pixels_of("out/8.jpg")[:, :-24], stored[:, 24:]) < 3.5
    cli("review", "out")
    assert "From 8 photos" in Path("out/review.html").read_text("utf-8")


def test_another_dive_in_a_survey_1_gets_its_look_too(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED.parents[1] / "v4/survey-1", tmp_path / "copy"))
    Path("next").mkdir()
    for index in range(8):
        shutil.copy(f"in/{index}.jpg", f"next/b{index}.jpg")
    for out in ("out", "anew"):
        enhance("next", "-o", out, "--survey")
    joined, anew = (
        delta_e(pixels_of(f"{x}/b3.jpg"), pixels_of("out/3.jpg")) for x in ("out", "anew")
    )
    assert joined < 2 and anew > 5

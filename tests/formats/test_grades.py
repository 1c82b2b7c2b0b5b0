"""Grades and correction 3, as they were first written. They must keep their meaning."""

from pathlib import Path

from tests.support import cli, pixels_of, psnr
from uieplug import Grade

STORED = Path(__file__).parent / "v3/graded"


def test_grade_1_with_correction_3(tmp_path):
    assert Grade.read(STORED / "grade.json") == Grade(
        exposure=0.5, contrast=0.3, warmth=0.4, tint=-0.2, saturation=0.3, water_blue=0.8
    )
    words = "--grade", STORED / "grade.json", "--correction", STORED / "correction.json"
    cli("enhance", STORED / "dive.png", "-o", tmp_path / "result.png", *words)
    assert psnr(pixels_of(tmp_path / "result.png"), pixels_of(STORED / "result.png")) > 50


def test_grade_2(tmp_path):
    later = STORED.parents[1] / "v4/graded"
    grade = Grade(shadows=0.6, highlights=-0.5, warmth=1.8, tint=-1.3)
    assert Grade.read(later / "grade.json") == grade
    words = "--grade", later / "grade.json", "--method", "identity"
    cli("enhance", STORED / "dive.png", "-o", tmp_path / "result.png", *words)
    assert psnr(pixels_of(tmp_path / "result.png"), pixels_of(later / "result.png")) > 50


def test_grade_3():
    assert Grade.read(STORED.parents[1] / "grade-3.json") == Grade(dehaze=0.7, shadows=0.2)

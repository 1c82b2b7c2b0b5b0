"""A studio's edits, as each version stored them. The files are never made again."""

import shutil
from pathlib import Path

from uieplug import Grade
from uieplug.pipeline.edit import Edit, MethodChoice
from uieplug.studio.choices import Sharing
from uieplug.studio.journal import Journal


def test_edits_1(tmp_path):
    stored = Path(__file__).parent / "v1"
    journal = Journal(shutil.copytree(stored / "photos", tmp_path / "photos"), stored / "edited")
    grade = Grade(
        exposure=0.5, contrast=0.1, warmth=0.3, tint=-0.2, saturation=0.15, water_blue=0.6
    )
    assert journal.edit_of("cup.png") == Edit(
        MethodChoice("utr"), 0.8, grade, denoise=0.25, start=1.5, end=4
    )
    assert journal.sharing == Sharing(2048, 85, "jpg", "web", strip_metadata=True, renew=False)


def test_edits_2(tmp_path):
    stored = Path(__file__).parent
    photos = shutil.copytree(stored / "v1/photos", tmp_path / "photos")
    edit = Edit(grade=Grade(shadows=0.6, highlights=-0.5, warmth=1.8), denoise_luma=0.4)
    assert Journal(photos, stored / "v4/edited").edit_of("cup.png") == edit

"""A studio's edits, as each version stored them. The files are never made again."""

import shutil
from pathlib import Path

from uieplug import Grade
from uieplug.pipeline.edit import Edit, MethodChoice
from uieplug.studio.choices import Sharing, Steadiness
from uieplug.studio.exporting.unfinished import read_unfinished
from uieplug.studio.journal import Journal
from uieplug.studio.start.recent import read_recent


def test_edits_1(tmp_path):
    stored = Path(__file__).parent / "v1"
    journal = Journal(shutil.copytree(stored / "photos", tmp_path / "photos"), stored / "edited")
    grade = Grade(
        exposure=0.5, contrast=0.1, warmth=0.3, tint=-0.2, saturation=0.15, water_blue=0.6
    )
    assert journal.edits_of(["cup.png"])[0] == Edit(
        MethodChoice("utr"), 0.8, grade, denoise=0.25, start=1.5, end=4
    )
    assert journal.sharing == Sharing(2048, 85, "jpg", "web", strip_metadata=True, renew=False)


def test_edits_2_without_probes(tmp_path):
    stored = Path(__file__).parent
    photos = shutil.copytree(stored / "v1/photos", tmp_path / "photos")
    edit = Edit(grade=Grade(shadows=0.6, highlights=-0.5, warmth=1.8), denoise_luma=0.4)
    assert Journal(photos, stored / "v4/edited").edits_of(["cup.png"]) == [edit]


def test_edits_1_follow_a_file_of_that_name_and_size_and_can_be_changed(tmp_path):
    stored = Path(__file__).parent / "v1"
    shutil.copytree(stored / "photos", tmp_path / "trip/day 1")
    (tmp_path / "trip/cup.png").write_bytes(b"another card's")
    journal = Journal(tmp_path / "trip", shutil.copytree(stored / "edited", tmp_path / "out"))
    assert journal.edits_of(["cup.png"]) == [None]
    journal.change({"day 1/cup.png": {"tint": 1}})
    (edit,) = Journal(tmp_path / "trip", tmp_path / "out").edits_of(["day 1/cup.png"])
    assert (edit.grade.tint, edit.grade.warmth) == (1, 0.3)


def test_edits_2():
    stored = Path(__file__).parent / "v2"
    (edit,) = Journal(stored / "site", stored / "edited").edits_of(["cup.png"])
    assert edit == Edit(MethodChoice("utr"), grade=Grade(warmth=0.3))


def test_edits_3_with_a_crop_on_top_of_a_line_of_version_2():
    stored = Path(__file__).parent
    (edit,) = Journal(stored / "v2/site", stored / "studio/cropped").edits_of(["cup.png"])
    framing = {"crop": "20x10+3+4", "straighten": -1.5}
    assert edit == Edit(MethodChoice("utr"), grade=Grade(warmth=0.3), **framing)


def test_recent_folders_1():
    assert read_recent(Path(__file__).parent / "studio/recent-1.json") == {
        Path("/trips/Red Sea"): None,
        Path("/trips/Café"): Path("/shared"),
    }


def test_edits_3_with_a_folders_look():
    stored = Path(__file__).parent
    journal = Journal(stored / "v2/site", stored / "studio")
    assert journal.edits_of(["cup.png"]) == [Edit(grade=Grade(warmth=0.3))]
    assert journal.steady_folders() == {"": (Steadiness("dive", "utr"), "76edc074a0e8ce05")}
    assert journal.sharing.subfolder == "Anna's"


def test_unfinished_export_1():
    export = read_unfinished(Path(__file__).parent / "studio/export-1.json")
    assert (export.ids, export.sharing) == (["b6dfe91cf335e7ae"], Sharing(2048, subfolder="web"))

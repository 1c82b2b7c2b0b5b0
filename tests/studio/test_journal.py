import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.media.video.conftest import FFmpeg
from tests.support import WINDOWS, cli, run, save, scene
from uieplug import Grade
from uieplug.pipeline.edit import Edit, MethodChoice
from uieplug.studio.journal import Journal

ODD_NAME = "bÿ.png" if WINDOWS else "b\udcff.png"
WARM, COOL = Edit(grade=Grade(warmth=0.3)), Edit(MethodChoice("utr"), 0.5, grade=Grade(warmth=-0.3))


@pytest.fixture
def trip(tmp_path):
    return save(tmp_path / "trip/a.png").parent


def edits(trip, *names):
    return Journal(trip, trip.parent).edits_of(names)


def test_two_studios_see_each_others_edits_and_undo_none(trip, tmp_path):
    save(trip / ODD_NAME, scene(20, 20))
    one, other = Journal(trip, tmp_path), Journal(trip, tmp_path)
    one.change({"a.png": {"warmth": 0.3}, ODD_NAME: COOL.to_dict()})
    assert other.edits_of(["a.png", ODD_NAME, "c.png"]) == [WARM, COOL, None]

    def nudge(journal, control):
        for step in range(1, 21):
            journal.change({"a.png": {control: step / 20}})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(nudge, (one, other), ("tint", "contrast")))
    assert one.edits_of(["a.png"]) == [Edit(grade=Grade(warmth=0.3, tint=1, contrast=1))]


@pytest.mark.parametrize("name", ["a.png", "a.bmp"])
def test_another_card_in_the_same_place_gets_no_edit_and_the_first_keeps_its_own(trip, name):
    first = save(trip / name).read_bytes()
    Journal(trip, trip.parent).change({name: WARM.to_dict()})
    save(trip / name, scene(water="3"))
    assert edits(trip, name) == [None]
    Journal(trip, trip.parent).change({name: COOL.to_dict()})
    assert edits(trip, name) == [COOL]
    (trip / name).write_bytes(first)
    assert edits(trip, name) == [WARM]


def test_edits_follow_renamed_files_and_folders_and_copies_keep_theirs_apart(trip, tmp_path):
    save(trip / "day/b.png"), save(trip / "day/c.png"), save(trip / "day/d.png", scene(20, 20))
    changes = {"day/b.png": WARM.to_dict(), "day/c.png": COOL.to_dict()}
    Journal(trip, tmp_path).change(changes | {"day/d.png": WARM.to_dict()})
    assert edits(trip, "a.png") == [None]
    (trip / "day/d.png").rename(trip / "turtle.png")
    (trip / "day").rename(trip / "wreck")
    moved = trip.rename(tmp_path / "moved")
    assert edits(moved, "wreck/b.png", "wreck/c.png", "turtle.png") == [WARM, COOL, WARM]
    assert tmp_path.name not in Journal(moved, tmp_path).path.read_text()


@pytest.mark.parametrize("name", ["b.jpg", "b.png", "b.tif", "b.mp4"])
def test_a_file_that_is_geotagged_keeps_its_edit(trip, program, name):
    if name == "b.mp4":
        FFmpeg(program).clip(trip / name, "-g", 1, sound=False)
    else:
        save(trip / name, scene(300, 200))
    Journal(trip, trip.parent).change({name: WARM.to_dict()})
    size = (trip / name).stat().st_size
    run(program("exiftool"), "-overwrite_original", "-XMP:GPSLatitude=27.8", trip / name)
    assert (trip / name).stat().st_size != size and edits(trip, name) == [WARM]


@pytest.mark.parametrize(
    "damage", [b'{"format": 1, "fol', b"\0\0\0\xff", b"[]\n", b'{"format": 1}\n']
)
def test_a_damaged_line_costs_only_itself(trip, tmp_path, caplog, damage):
    (journal := Journal(trip, tmp_path)).change({"a.png": WARM.to_dict()})
    journal.path.write_bytes(before := journal.path.read_bytes() + damage)
    Journal(trip, tmp_path).change({save(trip / "b.png").name: COOL.to_dict()})
    assert edits(trip, "a.png", "b.png") == [WARM, COOL]
    assert "line 2" in caplog.text and journal.path.read_bytes().startswith(before)


def test_a_newer_format_is_refused(trip, tmp_path):
    (journal := Journal(trip, tmp_path)).change({"a.png": {}})
    journal.path.write_text(json.dumps({"format": 99}))
    assert "needs a newer uieplug" in cli("studio", trip, "-o", tmp_path, status=1).output

import json
import shutil

import pytest

from tests.support import cli, save, scene
from uieplug import Grade
from uieplug.pipeline.edit import Edit, MethodChoice
from uieplug.studio.journal import Journal

WARM, COOL = Edit(grade=Grade(warmth=0.3)), Edit(MethodChoice("utr"), 0.5, grade=Grade(warmth=-0.3))


@pytest.fixture
def trip(tmp_path):
    return save(tmp_path / "trip/a.png").parent


def test_the_last_edit_counts_and_two_studios_lose_nothing(trip, tmp_path):
    one, other = Journal(trip, tmp_path), Journal(trip, tmp_path)
    one.save({"a.png": WARM, "b\udcff.png": WARM})
    other.save({"c.png": COOL})
    one.save({"a.png": COOL})
    edits = map(Journal(trip, tmp_path).edit_of, ("a.png", "b\udcff.png", "c.png", "d.png"))
    assert list(edits) == [COOL, WARM, COOL, None]


def test_edits_follow_a_moved_trip_and_a_retagged_file_but_not_another_trip(trip, tmp_path):
    Journal(trip, tmp_path).save({"a.png": WARM})
    moved = shutil.copytree(trip, tmp_path / "moved")
    other = save(tmp_path / "other/a.png", scene(50, 50)).parent
    assert Journal(moved, tmp_path).edit_of("a.png") == WARM
    assert Journal(other, tmp_path).edit_of("a.png") is None
    Journal(other, tmp_path).save({"a.png": COOL})
    Journal(moved, tmp_path).save({"a.png": Edit()})
    save(trip / "a.png", dpi=(300, 300))
    edits = (Journal(folder, tmp_path).edit_of("a.png") for folder in (trip, moved, other))
    assert list(edits) == [WARM, Edit(), COOL]
    assert tmp_path.name not in Journal(trip, tmp_path).path.read_text()


@pytest.mark.parametrize(
    "damage", [b'{"format": 1, "fol', b"\0\0\0\xff", b"[]\n", b'{"format": 1}\n']
)
def test_a_damaged_line_costs_only_itself(trip, tmp_path, caplog, damage):
    (journal := Journal(trip, tmp_path)).save({"a.png": WARM})
    journal.path.write_bytes(before := journal.path.read_bytes() + damage)
    Journal(trip, tmp_path).save({"b.png": COOL})
    assert list(map(Journal(trip, tmp_path).edit_of, ("a.png", "b.png"))) == [WARM, COOL]
    assert "line 2" in caplog.text and journal.path.read_bytes().startswith(before)


def test_a_newer_format_is_refused(trip, tmp_path):
    (journal := Journal(trip, tmp_path)).save({"a.png": WARM})
    journal.path.write_text(json.dumps({"format": 99}))
    assert "needs a newer uieplug" in cli("studio", trip, "-o", tmp_path, status=1).output

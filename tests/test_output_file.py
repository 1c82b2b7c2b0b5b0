"""Every command replaces only its own earlier files, and takes - for standard output."""

import csv
import io
import json
import os
from pathlib import Path

import av
import pytest

from tests.jobs.support import enhance
from tests.support import ROOT, cli, save, scene
from uieplug.errors import FileError
from uieplug.media.live.addresses import Address
from uieplug.media.live.sink import LiveSink
from uieplug.media.video.frames import FrameFormat
from uieplug.output_file import OutputFile

pytestmark = pytest.mark.usefixtures("here")

SCORES = "evaluate", "--from", ROOT / "tests/formats/scores-2.json"
TABLES = "--json", "--csv", "--markdown", "--latex"
PROFILE = "profile", "--method", "identity", "--size", 32, "--runs", 1, "--json"


@pytest.mark.parametrize("flag", TABLES)
def test_evaluate_replaces_its_own_kind_of_file_and_no_other(flag):
    for other in TABLES:
        cli(*SCORES, other, "file", "--overwrite")
        before = Path("file").read_bytes()
        cli(*SCORES, flag, "file", "--no-intervals", status=0 if other == flag else 2)
        assert other == flag or Path("file").read_bytes() == before
    Path("file").write_text('{"depth": 12, "uieplug": "is what made the others"}\n')
    assert "left alone" in cli(*SCORES, flag, "file", status=2).output


@pytest.mark.parametrize(
    ("flag", "old", "new"),
    [
        ("--csv", "seed\n", "seed,my notes\n"),
        ("--markdown", "\n\n", "\n\nWhat we make of it.\n\n"),
        ("--latex", "\\end{tabular}", "\\end{tabular}\\caption{Ours}"),
    ],
)
def test_a_table_that_has_been_added_to_is_the_users(flag, old, new):
    cli(*SCORES, flag, "file")
    Path("file").write_text(Path("file").read_text().replace(old, new))
    cli(*SCORES, flag, "file", status=2)


def test_a_report_and_a_profile_replace_only_their_like():
    save(Path("in/a.png"))
    report = "evaluate", "in", "--method", "identity", "--metric", "uciqe", "--report"
    for words, status in ((report, 2), (PROFILE, 1)):
        Path("file").write_text("[]<html><title>My dive log</title>")
        assert "left alone" in cli(*words, "file", status=status).output
        cli(*words, "file", "--overwrite")
        cli(*words, "file")


def test_a_dash_is_standard_output_and_nothing_else_goes_there():
    enhance(save(Path("in/a.png")))
    assert json.loads(cli(*SCORES, "--json", "-").stdout)["metrics"] == ["psnr", "niqe"]
    assert json.loads(cli(*PROFILE, "-").stdout)[0]["method"] == "identity"
    rows = csv.DictReader(io.StringIO(cli("review", "enhanced", "--csv", "-").stdout))
    assert [row["result"] for row in rows] == ["a.png"]
    assert cli("review", "enhanced", "--report", "-").stdout.startswith("<!doctype html>")
    cli(*SCORES, "--json", "-", "--csv", "-", status=2)
    for words in (("synth", "in", "-o"), ("studio", "in", "-o"), ("calibrate", "in/a.png", "-o")):
        cli(*words, "-", status=2)
    assert sorted(os.listdir()) == ["enhanced", "in"]  # noqa: PTH208


def test_a_file_that_appears_during_the_work_is_kept_and_so_is_the_work():
    file = OutputFile(Path("scores.csv"), earlier=("an earlier table", b"method,"))
    file.check()
    Path("scores.csv").write_text("typed meanwhile")
    with pytest.raises(FileError, match=r"is in scores-2\.csv"):
        file.write(b"method,image")
    assert Path("scores.csv").read_text() == "typed meanwhile"
    assert Path("scores-2.csv").read_text() == "method,image"


@pytest.mark.parametrize("overwrite", [False, True])
def test_live_records_beside_a_file_that_appeared_while_it_waited(overwrite, caplog):
    sink = LiveSink(Address.parse("dive.ts"), 30, 1, overwrite)
    Path("dive.ts").write_bytes(b"the first dive")
    frame = av.VideoFrame.from_ndarray(scene(), "rgb24").reformat(format="yuv420p")
    assert sink.send(frame, FrameFormat.of(frame), 0) and sink.close()
    with av.open("dive.ts" if overwrite else "dive-2.ts") as recording:
        assert len(list(recording.decode(video=0))) == 1
    if not overwrite:
        assert Path("dive.ts").read_bytes() == b"the first dive" and "dive-2.ts" in caplog.text


def test_a_photo_a_grade_and_a_correction_go_to_standard_output():
    words = "enhance", save(Path("a.png")), "--method", "balance"
    Path("a.pgw").touch()
    cli(*words, "-o", "b.jpg")
    assert cli(*words, "-o", "-", "--format", "jpg").stdout_bytes == Path("b.jpg").read_bytes()
    assert json.loads(cli(*words, "--tint", 1, "--save-grade", "-").stdout)["tint"] == 1
    saved = cli(*words, "-o", "c.png", "--consistent", "--save-correction", "-").stdout
    assert "matrix" in json.loads(saved)
    for more in (("--compare",), ("b.jpg",), ("--save-grade", "-")):
        cli(*words, "-o", "-", *more, status=2)
    assert not Path("-").exists()

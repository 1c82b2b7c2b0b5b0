import os
import sqlite3
import wave

import pytest

from tests.jobs.support import enhance, save_clip
from tests.support import WINDOWS, files_in, save


def test_earlier_results_are_inputs_only_when_named(here):
    save(here / "a.png")
    enhance(".")
    assert "earlier results: enhanced" in enhance(".", "-o", "deep/gentler", "--strength", 0.5)
    enhance(".")
    enhance("a.png", "enhanced")  # what `*` would give
    assert files_in(here / "enhanced") == files_in(here / "deep/gentler") == ["a.png"]
    assert "1 written" in enhance("enhanced", "-o", "twice")


def test_originals_among_results_are_named(here):
    save(here / "trip/a.png"), save(here / "trip/day 2/original.png")
    for out in ("trip/day 2", "elsewhere"):
        said = enhance("trip", "-o", out)
        assert "original.png" in said and "a.png" not in said and "1 written" in said


def test_pictures_and_footage_are_named_whatever_their_suffix(here):
    dive = save(here / "dive/a.png").parent
    for name in ("JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "PPM", "JPEG2000", "QOI"):
        save(dive / f"{name}.bin", format=name)
    save(dive / "no suffix", format="JPEG")
    for container, codec in {
        **dict.fromkeys(("h264", "mp4", "mov", "matroska", "mpegts", "flv", "avi"), "libx264"),
        **dict.fromkeys(("vob", "mpeg2video", "asf", "m4v"), "mpeg2video"),
        "hevc": "libx265",
        "yuv4mpegpipe": "rawvideo",
    }.items():
        save_clip(dive / f"{container}.001", container, "mpeg4" if container == "m4v" else codec)
    (dive / "frames.yuv").write_bytes(bytes(100))
    names = set(files_in(dive)) - {"a.png"}
    said = enhance("dive", status=1)
    assert [name for name in names if f"{name}: " not in said] == []
    assert f"1 written, {len(names)} failed" in said


def test_other_files_are_passed_over_without_a_word(here):
    dive = save(here / "dive/a.png").parent
    for name, text in {
        "go.mod": "module x",
        "cars.csv": "BMW,1\n" * 99,
        "G.txt": "G" * 999,
    }.items():
        (dive / name).write_text(text)
    (dive / "empty").touch(), (dive / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    sqlite3.connect(dive / "log.db").execute("create table dives (depth)").connection.close()
    with wave.open(str(dive / "hydrophone.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
    save(dive / "a.png.ovr", format="TIFF")
    if not WINDOWS:
        os.mkfifo(dive / "pipe")
    assert enhance("dive") == "enhanced: 1 written\n"


@pytest.mark.parametrize("name", [".b.png", ".day 2/b.png", "GOPR1.THM"])
def test_what_is_passed_over_on_purpose_is_named(here, name):
    save(here / "dive/a.png"), save(here / "dive" / name, format="PNG")
    said = enhance("dive")
    assert name.partition("/")[0] in said and "1 written" in said


@pytest.mark.posix("symbolic links")
def test_links_that_lead_nowhere_are_named(here):
    dive = save(here / "dive/a.png").parent
    (dive / "card").symlink_to(here / "unplugged")
    (dive / "loop").symlink_to("loop")
    assert "unreadable: dive/card, dive/loop" in enhance("dive")
    for out in ("dive/loop", "dive/loop/a.png", "dive/card"):
        assert "cannot write to dive/" in enhance("dive/a.png", "-o", out, status=1)

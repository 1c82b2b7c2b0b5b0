"""What becomes of the other files that a folder holds for an input."""

import os
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.jobs.support import enhance, save_clip
from tests.support import files_in, save, scene

pytestmark = pytest.mark.usefixtures("here")

OUT, WORLD = Path("enhanced"), "1\n0\n0\n-1\n100.5\n199.5\n"
QUICKLY = "--method", "identity", "--encoder-speed", "ultrafast"


def placed(path):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (27.0, 48.0, 0.0)})
    return save(Path(path), exif=exif.tobytes())


def cut_off(path):
    """Returns the whole."""
    whole = save_clip(Path(path), codec="mjpeg", pixels="yuvj420p", frames=30).read_bytes()
    Path(path).write_bytes(whole[: len(whole) // 2])
    return whole


def test_a_comparison_goes_with_the_result_that_it_showed_unless_it_was_edited():
    save(Path("in/a.png")), save(Path("in/b.png"))
    enhance("in", "--compare")
    assert "utdated" not in enhance("in")
    Path("enhanced/b.png.compare.jpg").write_text("with my notes")
    said = enhance("in", "--warmth", 1, "--overwrite")
    assert f"Removed as outdated: {OUT / 'a.png.compare.jpg'}\n" in said
    assert f"left in place: {OUT / 'b.png.compare.jpg'}\n" in said
    assert files_in(OUT) == ["a.png", "b.png", "b.png.compare.jpg"]


def test_a_single_photos_earlier_comparison_is_named():
    words = save(Path("a.png")), "-o", "b.png"
    enhance(*words, "--compare")
    assert "utdated" not in enhance(*words)
    assert "left in place: b.png.compare.jpg" in enhance(*words, "--tint", 1, "--overwrite")


def test_a_sample_in_another_format_gives_way_to_the_whole_clip():
    save_clip(Path("in/a.mp4"))
    Path("in/a.mp4.xmp").write_text("<x/>")
    enhance("in", *QUICKLY, "--sample", 1, "--compare")
    enhance("in", *QUICKLY, "--format", "mkv")
    assert files_in(OUT) == ["a.mkv", "a.mkv.xmp"]


def test_a_result_in_another_format_stays_and_is_named_if_its_settings_differ():
    save(Path("in/a.png")), save(Path("in/b.png"))
    enhance("in")
    assert enhance("in", "--format", "tif") == "enhanced: 2 written\n"
    said = enhance("in/a.png", "--format", "jpg", "--warmth", 1, "--overwrite")
    assert f"left in place: {OUT / 'a.png'}, {OUT / 'a.tif'}\n" in said
    assert len(files_in(OUT)) == 5


@pytest.mark.parametrize("is_same_clip", [True, False])
def test_an_incomplete_clip_goes_only_when_that_very_recording_is_whole(is_same_clip):
    whole = cut_off("in/a.mkv")
    enhance("in", *QUICKLY, status=1)
    Path("in/a.mkv").write_bytes(whole) if is_same_clip else save_clip(Path("in/a.mkv"))
    assert "a.incomplete.mkv" in enhance("in", *QUICKLY)
    assert files_in(OUT) == ["a.incomplete.mkv", "a.mkv"][is_same_clip:]


def test_an_edited_side_file_is_named_once_it_no_longer_holds():
    save(Path("in/a.png"))
    Path("in/a.pgw").write_text(WORLD)
    enhance("in")
    Path("enhanced/a.pgw").write_text(WORLD + "\n")
    assert "utdated" not in enhance("in")
    Path("enhanced/a.png").unlink()
    assert f"left in place: {OUT / 'a.pgw'}" in enhance("in", "--max-size", 48)
    Path("in/a.pgw").unlink()
    assert f"left in place: {OUT / 'a.pgw'}" in enhance("in", "--max-size", 48)
    assert Path("enhanced/a.pgw").read_text() == WORLD + "\n"


@pytest.mark.parametrize("out", ["out", "b.tif"])
def test_a_side_file_makes_a_result_stale_only_if_it_changes_the_colours(out):
    def notes(value, more=""):
        text = f"<PAMRasterBand><NoDataValue>{value}</NoDataValue>{more}</PAMRasterBand>"
        Path("a.tif.aux.xml").write_text(f"<PAMDataset>{text}</PAMDataset>")
        Path(out, "a.tif.aux.xml").unlink(missing_ok=True) if out == "out" else None
        Path("b.tif.aux.xml").unlink(missing_ok=True)

    words = save(Path("a.tif")), "-o", out
    enhance(*words)
    notes(0)
    assert "no_data was not set" in enhance(*words, status=1)
    enhance(*words, "--overwrite")
    notes("0.0E+00", "<Description>red</Description>")
    assert "1 finished before" in enhance(*words)
    for mask in (np.tri(64, 96, dtype="u1"), 1 - np.tri(64, 96, dtype="u1")):
        tifffile.imwrite("a.tif.msk", 255 * mask)
        assert "(mask was " in enhance(*words, status=1)
        assert "1 written" in enhance(*words, "--overwrite")


def test_stripping_names_every_file_that_may_still_give_a_place_away():
    placed("in/a.jpg"), placed("other/b.jpg"), cut_off("in/c.mkv")
    Path("in/a.gpx").write_text("<gpx/>")
    enhance("in", "other/b.jpg", "-o", "out", *QUICKLY, status=1)
    enhance("other", "-o", "out/day 2")
    Path("in/c.mkv").unlink()
    Path("out/in/a.gpx").write_text("<gpx>edited</gpx>")
    placed("out/mine.jpg"), save(Path("out/plain.jpg")), Path("out/notes.txt").touch()
    words = "in", "in/a.jpg", "-o", "out", "--strip-metadata", "--format", "png", "--overwrite"
    said = enhance(*words, status=1)
    named = {line.partition(" may give")[0] for line in said.splitlines() if " may give" in line}
    assert {Path(name).relative_to("out").as_posix() for name in named} == {
        *("in/a.jpg", "in/a.gpx", "in/c.incomplete.mkv", "b.jpg", "mine.jpg"),
        *("day 2/b.jpg", "day 2/.uieplug/manifest.jsonl"),
    }
    assert "notes.txt" in said and "7 not stripped" in said
    for name in named:
        Path(name).unlink()
    assert "may give" not in enhance(*words)
    placed("out/a.png")  # a photo library has put the place back
    assert "a.png may give" in enhance("other", "-o", "out", "--strip-metadata", status=1)


@pytest.mark.parametrize("name", ["a.bmp", "mine.jpg", "mine.png"])
def test_what_is_appended_to_a_clean_photo_is_named(name):
    words = save(Path("in/a.bmp")), "--strip-metadata"
    save(OUT / "mine.jpg"), save(OUT / "mine.png")
    enhance(*words)
    (OUT / name).write_bytes((OUT / name).read_bytes() + b"27.8N 33.9E")
    assert f"{name} may give a place away" in enhance(*words, status=1)


def test_a_clean_folder_has_nothing_to_name():
    placed("in/a.jpg"), save_clip(Path("in/b.mp4"))
    for out in ("out/small", "out", "out"):
        assert "away" not in enhance("in", "-o", out, "--strip-metadata", "--compare")


def test_a_single_stripped_result_names_the_side_file_beside_it():
    Path("b.xmp").write_text("<exif:GPSLatitude/>")
    placed("unrelated.jpg")
    said = enhance(placed("in/a.jpg"), "-o", "b.jpg", "--strip-metadata", status=1)
    assert "b.xmp may give" in said and "unrelated" not in said


def test_resuming_with_other_settings_makes_nothing():
    for name in "abc":
        save(Path(f"in/{name}.png"))
    enhance("in", "--sample", 1, "--warmth", 0.5)
    said = enhance("in", status=1)
    assert "would mix two settings" in said and "1 failed, 2 not begun" in said
    assert files_in(OUT) == ["b.png"]
    assert "mix" not in enhance("in", "--overwrite")


def test_a_run_that_mixes_settings_on_purpose_is_told_first_and_goes_on(monkeypatch):
    save(Path("in/a.png")), save(Path("in/b.png"))
    enhance("in/a.png", "--warmth", 0.5)
    lines = []
    monkeypatch.setattr("uieplug.cli.enhance.say", lambda line: lines.append((line, files_in(OUT))))
    enhance("in/b.png")
    assert "mixes two settings" in lines[0][0] and "warmth was 0.5" in lines[0][0]
    assert lines[0][1] == ["a.png"]
    save(Path("in/c.png"))
    enhance("in", status=1)
    assert files_in(OUT) == ["a.png", "b.png", "c.png"]


def test_clips_with_their_own_trims_are_not_two_settings():
    save_clip(Path("a.mp4")), save_clip(Path("b.mp4")), save(Path("c.png"))
    enhance("a.mp4", *QUICKLY, "--start", 0.04)
    assert "mix" not in enhance("b.mp4", "c.png", *QUICKLY)


def test_a_result_gets_its_inputs_time_only_if_no_date_is_inside_and_nothing_is_stripped():
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2020:05:06 07:08:09"
    save(Path("in/dated.jpg"), exif=exif), save(Path("in/plain.jpg"))
    save_clip(Path("in/camcorder.mpg"), codec="mpeg2video")
    with av.open("in/phone.mp4", "w") as file:
        file.metadata["creation_time"] = "2020-05-06T07:08:09Z"
        stream = file.add_stream("libx264", 25, width=96, height=64)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(scene(), "rgb24")) + stream.encode())
    for path in Path("in").iterdir():
        os.utime(path, (10**9, 10**9))

    def dated(*words):
        enhance("in", *QUICKLY, "--compare", "--overwrite", *words)
        return [name for name in files_in(OUT) if (OUT / name).stat().st_mtime == 10**9]

    assert dated() == ["camcorder.mp4", "plain.jpg"]
    assert dated("--strip-metadata") == []


def test_results_that_share_their_inputs_time_are_still_told_apart(monkeypatch):
    os.utime(save(Path("in/a.bmp")), (10**9, 10**9))
    enhance("in", "-o", "warm", "--warmth", 1)
    enhance("in", "--tint", 1)
    enhance("in", "--overwrite")
    assert "tint was not set" in enhance("in", "--tint", 1, status=1)
    monkeypatch.setattr("uieplug.outputs.manifest.NANOSECONDS_TO_RENAME", 1)  # as a second later
    shutil.copy2("warm/a.bmp", "enhanced/a.bmp")
    assert "has been changed" in enhance("in", status=1)


def test_a_dated_result_is_known_again_without_being_read(monkeypatch):
    os.utime(save(Path("in/a.bmp")), (10**9, 10**9))
    monkeypatch.setattr("uieplug.outputs.manifest.NANOSECONDS_TO_RENAME", 60 * 10**9)
    enhance("in")
    monkeypatch.delattr("uieplug.outputs.manifest.Stamp.of")
    assert "1 finished before" in enhance("in")

"""Each clip says how it was made."""

import hashlib
import json
import zlib
from pathlib import Path

import pytest

from tests.jobs.support import enhance, save_clip
from tests.support import run
from uieplug.media.video import matroska

pytestmark = pytest.mark.usefixtures("here")


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
@pytest.mark.parametrize("source", ["a.mp4", "a.mov", "a.avi"])
def test_xmp_holds_it_beside_the_cameras(program, source, suffix):
    save_clip(Path(source))
    if has_xmp := source != "a.avi":
        run(program("exiftool"), "-overwrite_original", "-XMP:Rating=4", source)
    enhance(source, "-o", result := Path(f"b{suffix}"), "--crf", 20)
    tags = json.loads(run(program("exiftool"), "-j", "-XMP:all", "-Warning", result).stdout)[0]
    assert (tags["Method"], tags["OriginalSHA256"]) == ("balance", sha256(source))
    assert json.loads(tags["Settings"])["crf"] == 20 and "Warning" not in tags
    assert tags.get("Rating") == (4 if has_xmp else None)
    assert result.read_bytes().count(b"<x:xmpmeta") == 1


def test_matroskas_tags_hold_it_under_a_true_checksum(ffmpeg):
    enhance(save_clip(Path("a.mp4")), "-o", "b.mkv")
    tags = ffmpeg.probe("b.mkv")["format"]["tags"]
    assert (tags["UIEPLUG_METHOD"], tags["UIEPLUG_ORIGINALSHA256"]) == ("balance", sha256("a.mp4"))
    segment = dict(matroska.split(Path("b.mkv").read_bytes()))[matroska.SEGMENT]
    body = dict(matroska.split(segment))[matroska.TAGS]
    assert body[:6] == b"\xbf\x84" + zlib.crc32(body[6:]).to_bytes(4, "little")


@pytest.mark.parametrize("first", ["b.mp4", "b.mkv"])
@pytest.mark.parametrize("second", ["c.mp4", "c.mkv"])
def test_a_second_pass_replaces_it_and_stripping_leaves_it_out(first, second):
    enhance(save_clip(Path("a.mp4")), "-o", first)
    assert "not carried over" not in enhance(first, "-o", second)
    data = Path(second).read_bytes()
    assert data.count(sha256(first).encode()) == 1 and sha256("a.mp4").encode() not in data
    enhance(first, "-o", second, "--overwrite", "--strip-metadata")
    assert b"uieplug" not in Path(second).read_bytes().lower()

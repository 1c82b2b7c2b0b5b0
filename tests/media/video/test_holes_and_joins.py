"""Damage costs only what is damaged, and is named."""

import re
from pathlib import Path

import av
import numpy as np
import pytest

from tests.media.video.footage import beeps, lags, made, numbers, record, shown
from tests.support import cli
from uieplug.media.subtitles import Gap, retimed_subtitles
from uieplug.media.video import holes

pytestmark = pytest.mark.usefixtures("here")


def wipe(name, start, end, filler=b"\0"):
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[:start] + filler * (end - start) + data[end:])
    return name


@pytest.fixture
def starts(ffmpeg):
    """A clip of 8 fragments of 10 frames, and where each begins."""
    words = "-c:a copy -g 10 -sc_threshold 0 -bf 0 -movflags frag_keyframe+empty_moov"
    data = ffmpeg("-i", record("a.mov", seconds=3.2), *words.split(), "a.mp4").read_bytes()
    return [found.start() - 4 for found in re.finditer(b"moof", data)]


def keeps_time(path):
    times, found = np.array(shown(path)).T
    lead = times - found / 25
    return np.mean(abs(lead - lead[-1]) < 0.002) > 0.8 and abs(lead[1] - lead[-1]) < 0.002


@pytest.mark.parametrize("filler", [b"\0", b"\xa7"])
@pytest.mark.parametrize("into", [-500, 0, 40, 130], ids=["samples", "box", "track", "run"])
def test_a_fragmented_mp4_goes_on_after_each_hole(filler, into, starts, monkeypatch):
    monkeypatch.setattr(holes, "BYTES_SEARCHED", 1000)
    for number in (2, 5):
        wipe("a.mp4", starts[number] + into, starts[number] + 1500, filler)
    result = made("a.mp4")
    assert {*range(15), *range(30, 45), *range(60, 80)} <= set(numbers("result.mp4"))
    assert keeps_time("result.mp4") and lags("result.mp4")[-1] == pytest.approx(0, abs=0.03)
    assert result.damage.cut_off_at is None and result.notes == ()
    ends = [end for _, end in result.damage.glitches]
    assert ends == pytest.approx([1.2, 2.4], abs=0.15)


def test_a_hole_in_the_first_fragment_or_the_last(starts):
    assert made(wipe("a.mp4", starts[0], starts[0] + 900)).damage.glitches
    assert numbers("result.mp4") == list(range(10, 80))
    assert made(wipe("a.mp4", starts[7], starts[7] + 900)).damage.cut_off_at is not None
    assert made("a.mp4", start=1.3, end=2).damage is None


def test_a_hole_and_then_a_missing_end(starts):
    Path("a.mp4").write_bytes(
        Path(wipe("a.mp4", starts[2], starts[2] + 900)).read_bytes()[: starts[6] + 50]
    )
    assert made("a.mp4").damage.cut_off_at == pytest.approx(2.4, abs=0.15)
    assert numbers("result.mp4") == [*range(20), *range(30, 60)]


@pytest.mark.parametrize(
    "codec", ["mpeg2video -q 2 -g 10", "dnxhd -profile:v dnxhr_lb -pix_fmt yuv422p -s 256x192"]
)
def test_a_hole_in_an_mxf_keeps_its_length(ffmpeg, codec):
    source = record("a.mkv", sound="pcm_s16le", seconds=3.2)
    ffmpeg("-i", source, "-c:a", "copy", "-c:v", *codec.split(), "a.mxf")
    assert made("a.mxf").damage is None
    with av.open("a.mxf") as file:
        places = [packet.pos for packet in file.demux(video=0)]
    ((start, end),) = made(wipe("a.mxf", places[30], places[40] - 600)).damage.glitches
    assert start == pytest.approx(1.2, abs=0.1) and end == pytest.approx(1.6, abs=0.45)
    assert numbers("result.mp4")[-30:] == list(range(50, 80)) and keeps_time("result.mp4")
    assert lags("result.mp4") == pytest.approx([0] * 4, abs=0.025)


@pytest.mark.parametrize(
    ("first", "second", "numbering"),
    [
        ("mp2", "aac", {}),
        ("aac", "mp2", {}),
        ("aac", "ac3", {}),
        ("ac3", "aac", {}),
        ("aac", "ac3", {"mpegts_start_pid": "500"}),
    ],
)
def test_sound_that_changes_its_codec_is_all_there(first, second, numbering):
    parts = (
        record("1.ts", sound=first, seconds=2),
        record("2.ts", sound=second, seconds=2, **numbering),
    )
    Path("a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert "now AAC" in made("a.ts").notes[0]
    assert lags("result.mp4") == pytest.approx([0] * 4, abs=0.06)


def test_sound_that_changes_its_rate(ffmpeg):
    first = record("1.ts", seconds=2)
    second = ffmpeg("-i", first, "-c:v", "copy", "-c:a", "aac", "-ar", 22050, "-ac", 1, "2.ts")
    Path("a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert "now AAC" in made("a.ts").notes[0]
    assert np.diff(beeps("result.mp4")) == pytest.approx([1] * 3, abs=0.07)


def test_a_track_that_begins_too_late_to_be_read_is_named():
    first = record("1.vob", "mpeg2video", "mp2", seconds=9, size=(32, 32))
    second = record("2.vob", "mpeg2video", "ac3", size=(32, 32))
    Path("a.vob").write_bytes(first.read_bytes() + second.read_bytes() * 2 + first.read_bytes() * 3)
    assert "a track that begins partway through" in made("a.vob").notes
    assert len(made("1.vob").notes) == 1


def test_telemetry_follows_the_frames_over_a_closed_gap():
    Path("in").mkdir()
    parts = [record("part.ts", sound=None, start=start).read_bytes() for start in (10, 110)]
    Path("in/a.ts").write_bytes(b"".join(parts))
    cue = "00:{0},200 --> 00:{0},700\n{1}\n\n".format
    Path("in/a.srt").write_text(cue("00:00", "2 m") + cue("00:50", "9 m") + cue("01:40", "30 m"))
    said = cli("enhance", "in", "-o", "out", "--method", "identity").output
    assert "its gap of 99 s at 0.9 s" in said or "its gap of 99 s at 1.0 s" in said
    assert Path("out/a.srt").read_text() == cue("00:00", "2 m") + cue("00:01", "30 m")
    cli("enhance", "in", "-o", "part", "--method", "identity", "--start", 1)
    assert Path("part/a.srt").read_text() == cue("00:00", "30 m")


def test_telemetry_that_ends_within_a_gap_may_not_have_counted_it():
    cues = b"00:00:05,000 --> 00:00:06,000\n9 m\n"
    assert retimed_subtitles("a.srt", cues, 0, 99, [Gap(2, 3600)]) is None
    assert retimed_subtitles("a.srt", cues, 0, 99, [Gap(8, 3600)]) == cues

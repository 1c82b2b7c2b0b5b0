"""Parts of clips, smaller clips, comparisons and single frames."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from tests.media.video.conftest import read_frames, write_frames
from tests.media.video.footage import beeps, enhancer, lags, made, number_of, numbers, record, shown
from tests.support import cli, psnr, scene
from uieplug.cli import options
from uieplug.errors import FileError, UsageError
from uieplug.jobs.recording import fit_to_clip
from uieplug.media.video.seeking import duration_of, frame_at
from uieplug.media.video.settings import VideoSettings
from uieplug.media.video.still import frame_as_photo
from uieplug.media.video.trimming import later_timecode

pytestmark = pytest.mark.usefixtures("here")

KINDS = {
    "a.mp4": ("libx264", "aac"),
    "a.webm": ("libvpx", "libopus"),
    "a.avi": ("mjpeg", "pcm_s16le"),
    "a.ts": ("libx264", "ac3"),
    "a.wmv": ("wmv2", "wmav2"),
    "a.m2v": ("mpeg2video", None),
}


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    return {
        name: record(folder / name, *codecs, seconds=9, size=(64, 32))
        for name, codecs in KINDS.items()
    }


@pytest.mark.parametrize(
    ("name", "result"), [*((name, "b.mp4") for name in KINDS), ("a.mp4", "b.mkv")]
)
def test_a_part_begins_at_zero_with_its_sound_in_step(long, name, result):
    assert made(long[name], result, start=7.5, end=8.3).damage is None
    times, found = zip(*shown(result), strict=True)
    assert found == tuple(range(found[0], found[0] + 20)) and found[0] in (187, 188)
    assert times == pytest.approx(np.arange(20) / 25, abs=1e-3)
    if KINDS[name][1]:
        assert lags(result) == pytest.approx(lags(long[name])[-1:], abs=0.003)
        with av.open(result) as file:
            assert file.duration / av.time_base == pytest.approx(0.8, abs=0.09)


@pytest.mark.parametrize("name", KINDS)
def test_a_frame_is_found_by_its_time(long, name):
    assert duration_of(long[name]) == pytest.approx(9, abs=0.1)
    late = 0.04 * (name == "a.wmv")  # its sound begins a frame earlier
    found = [number_of(frame_at(long[name], time + late)) for time in (0, 0.82, 7.62, 8.02, 99)]
    assert found == [0, 20, 190, 200, 224]


def test_the_start_is_kept_and_the_end_is_not(long):
    made(long["a.mp4"], start=0.28, end=0.4)
    assert numbers("result.mp4") == [7, 8, 9]
    made(long["a.mp4"], end=1.5)
    assert numbers("result.mp4") == list(range(38)) and len(beeps("result.mp4")) == 2


def test_a_sample_is_from_the_middle(long):
    made(long["a.mp4"], sample=True, start=3)
    assert numbers("result.mp4") == list(range(100, 200))
    made(long["a.mp4"], sample=True, end=0.2)
    assert numbers("result.mp4") == list(range(5))


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ({"start": 30}, "ends at 9.0 s, before the start"),
        ({"start": 1.01, "end": 1.02}, "no frame"),
    ],
)
def test_a_part_without_frames_is_refused(long, times, cause):
    with pytest.raises(FileError, match=cause):
        made(long["a.mp4"], **times)


@pytest.mark.parametrize(
    "wrong", [{"start": -1}, {"end": 0}, {"start": 2, "end": 2}, {"end": np.nan}, {"max_size": 0}]
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(UsageError):
        VideoSettings(**wrong)


def test_chapters_and_timecode_move_with_the_start(ffmpeg, long):
    marks = (f"[CHAPTER]\nTIMEBASE=1/1\nSTART={n}\nEND={n + 2}\ntitle=c{n}\n" for n in (0, 2, 4, 6))
    Path("marks").write_text(";FFMETADATA1\n" + "".join(marks))
    ffmpeg("-i", long["a.mp4"], "-i", "marks", "-c", "copy", "-timecode", "10:00:58:00", "a.mov")
    made("a.mov", "b.mov", start=3.2, end=4.4)
    with av.open("b.mov") as file:
        assert file.streams.video[0].metadata["timecode"] == "10:01:01:05"
        found = [
            (c["metadata"]["title"], float(c["start"] * c["time_base"])) for c in file.chapters()
        ]
    assert found == [("c2", 0), ("c4", 0.8)]


@pytest.mark.parametrize(
    ("before", "frames", "after"),
    [
        ("00:00:59;29", 1, "00:01:00;02"),
        ("00:09:59;29", 1, "00:10:00;00"),
        ("23:30:00;00", 107892, "00:30:00;00"),
        ("00:00:59:29", 1, "00:01:00:00"),
    ],
)
def test_drop_frame_timecode(before, frames, after):
    rate = Fraction(30000, 1001)
    assert later_timecode(before, frames / rate, rate) == after


@pytest.mark.parametrize(
    ("size", "most", "result"),
    [((1280, 720), 161, (160, 90)), ((96, 160), 64, (38, 64)), ((96, 64), 500, (96, 64))],
)
def test_a_smaller_clip_keeps_its_shape_and_colours(size, most, result):
    """Players read untagged footage by its size, so the first must now name its matrix."""
    write_frames("a.mp4", [np.full((size[1], size[0], 3), (200, 60, 50), np.uint8)])
    assert made("a.mp4", max_size=most).notes == ()
    with av.open("a.mp4") as before, av.open("result.mp4") as after:
        old, new = next(before.decode(video=0)), next(after.decode(video=0))
    assert (new.width, new.height) == result and (new.colorspace == 1) == (size[0] == 1280)
    for was, now in zip(old.planes, new.planes, strict=True):
        assert abs(int(np.frombuffer(now, np.uint8)[0]) - bytes(was)[0]) <= 1


def test_a_clip_for_viewing_is_plain(ffmpeg):
    odd = "-pix_fmt", "yuv444p10le", "-c:a", "pcm_s16le", "-preset", "ultrafast"
    made(ffmpeg.clip(Path("a.mov"), *odd, size=(33, 17), seconds=0.2), for_viewing=True, crf=0)
    with av.open("result.mp4") as file:
        video, sound = (stream.codec_context for stream in file.streams)
        assert (video.name, video.pix_fmt, video.profile) == ("h264", "yuv420p", "High")
        assert (video.width, video.height, sound.name) == (32, 16, "aac")


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_comparison_has_the_original_on_the_left_as_it_is_shown(turn):
    with av.open("a.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, width=96, height=64)
        stream.set_display_rotation(turn)
        file.metadata["location"] = "+47.5000-122.3000/"
        for _ in range(3):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(scene(), "rgb24")))
        file.mux(stream.encode(None))
    made("a.mp4", method="balance", crf=1)
    made("a.mp4", "both.mp4", crf=1, job={"compared_with": Path("result.mp4")})
    before, after, both = (
        np.rot90(read_frames(name), frame_at(Path(name), 0).rotation // 90, (1, 2))
        for name in ("a.mp4", "result.mp4", "both.mp4")
    )
    assert psnr(before, after) < 30 < 40 < psnr(both, np.concatenate([before, after], 2))
    assert b"loci" not in Path("both.mp4").read_bytes()


def test_one_correction_is_fitted_to_the_part_that_is_kept():
    write_frames("a.mp4", [scene(water="II")] * 2 + [scene(water="3")] * 2)
    write_frames("b.mp4", [scene(water="3")] * 2)
    whole, part, alone = (
        fit_to_clip(Path(name), enhancer("balance"), VideoSettings(start=start))
        for name, start in (("a.mp4", 0), ("a.mp4", 0.08), ("b.mp4", 0))
    )
    assert (
        abs(part.matrix - alone.matrix).max() < 1e-4 < 0.02 < abs(whole.matrix - alone.matrix).max()
    )
    made("a.mp4", method="balance", job={"consistent": True})
    made("a.mp4", "given.mp4", method="balance", job={"uniform": whole})
    assert Path("given.mp4").read_bytes() == Path("result.mp4").read_bytes()


def test_a_time_may_be_written_as_a_player_shows_it():
    assert [options.seconds(text) for text in ("95", "1:35", "1:01:35.5")] == [95, 95, 3695.5]
    assert "such as 1:35" in cli("enhance", "a.mp4", "--end", "1:5", status=2).output


@pytest.mark.parametrize(
    ("name", "options"), [("a.mkv", ()), ("a.mp4", ("-movflags", "faststart"))]
)
def test_a_still_tells_the_length_that_is_there(ffmpeg, name, options):
    clip = ffmpeg.clip(Path(name), "-g", 5, *options, seconds=6)
    assert frame_as_photo(clip, None)[1] == pytest.approx(6, abs=0.1)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    assert frame_as_photo(clip, None)[1] == pytest.approx(3, abs=0.6)

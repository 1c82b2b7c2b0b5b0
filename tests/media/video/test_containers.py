"""Footage in the containers of camcorders, vehicles, browsers and old phones."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from tests.media.video.footage import lags, made, numbers, record, shown
from tests.support import scene
from uieplug.media.video import avchd
from uieplug.outputs.tasks import list_tasks

pytestmark = pytest.mark.usefixtures("here")

KINDS = {  # the video's codec, the sound's, and the muxer
    "a.webm": ("libvpx", "libopus", None),
    "a.ts": ("libx264", "aac", None),
    "a.MTS": ("libx264", "ac3", "mpegts"),
    "a.m2ts": ("libx265", "pcm_bluray", None),
    "a.mpg": ("mpeg2video", "mp2", None),
    "a.MOD": ("mpeg2video", "ac3", "vob"),
    "a.3gp": ("h263", "aac", None),
    "a.wmv": ("wmv2", "wmav2", None),
    "a.flv": ("libx264", "aac", None),
    "a.mxf": ("mpeg2video", "pcm_s16le", None),
    "a.insv": ("libx264", "aac", "mp4"),
    "a.h264": ("libx264", None, None),
    "a.265": ("libx265", None, "hevc"),
    "a.m2v": ("mpeg2video", None, None),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_becomes_mp4_with_its_frames_and_sound_in_step(name):
    codec, sound, format = KINDS[name]
    source = record(f"in/{name}", codec, sound, format=format, seconds=1.2)
    assert [task.name for task in list_tasks([Path("in")], Path("out"), None, False).tasks] == [
        "a.mp4"
    ]
    assert made(source, codec="h264").damage is None
    times, found = zip(*shown("result.mp4"), strict=True)
    assert found == tuple(range(30))
    assert times[0] < 0.1 and np.diff(times) == pytest.approx(0.04, abs=1e-3)
    if sound:
        assert lags("result.mp4")[-1] == pytest.approx(lags(source)[-1], abs=0.003)


def test_source_code_with_a_camcorders_suffix_is_passed_over():
    record("in/a.mod", "mpeg2video", None, format="vob", seconds=0.1)
    Path("in/b.ts").write_text("export const depth = 30;"), Path("in/lost.mts").touch()
    listed = list_tasks([Path("in")], Path("out"), None, False)
    assert [task.name for task in listed.tasks] == ["a.mp4", "lost.mp4"] and not listed.problems


def test_a_bare_stream_keeps_the_rate_that_it_states():
    with av.open("a.h264", "w") as file:
        stream = file.add_stream("libx264", Fraction(30000, 1001), width=96, height=64)
        for _ in range(8):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(scene(), "rgb24")))
        file.mux(stream.encode(None))
    made("a.h264")
    assert shown("result.mp4")[-1][0] == pytest.approx(7 * 1001 / 30000, abs=1e-4)


@pytest.mark.parametrize("starts", [(10, 10), (500, 3), (3, 4000), (95443, 0)])
def test_joined_recordings_run_on_with_their_sound(starts):
    """The last one's clock overflows within its first part."""
    parts = [record("part.ts", seconds=2, start=start).read_bytes() for start in starts]
    Path("a.ts").write_bytes(b"".join(parts))
    assert not getattr(made("a.ts").damage, "cut_off_at", None)
    times, found = zip(*shown("result.mp4"), strict=True)
    assert found == 2 * tuple(range(50)) and np.diff(times) == pytest.approx(0.04, abs=1e-3)
    assert lags("result.mp4") == pytest.approx([0] * 4, abs=0.025)


@pytest.mark.parametrize("new_program", [False, True])
def test_a_sender_that_numbers_its_streams_anew_is_followed_or_named(new_program):
    numbering = {"mpegts_start_pid": "500"} | ({"mpegts_service_id": "7"} if new_program else {})
    first = record("a.ts", size=(64, 32)).read_bytes()
    second = record("a.ts", size=(64, 32), seconds=1.2, start=1, **numbering).read_bytes()
    Path("a.ts").write_bytes(first + second)
    is_cut_off = bool(getattr(made("a.ts").damage, "cut_off_at", None))
    assert is_cut_off == new_program
    assert numbers("result.mp4")[25:][-29:] == ([] if new_program else list(range(1, 30)))


@pytest.mark.parametrize("sound", ["aac", "pcm_bluray"])
def test_a_dropout_keeps_its_length(sound):
    parts = [record("part.m2ts", sound=sound, start=start).read_bytes() for start in (2, 5)]
    Path("a.ts").write_bytes(b"".join(parts))
    made("a.ts")
    times = [time for time, _ in shown("result.mp4")]
    assert times[25] - times[0] == pytest.approx(3) and len(times) == 50
    assert lags("result.mp4") == pytest.approx([0, 0], abs=0.025)


def test_a_camcorders_date_and_place_are_kept():
    items = "18 44201904 19 24222400 e0 01083100 b1 53000000 b2 00080001 b3 001e0001 b4 00000001"
    items += " b5 45000000 b6 00730001 b7 000f0001 b8 00240001"
    note = avchd.MARK + b"\x0b" + bytes.fromhex(items)
    escaped = note.replace(b"\0\0\0", b"\0\0\3\0").replace(b"\0\0\1", b"\0\0\3\1")
    data = record("a.h264", sound=None, seconds=0.2).read_bytes()
    slice = data.index(b"\0\0\1\x65")
    sei = b"\0\0\1\x06\x05" + bytes([len(note)]) + escaped + b"\x80"
    Path("a.h264").write_bytes(data[:slice] + sei + data[slice:])
    assert made("a.h264").notes == ("its camera's settings",)
    with av.open("result.mp4") as file:
        assert file.metadata["creation_time"].startswith("2019-04-24T20:24:00")
        assert file.metadata["com.apple.quicktime.make"] == "Sony"
        assert file.metadata["location"] == "-08.50000+115.26000/"
    assert made("a.h264", start=0.1).notes == ("its camera's settings",)
    made("a.h264", job={"strip_metadata": True})
    assert b"115.26" not in (bare := Path("result.mp4").read_bytes()) and b"MDPM" not in bare


def interlaced(ffmpeg, name, top_first, *options):
    """Red in one field and teal in the other, as at the edge of something that moves."""
    picture = np.empty((96, 128, 3), np.uint8)
    picture[0::2], picture[1::2] = (150, 70, 60), (30, 140, 150)
    Path("a.rgb").write_bytes(picture.tobytes() * 6)
    raw = "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "128x96", "-i", "a.rgb"
    order = f"setfield={'tff' if top_first else 'bff'},scale=interl=1"
    return ffmpeg(
        *raw, "-vf", order, "-flags", "+ildct+ilme", "-top", int(top_first), *options, name
    )


def lines_of(ffmpeg, path):
    to_rgb = "-vf", "scale=interl=1", "-pix_fmt", "rgb24", "-f", "rawvideo", "-frames:v", 1
    picture = np.fromfile(ffmpeg("-i", path, *to_rgb, "b.rgb"), np.uint8).reshape(96, 128, 3)
    return picture[40:44, 64].astype(int)


@pytest.mark.parametrize(
    ("name", "top_first", "options"),
    [
        ("a.mts", True, ("-c:v", "libx264", "-pix_fmt", "yuv420p")),
        ("a.mpg", False, ("-c:v", "mpeg2video", "-pix_fmt", "yuv422p", "-q:v", 2)),
    ],
)
def test_fields_stay_apart_and_in_order(ffmpeg, name, top_first, options):
    source = interlaced(ffmpeg, name, top_first, *options)
    assert made(source).notes == ()
    facts = "-show_entries", "frame=interlaced_frame,top_field_first", "-of", "csv=p=0"
    flags = ffmpeg.ask(*facts, "result.mp4").split()
    assert [line[:3] for line in flags] == [f"1,{int(top_first)}"] * 6
    with av.open("result.mp4") as file:  # this comes from what the first frame says to a player
        assert file.streams.video[0].codec_context.field_order == (2 if top_first else 3)
    assert abs(lines_of(ffmpeg, "result.mp4") - lines_of(ffmpeg, source)).max() <= 4
    if top_first:
        made(source, method="balance")
        lines = lines_of(ffmpeg, "result.mp4")
        assert abs(lines[:2] - lines[2:]).max() <= 3 < abs(lines[0] - lines[1]).max()


@pytest.mark.parametrize("settings", [{"codec": "hevc"}, {"max_size": 64}])
def test_what_cannot_stay_interlaced_shows_one_field_and_says_so(ffmpeg, settings):
    source = interlaced(ffmpeg, "a.mts", True, "-c:v", "libx264", "-pix_fmt", "yuv420p")
    assert made(source, **settings).notes == ("its interlacing (every frame is now progressive)",)
    with av.open("result.mp4") as file:
        frames = list(file.decode(video=0))
    assert [(f.time, f.interlaced_frame) for f in frames] == [(n / 25, False) for n in range(6)]
    assert len(numbers(source)) == 6

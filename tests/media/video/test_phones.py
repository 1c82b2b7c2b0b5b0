"""What a phone needs of an MP4."""

import io
import struct
from fractions import Fraction
from pathlib import Path

import av
import pytest

from tests.media.video.footage import lags, made, numbers, record
from uieplug.media import bmff
from uieplug.media.video import index_first, mp4

pytestmark = pytest.mark.usefixtures("here")


def codecs(path):
    with av.open(path) as file:
        video, sound = file.streams.video[0].codec_context, file.streams.audio[0].codec_context
        return video.name, video.pix_fmt, sound.codec.canonical_name


@pytest.mark.parametrize("result", ["b.mp4", "b.mov"])
def test_the_index_comes_first_and_finds_every_sample(result, monkeypatch):
    monkeypatch.setattr(index_first, "BYTES_MOVED", 999)  # which is less than the index
    made(record("a.mkv"), result)
    with Path(result).open("rb") as file:
        names = [span.name for span in mp4.spans(file)]
    assert names[:2] == [b"ftyp", b"moov"] and names[-1] == b"mdat"
    assert numbers(result) == list(range(25)) and lags(result) == pytest.approx([0], abs=0.025)


def test_an_offset_that_is_pushed_past_4_gb():
    boxes = [bmff.Box(b"stco", struct.pack(">4x3I", 2, 16, 2**32 - 9))]
    for name in (b"stbl", b"minf", b"mdia", b"trak"):
        boxes = [bmff.Box(name, bmff.join(boxes))]
    file = io.BytesIO(bmff.join([(b"ftyp", b""), (b"mdat", b"frame"), (b"moov", b"")]))
    index_first.write_index_first(file, boxes, [])
    table = bmff.find(bmff.split(file.getvalue()), *b"moov trak mdia minf stbl co64".split())
    first, last = struct.unpack(">8x2Q", table)
    assert file.getvalue()[first:] == b"frame" and last - first == 2**32 - 25


@pytest.mark.parametrize(("name", "sound"), [("a.ts", "mp2"), ("a.avi", "libmp3lame")])
def test_mpeg_sound_becomes_aac_except_in_matroska(name, sound):
    source = record(name, "mpeg2video" if sound == "mp2" else "mpeg4", sound)
    assert "now AAC" in made(source).notes[0] and codecs("result.mp4")[2] == "aac"
    assert lags("result.mp4") == pytest.approx([lags(source)[0]], abs=0.015)
    assert made(source, "b.mkv").notes == () and codecs("b.mkv")[2].startswith("mp")


@pytest.mark.parametrize(
    ("options", "result", "wanted"),
    [
        ("-pix_fmt yuv422p10le", "b.mp4", ("h264", "yuv420p", "aac")),
        ("-pix_fmt yuv444p -s 65x49", "b.mov", ("h264", "yuv420p", "aac")),
        ("-pix_fmt yuv422p10le -color_trc arib-std-b67", "b.mp4", ("hevc", "yuv420p10le", "aac")),
        ("-pix_fmt yuv422p10le", "b.mkv", ("hevc", "yuv420p10le", "pcm_s16le")),
    ],
)
def test_a_clip_for_sharing_even_if_it_is_small_enough_already(ffmpeg, options, result, wanted):
    words = "-c:v", "libx264", "-c:a", "pcm_s16le", *options.split()
    made(ffmpeg("-i", record("a.mkv", seconds=0.2), *words, "a.mov"), result, max_size=1920)
    assert codecs(result) == wanted


@pytest.mark.parametrize("minutes", [55, 200])
def test_a_long_clip_keeps_its_chapters(minutes):
    times = [(0, 60), (60, 60 * minutes)]
    with av.open("a.mkv", "w") as file:
        video = file.add_stream("libx264", 1, width=32, height=32)
        chapters = [
            {
                "id": at + 1,
                "start": at,
                "end": end,
                "time_base": Fraction(1),
                "metadata": {"title": "x"},
            }
            for at, end in times
        ]
        file.set_chapters(chapters)
        for minute in range(0, minutes + 1, 5):
            frame = av.VideoFrame(32, 32, "yuv420p")
            frame.pts = 60 * minute
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
    made("a.mkv", "b.mp4"), made("b.mp4", "c.mov")
    for name in ("b.mp4", "c.mov"):
        with av.open(name) as file:
            found = [
                [float(c[key] * c["time_base"]) for key in ("start", "end")]
                for c in file.chapters()
            ]
        assert found == [pytest.approx(each, abs=1.1) for each in times]

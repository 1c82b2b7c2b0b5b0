"""--encoder, with software encoders. Some of them stand in for hardware."""

import os
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from tests.media.video.conftest import read_frames
from tests.media.video.footage import packets
from tests.media.video.test_going_on import go_on, small, stop
from tests.studio.support import studio
from tests.support import cli, files_in, psnr
from uieplug.media.video import encoders
from uieplug.media.video.encoder_options import live_options_for, options_for
from uieplug.media.video.encoders import Encoding, VideoEncoder, choose_encoder, fault_of
from uieplug.media.video.frames import BT709, FULL_RANGE, FrameFormat
from uieplug.media.video.settings import SPEEDS

pytestmark = pytest.mark.usefixtures("here", "one_thread")

FORMAT = FrameFormat(320, 192, 8, BT709, FULL_RANGE, BT709, BT709, None)
ENCODING = Encoding(FORMAT, "mp4", Fraction(25), Fraction(1, 12800), 18, "veryfast")
BROKEN = "rv10"  # it takes only multiples of 16, and no MP4 holds it
REAL = [name for names in encoders.HARDWARE.values() for name in names]
TEN_BITS = "-pix_fmt", "yuv420p10le"


@pytest.fixture
def hardware(monkeypatch):
    def install(*names):
        monkeypatch.setattr(encoders, "HARDWARE", {"h264": names, "hevc": names})

    choose_encoder.cache_clear()
    yield install
    choose_encoder.cache_clear()


@pytest.fixture
def clip(ffmpeg, here):
    """In the full range of levels, as a GoPro's are."""
    return ffmpeg.clip(here / "a.mp4", "-pix_fmt", "yuvj420p", seconds=0.4)


def video_of(ffmpeg, path):
    return ffmpeg.probe(path)["streams"][0]


@pytest.mark.parametrize(
    ("name", "suffix", "codec"),
    [
        ("libx265", "mp4", "hevc"),
        ("libx264rgb", "mkv", "h264"),
        ("libsvtav1", "mp4", "av1"),
        ("libvpx-vp9", "mkv", "vp9"),
        ("prores_ks", "mov", "prores"),
        ("mjpeg", "mov", "mjpeg"),
        ("mpeg4", "mov", "mpeg4"),
    ],
)
def test_a_named_encoder_gives_the_same_frames_at_the_same_times(ffmpeg, clip, name, suffix, codec):
    cli("enhance", clip, "-o", exact := f"exact.{suffix}", "--crf", 0)
    cli("enhance", clip, "-o", result := f"b.{suffix}", "--encoder", name, "--crf", 10)
    assert video_of(ffmpeg, result)["codec_name"] == codec
    frames, expected = read_frames(result), read_frames(exact)
    assert psnr(frames, expected) > 36 and abs((frames - expected).mean()) < 0.6

    def times(path):
        listed = ffmpeg.probe(path)["packets"]
        return sorted((each["codec_type"], float(each["pts_time"])) for each in listed)

    assert times(result) == times(exact)


@pytest.mark.parametrize("name", ["libsvtav1", "libvpx-vp9", "mpeg4"])
def test_crf_reaches_it(clip, name):
    for crf in (12, 36):
        cli("enhance", clip, "-o", f"{crf}.mkv", "--encoder", name, "--crf", crf)
    sizes = [sum(p.size for p in av.open(f"{crf}.mkv").demux(video=0)) for crf in (12, 36)]
    assert sizes[0] > 1.5 * sizes[1]


def test_auto_takes_the_first_that_passes_its_trial(ffmpeg, clip, hardware):
    hardware("h264_absent", BROKEN, "mpeg4", "libvpx-vp9")
    assert "with mpeg4" in cli("enhance", clip, "-o", "b.mp4", "--encoder", "auto").output
    assert video_of(ffmpeg, "b.mp4")["codec_name"] == "mpeg4"
    cli("enhance", clip, "-o", "usual.mp4")
    assert video_of(ffmpeg, "usual.mp4")["codec_name"] == "h264"
    assert "mpeg4, libvpx-vp9" in cli("doctor").output


@pytest.mark.parametrize(("options", "software"), [((), "libx264"), (TEN_BITS, "libx265")])
def test_auto_falls_back_to_the_default(ffmpeg, hardware, options, software):
    hardware(BROKEN, *["mpeg4"] * bool(options))  # which has only 8 bits
    clip = ffmpeg.clip(Path("a.mp4"), *options, seconds=0.4)
    assert software in cli("enhance", clip, "-o", "auto.mp4", "--encoder", "auto").output
    cli("enhance", clip, "-o", "usual.mp4")
    auto, usual = (video_of(ffmpeg, name) for name in ("auto.mp4", "usual.mp4"))
    assert all(auto[key] == usual[key] for key in ("codec_name", "pix_fmt", "extradata_hash"))
    assert psnr(read_frames("auto.mp4"), read_frames("usual.mp4")) > 36  # x264 varies a little


@pytest.mark.parametrize(
    "encoding",
    [
        replace(ENCODING, crf=0),
        replace(ENCODING, format=replace(FORMAT, is_interlaced=True)),
        replace(ENCODING, format=replace(FORMAT, width=321)),
    ],
)
def test_auto_leaves_to_software_what_hardware_would_lose(hardware, encoding):
    hardware("libvpx-vp9")
    assert choose_encoder("auto", "h264", ENCODING).name == "libvpx-vp9"
    assert choose_encoder("auto", "h264", encoding).name == "libx264"


def test_a_trial_notices_a_wrong_picture(monkeypatch):
    prores = VideoEncoder("prores_ks", replace(ENCODING, container="mov"))
    assert fault_of(prores) is None
    monkeypatch.setattr(encoders, "STATE_THEIR_RANGE", ["prores"])
    assert fault_of(replace(prores)) == "it spoils the picture"


@pytest.mark.parametrize(("bits", "name"), [(8, "nv12"), (10, "p010le")])
def test_frames_are_interleaved_for_hardware_without_loss(bits, name):
    format = replace(FORMAT, bits=bits)
    frame, draws = format.new_frame(), np.random.default_rng(0)
    for plane in (planes := format.planes(frame)):
        plane[:] = draws.integers(0, 2**bits, plane.shape)
    packed = format.repacked(frame, name, is_full=True)
    luma, chroma = (np.frombuffer(p, planes[0].dtype) >> (-bits % 8) for p in packed.planes)
    assert np.array_equal(luma.reshape(192, -1)[:, :320], planes[0])
    assert np.array_equal(chroma.reshape(96, -1, 2)[:, :160], np.dstack(planes[1:]))


@pytest.mark.parametrize("name", REAL)
def test_ffmpeg_knows_the_options_for_hardware(name):
    if name not in av.codecs_available:
        pytest.skip(f"this build of FFmpeg has no {name}")
    supported = av.CodecContext.create(name, "w").supported_options
    known = {option.name: option for option in (*supported.generic, *supported.private)}
    for speed in SPEEDS:
        for key, value in (options_for(name, 18, speed, 1e6, 8) | live_options_for(name)).items():
            named = {choice.name for choice in known[key].choices}
            assert isinstance(value, int) or value.lstrip("+") in named


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["x264"], 2, "did you mean 'libx264'"),
        (["aac"], 2, "unknown encoder"),
        (["libdav1d"], 2, "unknown encoder"),
        (["libx264", "--codec", "hevc"], 2, "cannot go with --codec"),
        (["prores_ks"], 1, "prores_ks cannot write 160×96 in 8 bits as mp4"),
    ],
)
def test_refusals_write_nothing(clip, words, status, cause):
    assert cause in cli("enhance", clip, "-o", "out", "--encoder", *words, status=status).output
    assert files_in(Path("out")) == []


def test_lost_bits_are_reported_and_a_comparison_stays_playable(ffmpeg):
    clip = ffmpeg.clip(Path("a.mp4"), *TEN_BITS, seconds=0.4)
    said = cli("enhance", clip, "-o", "out", "--encoder", "mpeg4", "--compare").output
    assert "its 10 bits" in said
    assert video_of(ffmpeg, "out/a.mp4.compare.mp4")["codec_name"] == "h264"
    assert "encoder" in cli("enhance", clip, "-o", "out", status=1).output  # it is not this result


def test_a_stopped_clip_goes_on_with_another_family():
    source, settings = small("a.mp4", "libx264", "aac"), {"encoder": "libsvtav1"}
    stop(source, at=100, **settings)
    result, encoded = go_on(source, **settings)
    assert encoded < 110 and len(packets(result.path, "video")) == 120
    assert psnr(read_frames(result.path)[-1], read_frames(go_on(source, "b.mp4")[0].path)[-1]) > 25


@pytest.mark.parametrize(("name", "codec"), [("libx265", "hevc"), ("auto", "vp9")])
def test_live(ffmpeg, clip, hardware, name, codec):
    hardware(BROKEN, "libvpx-vp9")
    cli("live", clip, "-o", "live.mkv", "--encoder", name)
    assert video_of(ffmpeg, "live.mkv")["codec_name"] == codec
    assert read_frames("live.mkv")[-1, ..., 0].mean() > read_frames(clip)[-1, ..., 0].mean() + 15


def test_the_studio_exports_with_it_and_asks_before_it_replaces_that(ffmpeg, here):
    ffmpeg.clip(here / "trip/a.mp4", seconds=0.4)
    with studio(here / "trip", here / "out", "--encoder", "mpeg4") as running:
        assert running.export()["written"] == 1
    with studio(here / "trip", here / "out") as running:
        assert running.export(renew=True)["kept"] == 1
    assert video_of(ffmpeg, "out/a.mp4")["codec_name"] == "mpeg4"


def test_live_refuses_before_it_makes_a_file(clip):
    said = cli("live", clip, "-o", "live.mp4", "--encoder", "prores_ks", status=1).output
    assert "prores_ks cannot write" in said and not Path("live.mp4").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a thread's policy")
def test_svt_av1_leaves_no_real_time_thread_behind():
    """It would do so only under root, and only to the thread that runs the job."""
    go_on(small("a.mp4", "libx264", "aac"), encoder="libsvtav1")
    assert os.sched_getscheduler(0) == os.SCHED_OTHER

"""Glitches, and clips whose end is missing."""

import json
import re
from collections import deque
from pathlib import Path

import av
import pytest

from tests.media.video.footage import QUICK, lags, made, numbered, numbers, packets, record, shown
from tests.support import cli, files_in
from uieplug.errors import FileError
from uieplug.files import status_of
from uieplug.media.video.damage import Damage, merged
from uieplug.media.video.opening import opened
from uieplug.media.video.reader import ClipReader
from uieplug.runtime import threads

pytestmark = pytest.mark.usefixtures("here")

KINDS = {
    "a.mp4": ("libx264", "aac", {"movflags": "faststart"}),
    "hevc.mp4": ("libx265", None, {"movflags": "faststart"}),
    "a.mkv": ("libx264", "aac", {"cluster_time_limit": "400"}),
    "live.webm": ("libvpx", None, {"live": "1", "cluster_time_limit": "400"}),
    "a.avi": ("mpeg4", "pcm_s16le", {}),
    "a.ts": ("libx264", "aac", {}),
    "a.mpg": ("mpeg2video", None, {}),
    "a.wmv": ("wmv2", None, {}),
    "a.h264": ("libx264", None, {}),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return {
        name: record(folder / name, codec, sound, seconds=2.4, **muxing).read_bytes()
        for name, (codec, sound, muxing) in KINDS.items()
    }


def place_of(data, name, number):
    """Where the packet that is decoded as this number lies."""
    Path(name).write_bytes(data)
    with av.open(name) as file:
        known = [p for p in file.demux(video=0) if p.size][number:]
    packet = next(p for p in known if p.pos is not None)
    return packet.pos + packet.size // 2


def overwritten(whole, name):
    at = place_of(data := whole[name], name, 32)
    end = max(place_of(data, name, 35), at + 2000 * name.endswith(("wmv", "mpg")))
    Path(name).write_bytes(data[:at] + b"\xff" * (end - at) + data[end:])
    return name


def cut(whole, name):
    Path(name).write_bytes(whole[name][: place_of(whole[name], name, 32)])
    return name


def enhance(*words, status=0):
    return cli("enhance", "--method", "identity", *words, status=status).output


@pytest.mark.parametrize("name", KINDS)
def test_a_glitch_costs_only_its_own_frames(whole, name):
    with threads.limited_to(3):
        damage = made(overwritten(whole, name), codec="h264").damage
    assert damage.cut_off_at is None
    assert 1.0 < damage.glitches[0][0] < damage.glitches[-1][1] < 2.1
    times, found = zip(*shown("result.mp4"), strict=True)
    assert found[:28] == tuple(range(28)) and found[-9:] == tuple(range(51, 60))
    if name != "a.h264":  # which has no times to tell how many frames it has lost
        assert times[-1] - times[0] == pytest.approx(59 / 25, abs=1e-3)
    if KINDS[name][1]:
        assert lags("result.mp4")[-1] == pytest.approx(0, abs=0.025)


@pytest.mark.parametrize("name", KINDS)
def test_a_missing_end_is_noticed_and_all_before_it_is_kept(whole, name):
    with threads.limited_to(3):
        assert 1.15 < made(cut(whole, name), codec="h264").damage.cut_off_at < 1.6
    assert len(found := numbers("result.mp4")) >= 31 and found[:30] == list(range(30))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.wmv"])
def test_an_end_of_zeros_is_a_missing_end(whole, name):
    Path(name).write_bytes(Path(cut(whole, name)).read_bytes().ljust(len(whole[name]), b"\0"))
    assert 1.15 < made(name).damage.cut_off_at < 1.6


def test_a_transport_stream_that_is_cut_between_packets_is_noticed(whole):
    data = record("a.ts", sound=None, seconds=2).read_bytes()
    Path("a.ts").write_bytes(data[: place_of(data, "a.ts", 32) // 188 * 188])
    with threads.limited_to(3):
        assert made("a.ts").damage.cut_off_at


@pytest.mark.parametrize("into", [-1, 5, 40, 90, 140])
def test_a_fragmented_mp4_may_be_cut_anywhere(into):
    data = record(
        "a.mp4", sound=None, size=(64, 32), movflags="frag_keyframe+empty_moov"
    ).read_bytes()
    Path("a.mp4").write_bytes(data[: data.rindex(b"moof") - 4 + into])
    assert made("a.mp4").damage.cut_off_at and numbers("result.mp4")[:19] == list(range(19))


def test_a_glitch_in_the_first_sound_does_not_cost_the_clip():
    data = record("a.ts", sound="ac3", seconds=1.2, size=(64, 32)).read_bytes()
    at = data.index(packets("a.ts", "audio")[0][-1][:8]) + 2
    Path("a.ts").write_bytes(data[:at] + b"\x55" * 60 + data[at + 60 :])
    assert made("a.ts").damage.glitches[0][0] < 0.1
    assert lags("result.mp4")[-1] == pytest.approx(0, abs=0.01)


def test_a_motion_jpeg_frame_with_a_hole_is_kept():
    data = record("a.avi", "mjpeg", None, seconds=0.4).read_bytes()
    at = place_of(data, "a.avi", 5)
    Path("a.avi").write_bytes(data[:at] + b"\xff\0" * 100 + data[at + 200 :])
    assert made("a.avi").damage.glitches == ((0.2, 0.2),) and len(numbers("result.mp4")) == 10


def glitches_in(path):
    with opened(path) as clip:
        deque(reader := ClipReader(clip, 3), maxlen=0)
    return merged(reader.glitches)


def hevc_glitches(name, number, wrong):
    """With `wrong` bytes near the start of one frame."""
    data = Path(name).read_bytes()
    frame = packets(name, "video")[number][-1]
    at = data.index(frame[-2000:][:100])
    (harmed := Path(f"harmed-{name}")).write_bytes(data[:at] + wrong + data[at + len(wrong) :])
    return glitches_in(harmed)


@pytest.mark.parametrize("name", ["a.mp4", "a.hevc"])
def test_wrong_bytes_within_an_hevc_frame_are_named(name, monkeypatch):
    """Like a camera, this encoder writes nothing by which FFmpeg could check a slice."""
    plain = QUICK["libx265"]["x265-params"] + ":wpp=0:ctu=16:bframes=0:aq-mode=0:cutree=0:qp=20"
    monkeypatch.setitem(QUICK["libx265"], "x265-params", plain)
    record(name, "libx265", None, size=(384, 192), seconds=0.8)
    assert hevc_glitches(name, 0, b"") == ()
    assert hevc_glitches(name, 0, bytes(100)) == ((0, 0.4),)
    assert hevc_glitches(name, 12, b"\xff" * 100) == ((0.48, 0.8),)
    tries = ((number, bytes([byte]) * 5) for byte in b"wrong" for number in range(10, 20))
    # It takes a slice that happens to end early, which is rare in so small a picture.
    assert any(hevc_glitches(name, n, wrong) == ((n / 25, 0.8),) for n, wrong in tries)


def test_a_still_scene_under_a_blinking_overlay_is_not_taken_for_damage():
    with av.open("a.mp4", "w") as file:
        stream = file.add_stream("libx265", 25, QUICK["libx265"], width=128, height=96)
        for number in range(50):
            picture = numbered(0).copy()
            picture[-16:, -32:] = 200 * (number % 4 < 2)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        file.mux(stream.encode(None))
    assert glitches_in(Path("a.mp4")) == ()


def test_damage_outside_the_part_that_is_kept_is_not_named(whole):
    assert made(overwritten(whole, "a.mp4"), start=2.05).damage is None
    assert made(cut(whole, "a.mp4"), end=1).damage is None
    assert made(cut(whole, "a.mp4"), start=1).damage.cut_off_at


def test_an_mp4_without_its_index_is_refused_with_the_cause():
    Path("a.mp4").write_bytes(record("a.mp4").read_bytes()[:9000])
    with pytest.raises(FileError, match=r"cut off before its index.*untrunc"):
        made("a.mp4")


def test_a_glitch_is_named_each_time_and_in_the_manifest(whole):
    overwritten(whole, "a.ts")
    for count in ("1 written", "1 finished before"):
        said = enhance("a.ts", "-o", "out")
        assert re.search(r"a.ts: it is damaged at 1\.\d-\d\.\d s", said) and count in said
    entry = json.loads(Path("out/.uieplug/manifest.jsonl").read_text())
    assert entry["outcome"] == "done" and 1 < entry["damage"]["glitches"][0][0] < 1.45


@pytest.mark.parametrize("out", ["out", "out/a.mkv"])
def test_a_cut_off_clip_never_passes_for_whole(whole, out):
    said = enhance(cut(whole, "a.mkv"), "-o", out, status=1)
    assert "is cut off at 1." in said and f"is in {Path('out/a.incomplete.mkv')}" in said
    part = Path("out/a.incomplete.mkv")
    written = status_of(part).st_ctime_ns
    assert enhance("a.mkv", "-o", out, status=1) == said
    assert "--overwrite" in enhance("a.mkv", "-o", out, "--crf", 30, status=1)
    assert files_in(Path("out")) == [part.name] and status_of(part).st_ctime_ns == written
    enhance("a.mkv", "-o", out, "--crf", 30, "--overwrite", status=1)
    assert status_of(part).st_ctime_ns != written

    Path("a.mkv").write_bytes(whole["a.mkv"])  # copied from the card again, to its end
    assert "1 written" in enhance("a.mkv", "-o", out)
    assert len(numbers("out/a.mkv")) == 60


def test_many_glitches_are_counted():
    damage = Damage.of([(n, n + 0.5) for n in range(10)] + [(0.6, 0.7), (19.9, 20)], 20)
    assert str(damage).startswith("it is damaged at 0.0-0.7 s, 1.0-1.5 s, ")
    assert str(damage).endswith("7.0-7.5 s, and in 2 more places, and cut off at 20.0 s")

import socket

import av
import numpy as np
import pytest

from tests.media.video.conftest import read_frames, write_frames
from tests.support import cli, delta_e, files_in, psnr, run, save, scene
from uieplug.correction import srgb
from uieplug.plugin import EnhancerSpec

VIDEO_FACTS = (
    "width",
    "height",
    "pix_fmt",
    "color_range",
    "color_space",
    "color_transfer",
    "color_primaries",
    "sample_aspect_ratio",
)
HLG = (
    "-color_primaries",
    "bt2020",
    "-color_trc",
    "arib-std-b67",
    "-colorspace",
    "bt2020nc",
    "-color_range",
    "tv",
)
TEN_BITS = "-c:v", "libx265", "-x265-params", "log-level=none", "-pix_fmt", "yuv420p10le"
LOSSLESS = "--crf", 0


def track(facts, wanted):
    stream = next(
        (s for s in facts["streams"] if wanted in (s["codec_type"], s["codec_tag_string"])), None
    )
    return stream, [p for p in facts["packets"] if stream and p["stream_index"] == stream["index"]]


def assert_intact(ffmpeg, source, result):
    before, after = ffmpeg.probe(source), ffmpeg.probe(result)
    (old, old_packets), (new, new_packets) = track(before, "video"), track(after, "video")
    assert sorted(p["pts_time"] for p in new_packets) == sorted(p["pts_time"] for p in old_packets)
    assert {key: new.get(key) for key in VIDEO_FACTS} == {key: old.get(key) for key in VIDEO_FACTS}
    assert new.get("side_data_list") == old.get("side_data_list")
    for kind in ("audio", "gpmd"):
        contents = [
            [(p["pts_time"], p["data_hash"]) for p in track(facts, kind)[1]]
            for facts in (before, after)
        ]
        assert contents[0] == contents[1]
    tags = [{k.lower(): v for k, v in facts["format"]["tags"].items()} for facts in (before, after)]
    assert {key for key in tags[0] if tags[1].get(key) != tags[0][key]} <= {
        "encoder",
        "major_brand",
        "minor_version",
        "compatible_brands",
    }
    return new


@pytest.mark.parametrize("name", ["reef-720p.mp4", "gopro-max.mp4"])
def test_real_clips(ffmpeg, data, name):
    said = cli("enhance", data / "video" / name, "-o", name, "--strength", 0).output
    assert_intact(ffmpeg, data / "video" / name, name)
    assert ("not carried over: data track 4 (GoPro SOS)" in said) == name.startswith("gopro")

    def means(path):
        with av.open(str(path)) as file:
            return np.mean(
                [
                    f.to_ndarray(format="gbrp16le").mean((0, 1))
                    for i, f in enumerate(file.decode(video=0))
                    if i % 10 == 0
                ],
                0,
            )

    assert np.abs(means(name) - means(data / "video" / name)).max() / 257 <= 0.7


@pytest.mark.parametrize("name", ["a.MP4", "a.mov", "a.mkv"])
def test_rotation_date_and_location(ffmpeg, tmp_path, name):
    tags = (
        "-metadata",
        "creation_time=2024-05-06T07:08:09Z",
        "-metadata",
        "location=+47.5000-122.3000/",
    )
    source = ffmpeg(
        "-i",
        ffmpeg.clip(tmp_path / "plain.mp4"),
        "-c",
        "copy",
        "-metadata:s:v",
        "rotate=90",
        *tags,
        tmp_path / name,
    )
    cli("enhance", source, "-o", "out")
    video = assert_intact(ffmpeg, source, f"out/{name}")
    assert video["codec_name"] == "h264" and (
        name == "a.mkv" or video["side_data_list"][0]["rotation"] == 90
    )

    cli("enhance", source, "-o", "bare", "--strip-metadata")
    bare = ffmpeg.probe(f"bare/{name}")
    assert "2024" not in str(bare["format"]["tags"]) + str(
        [s["tags"] for s in bare["streams"]]
    ) and "+47.5" not in str(bare)
    assert (
        track(bare, "video")[0].get("side_data_list") == video.get("side_data_list")
        and track(bare, "audio")[1]
    )


def test_xmp_and_chapters(ffmpeg, tmp_path, program):
    (tmp_path / "chapters").write_text(
        ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=5\ntitle=Wreck\n"
    )
    source = ffmpeg(
        "-i",
        ffmpeg.clip(tmp_path / "plain.mp4"),
        "-i",
        "chapters",
        "-c",
        "copy",
        tmp_path / "a.mp4",
    )
    run(program("exiftool"), "-XMP:GPSLatitude=10", source)
    assert "not carried" not in cli("enhance", source, "-o", "b.mp4").output
    assert run(program("exiftool"), "-s3", "-n", "-XMP:GPSLatitude", "b.mp4").stdout == "10\n"
    assert "Wreck" in run(ffmpeg.ffprobe, "-show_chapters", "b.mp4").stdout
    assert "its XMP" in cli("enhance", source, "-o", "b.mkv").output
    cli("enhance", source, "-o", "bare.mp4", "--strip-metadata")
    assert b"GPS" not in (tmp_path / "bare.mp4").read_bytes()


@pytest.mark.parametrize("name", ["b.mov", "b.mkv"])
def test_what_was_trimmed_away_stays_away(ffmpeg, tmp_path, name):
    source = ffmpeg(
        "-ss", 0.4, "-i", ffmpeg.clip(tmp_path / "plain.mp4"), "-c", "copy", tmp_path / "a.mov"
    )
    cli("enhance", source, "-o", name)
    assert float(ffmpeg.probe(name)["format"]["duration"]) == pytest.approx(0.6, abs=0.05)


def test_stripping_drops_telemetry(ffmpeg, data):
    cli(
        "enhance",
        data / "video/gopro-max.mp4",
        "-o",
        "bare.mp4",
        "--strip-metadata",
        "--encoder-speed",
        "ultrafast",
    )
    assert [stream["codec_type"] for stream in ffmpeg.probe("bare.mp4")["streams"]] == [
        "video",
        "audio",
    ]


def test_variable_frame_rate(ffmpeg, tmp_path):
    uneven = "-vf", "select='lt(mod(n,7),4)',setpts='PTS+0.2/TB'", "-vsync", "vfr"
    source = ffmpeg(
        "-i", ffmpeg.clip(tmp_path / "plain.mp4", seconds=2), *uneven, tmp_path / "a.mp4"
    )
    cli("enhance", source, "-o", "b.mp4")
    assert_intact(ffmpeg, source, "b.mp4")


def test_ten_bit_hlg_stays_so(ffmpeg, tmp_path):
    source = ffmpeg.clip(tmp_path / "a.mp4", *TEN_BITS, *HLG)
    cli("enhance", source, "-o", "b.mp4")
    video = assert_intact(ffmpeg, source, "b.mp4")
    assert (video["pix_fmt"], video["codec_tag_string"]) == ("yuv420p10le", "hvc1")


@pytest.mark.parametrize(
    ("codec", "sound"),
    [("mjpeg", "pcm_u8"), ("mpeg4", "libmp3lame"), ("libx264", "aac"), ("rawvideo", "pcm_s16le")],
)
def test_avi_becomes_mp4_with_its_sound(ffmpeg, tmp_path, codec, sound):
    layout = {"mjpeg": "yuvj422p", "rawvideo": "bgr24"}.get(codec, "yuv420p")
    source = ffmpeg.clip(
        tmp_path / "in/a.avi", "-c:v", codec, "-c:a", sound, "-q:v", 2, "-pix_fmt", layout
    )
    save(tmp_path / "in/photo.jpg")
    said = cli("enhance", "in", "-o", "out", "--strength", 0, *LOSSLESS).output
    assert files_in(tmp_path / "out") == ["a.mp4", "photo.jpg"]
    assert ("now AAC" in said) == (sound in ("pcm_u8", "libmp3lame")) and track(
        ffmpeg.probe("out/a.mp4"), "audio"
    )[1]
    assert psnr(read_frames("out/a.mp4"), read_frames(source)) > 35
    times = np.sort(
        [float(packet["pts_time"]) for packet in track(ffmpeg.probe("out/a.mp4"), "video")[1]]
    )
    assert np.median(np.diff(times)) == pytest.approx(0.04)


@pytest.mark.parametrize(("size", "seconds"), [((33, 17), 0.2), ((160, 96), 0.04), ((2, 2), 0.1)])
def test_odd_sizes_single_frames_and_silence(ffmpeg, tmp_path, size, seconds):
    source = ffmpeg.clip(
        tmp_path / "a.mp4", "-pix_fmt", "yuv444p", size=size, seconds=seconds, sound=False
    )
    cli("enhance", source, "-o", "b.mp4")
    assert read_frames("b.mp4").shape == read_frames(source).shape


def test_a_playlist_opens_nothing_else(ffmpeg, tmp_path):
    ffmpeg.clip(tmp_path / "private.mp4")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for text in (
            "ffconcat version 1.0\nfile private.mp4\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        ):
            (tmp_path / "trick.mp4").write_text(text)
            assert "not a video" in cli("enhance", "trick.mp4", "-o", "out", status=1).output
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_method_with_no_working_size_sees_every_frame(ffmpeg, tmp_path, add_plugin):
    add_plugin(EnhancerSpec("mirror", "", lambda: lambda x: x.flip(3)))
    source = ffmpeg.clip(tmp_path / "a.mp4", seconds=0.2)
    cli("enhance", source, "-o", "b.mp4", "--method", "mirror", *LOSSLESS)
    assert psnr(read_frames("b.mp4"), read_frames(source)[:, :, ::-1]) > 35


@pytest.mark.parametrize("options", [(), ("--consistent",)])
def test_hlg_looks_like_sdr_with_white_in_place(ffmpeg, tmp_path, options):
    picture = scene(320, 192).copy()
    picture[:12, :12] = 255
    to_2020 = np.array(
        [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    )
    a, b, c, white = 0.17883277, 0.28466892, 0.55991073, 0.2649

    def gamma(light, power):  # BT.2100's, which acts on luminance
        return light * (light @ [0.2627, 0.6780, 0.0593])[..., None].clip(1e-9) ** (power - 1)

    light = white * gamma(srgb.to_linear(picture / 255) @ to_2020.T, 1 / 1.2)
    signal = np.where(
        light <= 1 / 12, np.sqrt(3 * light), a * np.log((12 * light - b).clip(1e-9)) + c
    )
    (65535 * signal).round().astype("<u2").tofile("hlg.rgb")
    raw = "-f", "rawvideo", "-pix_fmt", "rgb48le", "-s", "320x192", "-i", "hlg.rgb"
    ffmpeg(*raw, "-vf", "scale=out_color_matrix=bt2020", *TEN_BITS, "-crf", 0, *HLG, "hlg.mp4")
    cli("enhance", "hlg.mp4", write_frames(tmp_path / "sdr.mp4", [picture]), *LOSSLESS, *options)

    result = read_frames("enhanced/hlg.mp4")[0] / 255
    light = np.where(result <= 0.5, result**2 / 3, (np.exp((result - c) / a) + b) / 12)
    shown = srgb.from_linear((gamma(light / white, 1.2) @ np.linalg.inv(to_2020).T).clip(0, 1))
    assert delta_e(shown, read_frames("enhanced/sdr.mp4")[0] / 255) < 5
    assert result[2:10, 2:10].max(2).mean() == pytest.approx(0.75, abs=0.02)

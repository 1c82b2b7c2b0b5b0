"""What a clip's header carries, as exiftool and ffprobe read it."""

import json
import struct
from pathlib import Path

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import cli, run
from uieplug.media import bmff
from uieplug.media.video import matroska, spatial

QUICK = "--method", "identity", "--encoder-speed", "ultrafast"
VIDEO_ENTRY = b"moov trak mdia minf stbl stsd avc1".split()
SOUND_ENTRY = b"moov trak mdia minf stbl stsd mp4a".split()


def box(name, *parts):
    body = b"".join(parts)
    return struct.pack(">I4s", 8 + len(body), name) + body


def add(source, path, new):
    """Appends inside the first box at `path`. The movie's box must come last."""
    data, at, starts = bytearray(source.read_bytes()), 0, []
    for name in path:
        while data[at + 4 : at + 8] != name:
            at += int.from_bytes(data[at : at + 4])
        starts.append(at)
        at += 16 if name == b"stsd" else 8
    end = starts[-1] + int.from_bytes(data[starts[-1] :][:4]) if path else len(data)
    for at in starts:
        data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + len(new)).to_bytes(4)
    source.write_bytes(data[:end] + new + data[end:])
    return source


def sv3d(projection):
    pose = box(b"prhd", struct.pack(">4x3i", 30 << 16, -10 << 16, 5 << 16))
    return box(b"sv3d", box(b"svhd", bytes(4), b"test\0"), box(b"proj", pose, projection))


def spherical_xml(**more):
    tags = {"Spherical": "true", "Stitched": "true", "StitchingSoftware": "test"}
    tags |= {"ProjectionType": "equirectangular", **more}
    return (
        '<rdf:SphericalVideo xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        'xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">'
        + "".join(f"<GSpherical:{key}>{value}</GSpherical:{key}>" for key, value in tags.items())
        + "</rdf:SphericalVideo>"
    )


def xml_box(**more):
    return box(b"uuid", spatial.XML_BOX, spherical_xml(**more).encode())


def enhance(source, target, *options):
    return cli("enhance", source, "-o", target, *QUICK, *options).output


def layout(ffmpeg, path):
    video = ffmpeg.probe(path)["streams"][0]
    found = {data["side_data_type"]: data for data in video.get("side_data_list", [])}
    return found.get("Spherical Mapping"), found.get("Stereo 3D"), video.get("sample_aspect_ratio")


@pytest.fixture
def clip(ffmpeg, tmp_path):
    return lambda name, *options, sound=False: ffmpeg.clip(
        tmp_path / name, *options, seconds=0.12, sound=sound
    )


@pytest.fixture
def exiftool(program):
    def read(path, *groups):
        words = "-j", "-a", "-u", "-n", "-b", "-G1", *(f"-{group}" for group in groups)
        (tags,) = json.loads(run(program("exiftool"), *words, path).stdout)
        return {key: value for key, value in tags.items() if key != "SourceFile"}

    return read


SPHERES = {
    "xml": (VIDEO_ENTRY[:2], xml_box(StereoMode="top-bottom")),
    "half": (
        VIDEO_ENTRY,
        box(b"st3d", bytes(4), b"\2") + sv3d(box(b"equi", struct.pack(">12x2I", 1 << 30, 1 << 30))),
    ),
    "cube": (VIDEO_ENTRY, sv3d(box(b"cbmp", struct.pack(">8xI", 4)))),
}


@pytest.mark.parametrize("kind", SPHERES)
def test_a_sphere_goes_through_every_container(ffmpeg, clip, kind):
    source = add(clip("a.mp4", "-aspect", "10:3"), *SPHERES[kind])
    before = layout(ffmpeg, source)
    assert before[0] and bool(before[1]) == (kind != "cube")
    for target, *options in (("b.mov",), ("c.mkv",), ("d.mkv", "--strip-metadata"), ("e.mp4",)):
        assert "not carried" not in enhance(source, target, *options)
        assert layout(ffmpeg, target) == before, target
        source = target


def test_a_mesh_and_a_title_go_through_matroska(ffmpeg, clip):
    mesh = box(b"mshp", bytes(range(256)) * 80)
    enhance(add(clip("a.mp4"), VIDEO_ENTRY, sv3d(mesh)), "b.mkv")
    enhance("b.mkv", "c.mp4")
    assert mesh in Path("c.mp4").read_bytes()
    tags = "-metadata:s:v", "title=Reef", "-metadata:s:v", f"spherical-video={spherical_xml()}"
    enhance(clip("d.mkv", *tags), "e.mkv")
    assert ffmpeg.probe("e.mkv")["streams"][0]["tags"]["title"] == "Reef"
    assert layout(ffmpeg, "e.mkv")[0]["projection"] == "equirectangular"


def test_the_xmls_crop_becomes_bounds(ffmpeg, clip):
    crop = {"FullPanoWidthPixels": 320, "CroppedAreaImageWidthPixels": 160}
    enhance(add(clip("a.mp4"), VIDEO_ENTRY[:2], xml_box(**crop, CroppedAreaLeftPixels=40)), "b.mkv")
    sphere = layout(ffmpeg, "b.mkv")[0]
    assert (sphere["bound_left"], sphere["bound_right"]) == pytest.approx((40, 120), abs=1)


def test_stereo_that_only_the_codec_or_only_matroska_tells(ffmpeg, clip):
    enhance(clip("a.mp4", "-x264-params", "frame-packing=3"), "b.mp4")
    assert "stereo_mode=left_right" in run(ffmpeg.ffprobe, "-show_frames", "b.mp4").stdout
    assert layout(ffmpeg, "b.mp4")[1]["type"] == "side by side"

    source = clip("c.mkv", "-metadata:s:v", "stereo_mode=bottom_top")
    enhance(source, "d.mkv", "--strip-metadata")
    assert layout(ffmpeg, "d.mkv") == layout(ffmpeg, source)
    assert "its 3D layout" in enhance(source, "e.mp4")


def test_apples_projection_stays_and_a_lost_eye_is_named(ffmpeg, clip):
    eyes = box(b"eyes", box(b"stri", bytes(4), b"\3"))
    half = box(b"proj", box(b"prji", bytes(4), b"hequ"))
    hevc = clip("a.mov", "-c:v", "libx265", "-x265-params", "log-level=none")
    source = add(hevc, entry := [*VIDEO_ENTRY[:-1], b"hev1"], box(b"vexu", eyes, half))
    enhance(source, "b.mov")
    assert box(b"vexu", eyes, half) in Path("b.mov").read_bytes()
    enhance(source, "b.mkv")
    assert layout(ffmpeg, "b.mkv")[0]["bound_left"] == pytest.approx(80, abs=1)

    assert "its second eye's view" in enhance(
        add(source, entry, box(b"lhvC", b"\1", bytes(15))), "c.mov"
    )
    assert box(b"vexu", half) in Path("c.mov").read_bytes()


def test_ambisonic_sound(ffmpeg, clip, exiftool):
    four = clip("four.mp4", "-ac", 4, sound=True)
    source = ffmpeg("-i", four, "-map", "0:a", "-map", "0:v", "-c", "copy", "a.mp4")
    first_order = box(b"SA3D", struct.pack(">2xI2x5I", 1, 4, 0, 1, 2, 3))
    add(source, SOUND_ENTRY, first_order)
    for target in ("b.mp4", "b.mov"):
        enhance(source, target, "--strip-metadata")
        assert first_order in Path(target).read_bytes()
        assert "Track1:Unknown_SA3D" in exiftool(target)
    assert "its ambisonic layout" in enhance(source, "b.mkv")


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_stereo_pcm_goes_into_mp4_as_it_is(ffmpeg, clip, name):
    source = clip(name, "-c:a", "pcm_s16le", "-ac", 2, sound=True)
    assert "not carried" not in enhance(source, "b.mp4")
    with av.open("b.mp4") as file:  # older FFmpegs do not know MP4's PCM
        sound = b"".join(bytes(packet) for packet in file.demux(audio=0))
    assert sound == ffmpeg("-i", source, "-f", "s16le", "sound").read_bytes()


def test_a_gopros_header(ffmpeg, data, exiftool):
    source, groups = data / "video/gopro-max.mp4", ("GoPro:all", "UserData:all")
    enhance(source, "b.mp4", "--crf", 51)
    before = exiftool(source, *groups)
    assert exiftool("b.mp4", *groups) == before and before["GoPro:Model"] == "GoPro Max"


def test_apples_keys_stay_where_apple_reads_them(ffmpeg, clip, program, exiftool):
    source = clip("a.mov")
    written = "-Keys:GPSCoordinates=12.3456, -65.4321", "-Keys:Model=Phone", "-UserData:Make=Maker"
    run(program("exiftool"), *written, source)
    groups = "Keys:all", "UserData:Make"
    before = exiftool(source, *groups)
    enhance(source, "b.mp4")
    assert exiftool("b.mp4", *groups) == before and len(before) == 3

    enhance(source, "c.mkv")
    enhance("c.mkv", "d.mov")
    after = exiftool("d.mov", "Keys:GPSCoordinates", "Keys:Model", "UserData:GPSCoordinates")
    assert list(after.values()).count(before["Keys:GPSCoordinates"]) == 2 and len(after) == 3
    tree = run(program("exiftool"), "-v1", "d.mov").stdout
    assert "\n  | Meta (SubDirectory)" in tree and "\n  | | Meta (" not in tree


def test_boxes_are_carried_named_or_stripped(ffmpeg, clip):
    source = add(clip("a.mp4"), VIDEO_ENTRY[:2], xml_box(Timestamp=1234567890))
    kept = {
        (b"moov", b"udta"): box(b"GPMF", b"secret 1"),
        (b"moov", b"trak"): box(b"udta", box(b"LENS", b"secret 2")),
        (b"moov",): box(b"uuid", bytes(range(16)), b"secret 3"),
        (): box(b"sefd", b"secret 4"),
    }
    for path, new in kept.items():
        add(source, path, new)
    add(source, [b"moov"], box(b"gps ", b"secret offsets"))
    add(source, [], box(b"uuid", bytes.fromhex("d8fec3d61b0e483c92975828877ec481"), b"signed"))
    add(source, [], b"\xff\xff\xff\x00\1\2\3\4 secret trailer")

    said, whole = enhance(source, "b.mp4"), Path("b.mp4").read_bytes()
    assert all(new in whole for new in kept.values()) and whole.count(b"secret") == len(kept)
    assert all(note in said for note in ("its gps box", "its trailer", "C2PA"))
    assert b"signed" not in whole and b"1234567890" in whole
    assert "GPMF" in enhance(source, "b.mkv")

    for target in ("bare.mp4", "bare.mkv"):
        assert "not carried" not in enhance(source, target, "--strip-metadata")
        bare = Path(target).read_bytes()
        assert b"secret" not in bare and b"1234567890" not in bare and layout(ffmpeg, target)[0]


def test_an_avis_maker_notes_are_named(clip):
    source = clip("a.avi")
    assert "not carried" not in enhance(source, "b.mp4")
    source.write_bytes(source.read_bytes() + b"LIST\4\0\0\0hydt_PMX\4\0\0\0<x/>")
    assert "its camera's own header; its XMP" in enhance(source, "c.mp4")


@pytest.mark.posix("any byte in an argument")
def test_tags_in_another_encoding(clip):
    enhance(clip("a.mkv", "-metadata", "title=caf\udce9"), "b.mkv")
    assert b"caf\xe9" in Path("b.mkv").read_bytes()


@given(st.lists(st.tuples(st.sampled_from([0xAE, 0x7670, 0x1654AE6B]), st.integers(120, 135))))
def test_matroska_elements_come_back(sizes):
    elements = [(id, bytes(size)) for id, size in sizes]
    assert list(matroska.split(matroska.join(elements))) == elements


@given(st.binary(max_size=60), st.sampled_from([0, 4, 8]))
def test_any_projection_gives_a_sound_box(private, size):
    projection = {spatial.TYPE: b"\1", spatial.PRIVATE: private, spatial.POSE[0]: private[:size]}
    boxes = bmff.split(bmff.join(spatial.from_matroska(projection)))
    assert spatial.to_matroska(boxes, b"")[spatial.PRIVATE] == (private or spatial.WHOLE_SPHERE)

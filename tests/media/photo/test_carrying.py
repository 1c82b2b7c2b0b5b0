"""What a photo carries comes through, or is named."""

import base64
import struct
from xml.dom import minidom

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from tests.media.files import (
    box,
    directory,
    encoded,
    enhanced,
    jpeg,
    longs,
    png,
    said,
    written,
    xmp,
)
from tests.support import scene
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.photo.metadata import without_stale_pictures

VIDEO = box(b"ftyp", b"mp42") + box(b"mdat", bytes(range(256))) + box(b"moov", b"")


def canon(at, padding=b""):
    entries = [(6, 2, b"image type\0"), (7, 2, b"Firmware 1.0\0"), (0x4444, 7, padding or b"x")]
    return directory(at, entries) + b"II*\0" + longs(at)


def olympus(at):
    def equipment(at):
        return directory(at, [(0x100, 2, b"D4040\0"), (0x101, 2, b"serial A\0")])

    return b"OLYMP\0\1\0" + directory(at + 8, [(0x207, 2, b"SX123\0"), (0x2010, 7, equipment)])


NOTES = {
    "from the file's start": ("Canon", canon, "Canon:CanonImageType", "image type"),
    "moved by an editor": ("Canon", lambda _: canon(900), "Canon:CanonImageType", "image type"),
    "longer than a JPEG segment": (
        "Canon",
        lambda at: canon(at, b"x" * 70_000),
        "Canon:CanonImageType",
        "image type",
    ),
    "with an inner directory": ("OLYMPUS", olympus, "Olympus:SerialNumber", "serial A"),
    "with a header of its own": (
        "NIKON",
        lambda _: b"Nikon\0\2\x10\0\0II*\0" + longs(8) + directory(8, [(4, 2, b"NORMAL\0")]),
        "Nikon:Quality",
        "NORMAL",
    ),
    "from its own start": (
        "Leica Camera AG",
        lambda _: b"LEICA\0\1\0" + directory(8, [(0x303, 2, b"Summilux\0")]),
        "Leica:LensType",
        "Summilux",
    ),
}


def tiff_with_note(make, note):
    """As libtiff lays a file out: the pixels first."""
    pixels = scene(200, 120).tobytes()
    at = 8 + len(pixels)
    shot = directory(at, [(37386, 5, longs(15, 1)), (37500, 7, note)])
    tags = {256: 200, 257: 120, 258: 8, 259: 1, 262: 2, 273: 8, 277: 3, 279: len(pixels), 34665: at}
    main = [(tag, 4, longs(value)) for tag, value in tags.items()] + [(271, 2, make + b"\0")]
    return (
        b"II*\0" + longs(at + len(shot)) + pixels + shot + directory(at + len(shot), sorted(main))
    )


@pytest.mark.parametrize("kind", NOTES)
def test_a_maker_note_behind_the_pixels_stays_readable(tmp_path, exiftool, kind):
    make, note, key, value = NOTES[kind]
    source = written(tmp_path / "a.tif", tiff_with_note(make.encode(), note))
    as_tiff = enhanced(source, None, "--strength", 0)
    found = exiftool(as_tiff)
    assert found[key] == value and "ExifTool:Warning" not in found
    as_jpeg = enhanced(as_tiff, ".jpg", "--strength", 0)
    assert exiftool(as_jpeg)[key] == value
    first_segment, exif = (
        next(b for name, b in Image.open(as_jpeg).applist if name == "APP1"),
        Image.Exif(),
    )
    exif.load(first_segment)
    assert exif[271] == make


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_a_vr_photos_long_xmp_crosses_formats_both_ways(tmp_path, exiftool, suffix):
    eye = base64.b64encode(np.random.default_rng(0).bytes(120_000)).decode()
    packet = xmp(
        f'GImage:Data="{eye}" GPano:ProjectionType="equirectangular"', "<dc:source>a</dc:source>"
    )
    source = written(tmp_path / "a.png", png(iTXt=b"XML:com.adobe.xmp" + bytes(5) + packet))
    as_jpeg = enhanced(source, ".jpg", "--strength", 0)
    assert b"equirectangular" in Image.open(as_jpeg).info["xmp"]  # where panorama viewers look
    assert said(as_jpeg, suffix).startswith("the correction, to the second picture")
    result = tmp_path / f"result-{as_jpeg.stem}{suffix}"
    minidom.parseString(read_photo(result).metadata.xmp)
    for found in map(exiftool, (as_jpeg, result)):
        assert (
            found["XMP-GPano:ProjectionType"] == "equirectangular" and found["XMP-dc:Source"] == "a"
        )
        assert "120000 bytes" in found["XMP-GImage:ImageData"]


def test_only_stale_properties_leave_xmp():
    kept = {
        "attributes": 'dc:format="a > b"',
        "elements": "<dc:source>GCamera:MotionPhoto='1'</dc:source>",
    }
    stale = xmp(
        kept["attributes"] + " GCamera:MotionPhoto = '1'",
        "<xmp:Thumbnails><rdf:Alt><rdf:li/></rdf:Alt></xmp:Thumbnails><GCamera:MicroVideo/>"
        + kept["elements"],
    )
    assert without_stale_pictures(Metadata(xmp=stale)).xmp == xmp(**kept)


def test_stereo_marks_stay_in_their_format_and_are_named_in_another(tmp_path):
    marks = {"a.jpg": jpeg((0xE3, b"_JPSJPS_\0\4\0\4\2\1")), "a.png": png(sTER=b"\1")}
    for (name, data), mark in zip(marks.items(), (b"_JPSJPS_\0\4\0\4\2\1", b"sTER\1"), strict=True):
        source = written(tmp_path / name, data)
        assert not said(source) and mark in (tmp_path / f"result-{name}").read_bytes()
        assert "stereo" in said(source, ".tif")


def with_second_picture(kind, picture=None):
    picture = picture or encoded("JPEG", scene(24, 16))
    entries = struct.pack("<II8xII8x", 0x030000, 0, kind, len(picture))
    return jpeg((0xE2, b"MPF\0II*\0" + longs(8) + directory(8, [(0xB002, 7, entries)]))) + picture


def webp(chunk):
    data = encoded("WEBP", xmp=xmp()) + chunk
    return data[:4] + longs(len(data) - 8) + data[8:]


CREDENTIALS = b"JP\0\1" + bytes([0, 0, 0, 1]) + box(b"jumb", box(b"jumd", b"c2pa" + bytes(13)))
LOSSES = {
    "motion.jpg": (lambda: jpeg() + VIDEO, "video"),
    "motion behind a preview.jpg": (lambda: with_second_picture(0x010002) + VIDEO, "video"),
    "trailer.jpg": (lambda: jpeg() + b"depth 12.5 m; " * 3, "the 42 bytes"),
    "stereo.jpg": (lambda: with_second_picture(0x020002), "stereo pair"),
    "burst.jpg": (lambda: with_second_picture(0), "further pictures"),
    "hdr.jpg": (
        lambda: with_second_picture(0, jpeg((0xE2, b"urn:iso:std:iso:ts:21496:-1"))),
        "gain map",
    ),
    "signed.jpg": (lambda: jpeg((0xEB, CREDENTIALS)), "C2PA"),
    "signed.png": (lambda: png(caBX=b"c2pa"), "C2PA"),
    "private.png": (lambda: png(prVT=b"c2pa"), "describe the old pixels"),
    "trailer.png": (lambda: png() + VIDEO, "video"),
    "signed.webp": (lambda: webp(b"C2PA" + longs(4) + b"c2pa"), "C2PA"),
    "trailer.webp": (lambda: webp(b"") + VIDEO, "video"),
    "motion.heic": (lambda: encode_photo(Photo(scene()), ".heic") + box(b"mpvd", VIDEO), "video"),
    "padded.jpg": (lambda: jpeg() + bytes(500) + b"\xff" * 500, ""),
    "previewed.jpg": (lambda: with_second_picture(0x010002), ""),
    "safe to copy.png": (lambda: png(prVt=b"mine"), ""),
}


@pytest.mark.parametrize("name", LOSSES)
def test_what_cannot_be_carried_is_named_and_nothing_else(tmp_path, name):
    make, words = LOSSES[name]
    named = said(written(tmp_path / name, make()))
    assert words in named and ";" not in named and bool(named) == bool(words)
    assert b"c2pa" not in (tmp_path / f"result-{name}").read_bytes()


def test_what_only_a_tiff_can_hold_is_named(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(scene(), subifds=1, extratags=[(33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))])
        file.write(scene()[::-1])
    assert "further pictures" in said(tmp_path / "a.tif") and "GeoTIFF" not in said(
        tmp_path / "a.tif"
    )
    assert "GeoTIFF" in said(tmp_path / "a.tif", ".jpg")


def test_iptc_comes_out_of_heic(tmp_path, exiftool):
    item = {"type": "iptc", "content_type": "", "data": b"\x1c\2\x19\0\4reef"}
    pillow_heif.from_bytes("RGB", (96, 64), scene().tobytes()).save(
        tmp_path / "a.heic", metadata=[item]
    )
    assert exiftool(enhanced(tmp_path / "a.heic", ".jpg"))["IPTC:Keywords"] == "reef"

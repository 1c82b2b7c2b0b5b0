from itertools import pairwise, permutations

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.media import profiles
from tests.support import cli, pixels_of, psnr, save, scene
from uieplug.media.photo.formats import read_photo
from uieplug.media.photo.spaces import colour_space
from uieplug.media.pixels import turned

TAGS = {
    "IFD0:Artist": "Łucja 海",
    "ExifIFD:DateTimeOriginal": "2024:05:06 07:08:09",
    "ExifIFD:FocalLength": 14.5,
    "GPS:GPSLatitude": 47.5,
    "XMP-dc:Title": "Reef",
    "IPTC:Keywords": "transect",
    "XMP-GPano:ProjectionType": "equirectangular",
    "XMP-GPano:PoseHeadingDegrees": 212.5,
    "XMP-GSpherical:StereoMode": "top-bottom",
}
# What tells of the file itself, of thumbnails, and of images that were dropped.
EXEMPT = ("SourceFile", "System:", "ExifTool:", "Composite:", "IFD1:", "MPF0:", "MPImage")


def tagged(path, exiftool):
    save(path, icc_profile=profiles.display_p3())
    wanted = {
        key: value for key, value in TAGS.items() if not (path.suffix == ".webp" and "IPTC" in key)
    }
    exiftool.write(
        path, *(f"-{key}={value}" for key, value in wanted.items()), "-IFD0:Orientation=6"
    )
    return wanted


@pytest.mark.parametrize("source", [".jpg", ".png", ".tif", ".webp"])
def test_metadata_crosses_formats(tmp_path, exiftool, source):
    wanted = tagged(tmp_path / f"in{source}", exiftool)
    for target in (".jpg", ".png", ".tif", ".webp", ".heic"):
        result = tmp_path / f"out{target}"
        said = cli("enhance", tmp_path / f"in{source}", "-o", result, "--strength", 0).output
        found = exiftool(result)
        lost = [key for key, value in wanted.items() if found.get(key) != value]
        assert lost == ["IPTC:Keywords"] * ("not carried over: IPTC" in said)
        assert not lost or target in (".webp", ".heic")
        photo = read_photo(result)
        assert photo.metadata.icc == profiles.display_p3()
        assert found["IFD0:Orientation"] == 6
        assert psnr(photo.pixels, np.rot90(scene(), -1) if target == ".heic" else scene()) > 30


def test_real_cameras_lose_no_tag(tmp_path, exiftool, data):
    cli("enhance", data / "camera", "-o", tmp_path)
    for source in (data / "camera").iterdir():
        before, after = exiftool(source), exiftool(tmp_path / source.name)
        assert [
            key for key in before if not key.startswith(EXEMPT) and after.get(key) != before[key]
        ] == []
        assert not any(key.startswith(("IFD1:", "MPImage")) for key in after)


def test_maker_notes_survive_a_trip_through_tiff(tmp_path, exiftool, data):
    chain = [
        data / "camera/olympus-makernote.jpg",
        tmp_path / "a.tif",
        tmp_path / "b.tif",
        tmp_path / "c.jpg",
    ]
    for source, target in pairwise(chain):
        cli("enhance", source, "-o", target)
    notes = [
        {k: v for k, v in exiftool(path).items() if k.startswith("Olympus:")} for path in chain
    ]
    assert len(notes[0]) > 5 and all(each == notes[0] for each in notes)


def test_no_stale_thumbnail(tmp_path, exiftool):
    thumbnail = save(tmp_path / "thumb.jpg", scene(24, 16))
    exiftool.write(
        save(tmp_path / "a.jpg"),
        f"-ThumbnailImage<={thumbnail}",
        "-Artist=me",
        "-XMP-xmp:ThumbnailImage=old",
        "-XMP-GCamera:MicroVideoOffset=9",
    )
    assert thumbnail.read_bytes() in (tmp_path / "a.jpg").read_bytes()
    cli("enhance", tmp_path / "a.jpg", "-o", tmp_path / "b.jpg")
    assert thumbnail.read_bytes() not in (tmp_path / "b.jpg").read_bytes()
    found = exiftool(tmp_path / "b.jpg")
    assert found["IFD0:Artist"] == "me" and not any(
        "Thumbnail" in key or "Video" in key for key in found
    )


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_stripping_leaves_orientation_and_profile(tmp_path, exiftool, suffix):
    source, result = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    tagged(source, exiftool)
    exiftool.write(source, "-Comment=secret", "-Artist=secret")
    cli("enhance", source, "-o", result, "--strip-metadata")
    found = exiftool(result)
    assert not found.keys() & TAGS.keys() and b"secret" not in result.read_bytes()
    assert (
        found["IFD0:Orientation"] == 6 and read_photo(result).metadata.icc == profiles.display_p3()
    )


def test_a_cameras_adobe_rgb_is_known_without_a_profile(tmp_path, exiftool):
    exiftool.write(save(tmp_path / "a.jpg"), "-InteropIndex=R03", "-ColorSpace=65535")
    cli("enhance", tmp_path / "a.jpg", "-o", tmp_path / "b.jpg", "--strip-metadata")
    assert colour_space(read_photo(tmp_path / "b.jpg")).matrix[0, 0] == pytest.approx(
        1.398, abs=0.002
    )


def test_a_profile_longer_than_one_segment(tmp_path):
    profile = profiles.SRGB + bytes(range(256)) * 600
    cli("enhance", save(tmp_path / "a.jpg", icc_profile=profile), "-o", tmp_path / "b.jpg")
    assert Image.open(tmp_path / "b.jpg").info["icc_profile"] == profile


@pytest.mark.parametrize(("source", "target"), list(permutations([".jpg", ".png", ".tif"], 2)))
def test_print_resolution_crosses_formats(tmp_path, exiftool, source, target):
    cli("enhance", save(tmp_path / f"a{source}", dpi=(300, 300)), "-o", tmp_path / f"b{target}")
    found = exiftool(tmp_path / f"b{target}")
    assert (
        300 in (found.get("IFD0:XResolution"), found.get("JFIF:XResolution"))
        or found["PNG-pHYs:PixelsPerUnitX"] == 11811
    )


def test_comparison_is_upright_and_private(tmp_path, exiftool):
    tagged(tmp_path / "a.jpg", exiftool)
    cli("enhance", tmp_path / "a.jpg", "-o", tmp_path / "out", "--compare")
    picture = tmp_path / "out/a.jpg.compare.jpg"
    assert psnr(pixels_of(picture)[:, :64], np.rot90(scene(), -1)) > 30
    assert pixels_of(picture).shape == (96, 128, 3) and "GPS:GPSLatitude" not in exiftool(picture)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_turning_agrees_with_pillow(orientation):
    image = Image.fromarray(scene())
    image.getexif()[274] = orientation
    assert np.array_equal(turned(scene(), orientation), ImageOps.exif_transpose(image))

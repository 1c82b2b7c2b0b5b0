"""A smaller result still says truly where each of its pixels is, and what lens saw it."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

from tests.media.files import encoded, png, written, xmp
from tests.support import psnr, save, scene
from uieplug.media.framing import PixelMap
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.formats import decode_photo, encode_photo, read_photo
from uieplug.media.photo.resizing import shrunk
from uieplug.media.scaled_side_files import scaled_side_file


def halved(source):
    result = encode_photo(shrunk(read_photo(source), 48), source.suffix)
    return written(source.with_stem("small"), result)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float16, np.float64])
def test_pixels_are_averaged_and_a_photo_that_fits_is_left_alone(dtype):
    photo = Photo(scene().astype(dtype), bands=(scene()[..., 0].astype(dtype),))
    small, means = shrunk(photo, 48), scene().reshape(32, 2, 48, 2, 3).mean(axis=(1, 3))
    assert small.pixels.dtype == dtype and np.abs(small.pixels - means).max() <= 0.5
    assert np.abs(small.bands[0] - means[..., 0]).max() <= 0.5
    assert shrunk(photo, 96) is photo and shrunk(photo, 1).pixels.shape == (1, 1, 3)


@pytest.mark.parametrize("mark", ["alpha", "no_data", "coverage", "nan"])
def test_holes_stay_holes_and_tint_nothing(mark):
    seen = np.hypot(*np.mgrid[-32:32, -48:48]) < 25
    pixels = np.where(seen[..., None], 0.25, np.full(3, np.nan if mark == "nan" else 1))
    marks = {"alpha": seen.astype(float), "no_data": 1.0, "coverage": seen}
    small = shrunk(Photo(pixels, **({mark: marks[mark]} if mark in marks else {})), 35)
    assert np.allclose(small.pixels[small.visible()], 0.25)
    assert small.visible().mean() == pytest.approx(seen.mean(), abs=0.06)


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
@pytest.mark.parametrize("stated", [1, 4])
def test_the_sensor_keeps_its_size(tmp_path, exiftool, suffix, stated):
    """Also where an earlier program shrank the photo and left the camera's tags."""
    source = save(tmp_path / f"a{suffix}")
    tags = {"ExifImageWidth": 96 * stated, "ExifImageHeight": 64 * stated, "FocalLength": 14}
    tags |= {"FocalPlaneXResolution": 1000.5 * stated, "FocalPlaneYResolution": 900 * stated}
    tags["SubjectArea"] = f"{40 * stated} {20 * stated} {8 * stated}"
    exiftool.write(source, *(f"-ExifIFD:{name}={value}" for name, value in tags.items()))
    found = exiftool(halved(source))
    assert [found[f"ExifIFD:{name}"] for name in tags] == [48, 32, 14, 500.25, 450, "20 10 4"]


def test_xmp_in_attributes_and_elements():
    def packet(full, left, height, resolution, lengths):
        return xmp(
            f'GPano:FullPanoWidthPixels="{full}" GPano:CroppedAreaLeftPixels="{left}" '
            f'GPano:PoseHeadingDegrees="90" exif:FocalPlaneXResolution="{resolution}" '
            f'drone-dji:DewarpData="2024-01-02;{lengths},-0.26"',
            f"<exif:PixelYDimension>{height}</exif:PixelYDimension>",
        )

    before = Metadata(xmp=packet(200, 52, 64, "300/7", "80.5,81.0,-3.0,2.0"))
    lengths = "40.250000,40.500000,-1.500000,1.000000"
    after = shrunk(Photo(scene(), metadata=before), 48).metadata
    assert after.xmp == packet(100, 26, 32, "150000/7000", lengths)


@pytest.mark.parametrize("raster_type", [1, 2])
def test_a_geotiff_covers_the_same_ground(tmp_path, raster_type):
    matrix = (0.1, 0.02, 0, 500, 0.03, -0.1, 0, 4000, 0, 0, 0, 0, 0, 0, 0, 1)
    geo = [(33550, "d", 3, (0.1, 0.2, 0)), (33922, "d", 6, (4, 6, 0, 500, 4000, 0))]
    geo += [(34264, "d", 16, matrix), (34735, "H", 8, (1, 1, 0, 1, 1025, 0, 1, raster_type))]
    tifffile.imwrite(tmp_path / "a.tif", scene(), extratags=geo, byteorder=">")

    def corners(path):
        with tifffile.TiffFile(path) as file:
            page = file.pages[0]
            scale, tie, matrix = (np.array(page.tags[tag].value) for tag in (33550, 33922, 34264))
        places = np.array([(0, 0), page.shape[1::-1]]) - (0.5 if raster_type == 2 else 0)
        matrix = matrix.reshape(4, 4)[:2]
        by_tie_point = tie[3:5] + (places - tie[:2]) * scale[:2] * (1, -1)
        return by_tie_point, places @ matrix[:, :2].T + matrix[:, 3]

    assert np.allclose(corners(halved(tmp_path / "a.tif")), corners(tmp_path / "a.tif"), rtol=0)


def test_a_png_keeps_its_scale(tmp_path):
    result = halved(written(tmp_path / "a.png", png(sCAL=b"\x010.001\x000.002")))
    assert b"sCAL\x010.002\x000.004" in result.read_bytes()


def test_side_files_are_scaled_or_left_out():
    squeezed = PixelMap.resizing((8, 8), (4, 2))
    world = scaled_side_file("a.JGW", b"2\r\n0\r\n0\r\n-2\r\n101\r\n199\r\n", squeezed)
    assert world == b"4\n0\n0\n-8\n102\n196\n"
    aux = b"<PAMDataset><GeoTransform>100, 2, 0, 200, 0, -2</GeoTransform></PAMDataset>"
    numbers = scaled_side_file("a.png.aux.xml", aux, squeezed)[26:-28].split(b",")
    assert [float(number) for number in numbers] == [100, 4, 0, 200, 0, -8]
    for name, data in [("a.tfw", b"2 0"), ("a.rpb", b"1"), ("a.png.aux.xml", b"<GCPList/>")]:
        assert scaled_side_file(name, data, squeezed) is None
        assert scaled_side_file(name, data, PixelMap.resizing((8, 8), (8, 8))) == data
    assert scaled_side_file("a.prj", b"GEOGCS", squeezed) == b"GEOGCS"


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".heic"])
def test_a_chosen_quality_outranks_the_files_own(suffix):
    photo = replace(decode_photo(encoded("PNG"), ".png"), quality=None)
    low, high, own = (encode_photo(photo, suffix, quality) for quality in (20, 70, None))
    assert len(low) < len(high) < len(own)
    assert psnr(decode_photo(low, suffix).pixels, scene()) > 22

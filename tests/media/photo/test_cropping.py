"""A cropped or straightened photo says truly where each of its pixels is, or names what it lost."""

import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import uieplug
from tests.media.files import encoded, enhanced, jpeg, png, said, written, xmp
from tests.support import save, scene
from uieplug.media.framing import Crop, Framing
from uieplug.media.photo.base import Photo
from uieplug.media.photo.cropping import cropped, cutout_of
from uieplug.media.photo.formats import read_photo
from uieplug.media.photo.trailer import INSTA360_MARK
from uieplug.media.pixels import convert

CROP, PART = ("--crop", "41x30+21+8"), np.s_[8:38, 21:62]
TURN, UNCHANGED = ("--straighten", 6), ("--method", "identity")
FRAMINGS = [CROP, (*CROP, *TURN), (*CROP, *TURN, "--max-size", 20)]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_both_are_of_the_upright_picture(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    source = save(tmp_path / "a.png", scene(96, 80), exif=exif)
    with (
        Image.open(source) as before,
        Image.open(enhanced(source, None, *UNCHANGED, *CROP, *TURN)) as after,
    ):
        assert after.getexif()[0x0112] == orientation
        upright, found = (np.array(ImageOps.exif_transpose(each)) for each in (before, after))
    expected = uieplug.enhance(upright, "identity", straighten=6)[PART]
    assert np.abs(found - 1.0 * expected).max() <= 1


@pytest.mark.parametrize("turn", [(), TURN])
@pytest.mark.parametrize(("dtype", "count"), [("u1", 1), ("u2", 4), ("f2", 3), ("f4", 5)])
def test_every_kind_of_sample_is_as_in_the_whole_result(tmp_path, turn, dtype, count):
    samples = convert(np.dstack([scene(), scene()[::-1]])[..., :count], dtype)
    samples[14:24, 30:44] = np.nan if dtype == "f4" else 0
    kind = {"photometric": "rgb", "extrasamples": [2, 0][: count - 3]} if count > 1 else {}
    tifffile.imwrite(tmp_path / "a.tif", samples.squeeze(), **kind)
    options = "--method", "balance", "--denoise-luma", 1, *turn
    whole = tifffile.imread(enhanced(tmp_path / "a.tif", None, *options))
    part = tifffile.imread(enhanced(tmp_path / "a.tif", None, *options, *CROP))
    assert part.dtype == dtype and np.array_equal(part, whole[PART], equal_nan=True)


@pytest.mark.parametrize("mark", ["alpha", "no_data", "coverage", "nan"])
def test_holes_stay_holes_and_tint_nothing(mark):
    seen = np.hypot(*np.mgrid[-31.5:32, -47.5:48]) < 20
    pixels = np.where(seen[..., None], 0.25, np.full(3, np.nan if mark == "nan" else 1))
    marks = {"alpha": seen.astype(float), "no_data": 1.0, "coverage": seen}
    photo = Photo(pixels, bands=(pixels[..., 0],), **({mark: marks[mark]} if mark in marks else {}))
    turned = cropped(photo, cutout_of(photo, Framing(None, 12)))
    assert np.allclose(turned.pixels[turned.visible()], 0.25)
    assert mark == "alpha" or np.allclose(turned.bands[0][turned.visible()], 0.25)
    assert turned.visible().sum() == pytest.approx(seen.sum(), rel=0.01)


def test_an_overshoot_makes_no_hole():
    pixels = np.random.default_rng(0).choice(np.uint8([1, 255]), (40, 40, 3))
    cutout = Framing(Crop(30, 30, 1, 1), 5).cutout(40, 40)
    assert cropped(Photo(pixels), cutout).pixels.min() == 0
    assert cropped(Photo(pixels, no_data=0), cutout).pixels.min() == 1


def ramps():
    """Each pixel holds 500 times the column and row of its centre."""
    rows, columns = np.mgrid[:64, :96] + 0.5
    return np.uint16(500 * np.dstack([columns, rows, rows]))


def assert_in_place(result, old, new):
    """`old` and `new` are 2×3, from a place in the input and in the result to one on the map."""
    found = read_photo(result).pixels / 500
    rows, columns = np.mgrid[: found.shape[0], : found.shape[1]] + 0.5
    came_from = np.dstack([found[..., :2], np.ones_like(rows)]) @ np.transpose(old)
    stated = np.dstack([columns, rows, np.ones_like(rows)]) @ np.transpose(new)
    assert np.abs(stated - came_from).max() < 0.01  # a tenth of a pixel


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("raster_type", [1, 2])
@pytest.mark.parametrize("form", ["scale", "matrix"])
def test_each_pixel_of_a_geotiff_stays_on_its_ground(tmp_path, framing, raster_type, form):
    matrix = (0.1, 0.02, 0, 500, 0.03, -0.1, 0, 4000, 0, 0, 0, 0, 0, 0, 0, 1)
    by_scale = [(33550, "d", 3, (0.1, 0.12, 0)), (33922, "d", 6, (4, 6, 0, 500, 4000, 0))]
    geo = by_scale if form == "scale" else [(34264, "d", 16, matrix)]
    geo += [(34735, "H", 8, (1, 1, 0, 1, 1025, 0, 1, raster_type))]
    tifffile.imwrite(source := tmp_path / "a.tif", ramps(), extratags=geo, byteorder=">")

    def to_map(path):
        with tifffile.TiffFile(path) as file:
            tags = {tag.code: tag.value for tag in file.pages[0].tags}
        if 34264 in tags:
            assert not tags.keys() & {33550, 33922}
            found = np.reshape(tags[34264], (4, 4))[:2, (0, 1, 3)]
        else:
            (across, down, _), (i, j, _, x, y, _) = tags[33550], tags[33922]
            found = np.array([[across, 0, x - i * across], [0, -down, y + j * down]])
        found[:, 2] -= found[:, :2].sum(axis=1) / 2 * (raster_type == 2)
        return found

    result = enhanced(source, None, *UNCHANGED, *framing)
    assert_in_place(result, to_map(source), to_map(result))


@pytest.mark.parametrize("framing", FRAMINGS)
def test_side_files_follow_or_are_named(tmp_path, framing):
    tifffile.imwrite(source := tmp_path / "a.tif", ramps())
    written(tmp_path / "a.tfw", b"0.1\n0.03\n0.02\n-0.1\n500.06\n3999.965\n")
    notes = (
        b"<PAMDataset><GeoTransform>500, 0.1, 0.02, 4000, 0.03, -0.1</GeoTransform></PAMDataset>"
    )
    written(tmp_path / "a.tif.aux.xml", notes)
    written(tmp_path / "a.kml", b"<kml><GroundOverlay/></kml>")
    written(tmp_path / "a.tif.xmp", xmp(elements="<mwg-rs:Regions>face</mwg-rs:Regions>"))
    written(tmp_path / "a.xmp", xmp('xmp:Rating="5" exif:PixelXDimension="96"'))
    written(tmp_path / "a.prj", b"GEOGCS")
    lost = said(source, None, *framing)
    assert "a.kml, which" in lost and "a.tif.xmp, which" in lost and lost.count("which") == 2

    old, result = [[0.1, 0.02, 500], [0.03, -0.1, 4000]], tmp_path / "result-a.tif"
    world = np.loadtxt(tmp_path / "result-a.tfw").reshape(3, 2).T
    world[:, 2] -= world[:, :2].sum(axis=1) / 2
    assert_in_place(result, old, world)
    numbers = (tmp_path / "result-a.tif.aux.xml").read_text()[26:-28].split(",")
    assert_in_place(result, old, np.array(numbers, float).reshape(2, 3)[:, (1, 2, 0)])
    width = read_photo(result).pixels.shape[1]
    assert f'"5" exif:PixelXDimension="{width}"' in (tmp_path / "result-a.xmp").read_text()


def test_an_rpc_model_moves_with_a_crop_and_cannot_be_turned(tmp_path):
    model = [0, 0, 32, 48, 0, 0, 0, 32, 48] + [0] * 83
    tifffile.imwrite(source := tmp_path / "a.tif", scene(), extratags=[(50844, "d", 92, model)])
    with tifffile.TiffFile(enhanced(source, None, *UNCHANGED, *CROP)) as file:
        assert file.pages[0].tags[50844].value[:9] == (0, 0, 24, 27, 0, 0, 0, 32, 48)
    assert "RPC" in said(source, None, *TURN)
    with tifffile.TiffFile(tmp_path / "result-a.tif") as file:
        assert 50844 not in file.pages[0].tags


def test_a_microscopes_pixels_keep_their_size(tmp_path):
    tifffile.imwrite(
        source := tmp_path / "a.tif", scene(), ome=True, metadata={"PhysicalSizeX": 2.5}
    )
    with tifffile.TiffFile(enhanced(source, None, *UNCHANGED, *CROP)) as file:
        assert 'PhysicalSizeX="2.5"' in file.ome_metadata and ' SizeX="41"' in file.ome_metadata


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_the_lens_keeps_its_focal_length_in_pixels(tmp_path, exiftool, suffix):
    source = save(tmp_path / f"a{suffix}")
    tags = {"ExifImageWidth": 96, "ExifImageHeight": 64, "FocalLength": 14}
    tags |= {"FocalPlaneXResolution": 1000.5, "FocalLengthIn35mmFormat": 24}
    tags |= {"SubjectArea": "50 20 40 6", "SubjectLocation": "5 5", "LensModel": "Fisheye"}
    exiftool.write(source, *(f"-ExifIFD:{name}={value}" for name, value in tags.items()))
    found = exiftool(enhanced(source, None, *UNCHANGED, "--crop", "48x32+20+10"))
    expected = [48, 32, 14, 1000.5, 48, "30 10 36 6", None, "Fisheye"]
    assert [found.get(f"ExifIFD:{name}") for name in tags] == expected
    assert "ExifTool:Warning" not in found


def packet(left, top, width, height, centre, offset):
    return (
        f'GPano:FullPanoWidthPixels="200" GPano:CroppedAreaLeftPixels="{left}" '
        f'GPano:CroppedAreaTopPixels="{top}" GPano:CroppedAreaImageWidthPixels="{width}" '
        f'GPano:CroppedAreaImageHeightPixels="{height}" '
        f'drone-dji:CalibratedOpticalCenterX="{centre}" '
        f'drone-dji:DewarpData="2024-01-02;80.500000,81.000000,{offset},-0.26"'
    )


def test_a_panorama_and_a_calibration_follow_a_crop(tmp_path):
    def source(width):
        text = xmp(packet(52, 18, width, 64, 48, "-3.0,2.0"))
        return written(tmp_path / "a.jpg", encoded("JPEG", xmp=text))

    def result():
        return read_photo(tmp_path / "result-a.jpg").metadata.xmp.decode()

    assert not said(source(96), None, *CROP)
    assert packet(73, 26, 41, 30, 27, "3.500000,11.000000") in result()
    lost = said(source(96), None, *TURN)
    assert "panorama" in lost and "calibration" in lost
    assert "GPano:" not in result() and "Dewarp" not in result()
    assert "panorama" in said(source(192), None, *CROP)  # an earlier program has shrunk it


def test_a_maker_notes_preview_does_not_show_what_was_cut_away(tmp_path):
    exif, preview = Image.Exif(), encoded("JPEG", scene(32, 24))
    exif.get_ifd(0x8769)[0x927C] = b"before" + preview + b"after"
    result = enhanced(save(tmp_path / "a.jpg", exif=exif), None, *UNCHANGED, *CROP)
    assert b"before\xff" + bytes(len(preview) - 3) + b"\xff\xd9after" in result.read_bytes()


PATH = b"Photoshop 3.0\0" + struct.pack(">4sH2xI", b"8BIM", 2000, 4) + b"knot"


@pytest.mark.parametrize(
    ("name", "data", "sign", "words"),
    [
        ("a.jpg", lambda: jpeg() + b"lens" + INSTA360_MARK, INSTA360_MARK, "Insta360"),
        ("a.jpg", lambda: jpeg((0xE3, b"_JPSJPS_\0\4\0\2\2\1")), b"_JPSJPS_", "stereo pair"),
        ("a.jpg", lambda: jpeg((0xED, PATH)), b"knot", "Photoshop paths"),
        ("a.jpg", lambda: encoded("JPEG", xmp=xmp('GImage:Data="eye"')), b"eye", "second picture"),
        ("a.jpg", lambda: jpeg((0xE3, encoded("JPEG")), (0xE3, b"rest")), b"rest", "preview"),
        ("a.png", lambda: png(sTER=b"\0"), b"sTER", "stereo pair"),
        ("a.png", lambda: png(oFFs=bytes(9)), b"oFFs", "place on a page"),
    ],
)
def test_what_holds_only_for_the_whole_is_dropped_and_named(tmp_path, name, data, sign, words):
    source, result = written(tmp_path / name, data()), tmp_path / f"result-{name}"
    said(source, None, "--crop", "96x64+0+0")
    assert sign in result.read_bytes()
    assert words in said(source, None, *CROP) and sign not in result.read_bytes()

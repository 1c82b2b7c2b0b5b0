"""Pixels are read and written as what they are."""

import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.media import profiles
from tests.media.files import enhanced, png, said, written
from tests.support import cli, delta_e, pixels_of, save, scene
from uieplug.correction import srgb
from uieplug.media.colour.icc import from_icc
from uieplug.media.photo.formats import read_photo
from uieplug.media.photo.spaces import colour_space

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BALANCE = ("--method", "balance")
P3, PQ = bytes([12, 13, 0, 1]), bytes([9, 16, 0, 1])


def light(dtype=np.float32):
    return srgb.to_linear(scene(320, 240) / 255).astype(dtype)


def tiff(path, pixels, no_data=None, **settings):
    tags = [] if no_data is None else [(42113, "s", 0, no_data)]
    tifffile.imwrite(path, pixels, extratags=tags, **{"photometric": "rgb", **settings})
    return path


@pytest.mark.parametrize(
    ("dtype", "fill", "tag"),
    [
        ("f4", np.finfo("f4").min, None),
        ("f4", np.finfo("f4").max, "3.40282e+38"),  # as GDAL used to round it
        ("f4", -1, None),
        ("f4", 65535, None),
        ("f4", np.inf, "-1.7976931348623157e+308"),
        ("f8", -1e308, None),
        ("f2", -9999, "-9999"),
    ],
)
def test_fill_takes_no_part_however_it_is_marked(tmp_path, dtype, fill, tag):
    filled, blank = light(dtype), light(dtype)
    filled[:150], blank[:150] = fill, np.nan
    filled[200, 7, 1], blank[200, 7] = fill, np.nan  # in one band alone
    holes = np.isnan(blank)
    result = tifffile.imread(enhanced(tiff(tmp_path / "a.tif", filled, tag), None, *BALANCE))
    expected = tifffile.imread(enhanced(tiff(tmp_path / "b.tif", blank), None, *BALANCE))
    assert np.array_equal(result[holes], filled[holes])
    assert np.array_equal(result[~holes], expected[~holes])
    assert np.abs(result[~holes] - filled[~holes]).mean() > 0.01


@pytest.mark.parametrize("options", [(), ("--consistent",)])
def test_a_glint_stays_one_and_spares_its_surroundings(tmp_path, options):
    results = []
    for level in (1, 500):
        pixels = light()
        pixels[100:104, 100:104] = level
        source = tiff(tmp_path / f"{level}.tif", pixels)
        results.append(tifffile.imread(enhanced(source, None, *BALANCE, *options)))
    results[0][100:104, 100:104] *= 500
    assert np.allclose(*results, rtol=1e-4, atol=1e-6)


def test_holes_take_no_part_when_floats_become_integers(tmp_path):
    pixels = light()
    pixels[:120] = -9999
    source = tiff(tmp_path / "a.tif", pixels, "-9999")
    expected = srgb.from_linear(tifffile.imread(enhanced(source, None, *BALANCE))[120:])
    result = pixels_of(enhanced(source, ".png", *BALANCE))
    assert not result[:120].any() and delta_e(result[120:], expected) < 1
    assert "no-data" in said(source, ".png")


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_no_data_outlives_stripping_and_gains_no_pixels(tmp_path, dtype):
    pixels = scene(320, 240).clip(min=1) if dtype is np.uint8 else light().clip(min=1e-4)
    pixels[:20] = 0
    result = enhanced(tiff(tmp_path / "a.tif", pixels, "0"), None, *BALANCE, "--strip-metadata")
    with tifffile.TiffFile(result) as file:
        assert file.pages[0].tags[42113].value == "0"
        assert np.array_equal(file.asarray() == 0, pixels == 0)


@pytest.mark.parametrize("tag", ["-9999", "nan", "0.5"])
def test_a_no_data_value_that_no_sample_can_have(tmp_path, tag):
    marked, plain = (tiff(tmp_path / f"{n}.tif", scene(), t) for n, t in enumerate((tag, None)))
    assert np.array_equal(*(tifffile.imread(enhanced(each)) for each in (marked, plain)))


def test_no_data_in_a_palette_is_an_index(tmp_path):
    index, palette = scene()[..., 1], np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))
    hole = index[0, 0]
    source = tiff(tmp_path / "a.tif", index, str(hole), photometric="palette", colormap=palette)
    with tifffile.TiffFile(enhanced(source)) as file:
        assert np.array_equal(file.asarray()[..., 3] == 0, index == hole)
        assert 42113 not in file.pages[0].tags


@pytest.mark.parametrize(
    ("colours", "kinds"), [(3, [0]), (3, [0, 2]), (3, [2, 0, 0]), (3, [0, 1]), (1, [0])]
)
def test_further_bands_are_copied_and_hide_nothing(tmp_path, colours, kinds):
    picture, noise = scene()[..., :colours], np.random.default_rng(0).integers(0, 3, (64, 96), "u1")
    extra = np.dstack(
        [noise + at if kind == 0 else 0 * noise + 255 for at, kind in enumerate(kinds)]
    )
    layout = {"photometric": "rgb" if colours == 3 else "minisblack"}
    plain = tiff(tmp_path / "plain.tif", picture.squeeze(), **layout)
    layout |= {"extrasamples": kinds, "planarconfig": "contig"}
    source = tiff(tmp_path / "a.tif", np.dstack([picture, extra]), **layout)
    with tifffile.TiffFile(enhanced(source)) as file:
        assert file.pages[0].extrasamples == tuple(2 if kind else 0 for kind in kinds)
        result = file.asarray()
    assert np.array_equal(result[..., colours:], extra)
    assert np.array_equal(result[..., :colours].squeeze(), tifffile.imread(enhanced(plain)))
    assert "bands" in said(source, ".jpg") and not said(source)


def test_cicp_outranks_a_profile(tmp_path):
    def result(suffix, **chunks):
        return enhanced(written(tmp_path / "a.png", png(**chunks)), suffix, *BALANCE)

    for suffix in (".png", ".tif"):
        expected = pixels_of(result(suffix, cICP=PQ))
        assert np.array_equal(pixels_of(result(suffix, cICP=PQ, icc=profiles.SRGB)), expected)
        assert not np.array_equal(pixels_of(result(suffix, icc=profiles.SRGB)), expected)
    # In another format the fallback would count, so it stays only if it says the same.
    p3 = profiles.display_p3()
    assert read_photo(result(".jpg", cICP=P3, icc=p3)).metadata.icc == p3
    assert not read_photo(result(".jpg", cICP=PQ, icc=p3)).metadata.icc
    assert not read_photo(result(".jpg", cICP=bytes([1, 13, 0, 1]), icc=p3)).metadata.icc


def test_other_ways_in_which_png_states_its_colours(tmp_path):
    picture, linear = scene(), srgb.to_linear(scene() / 255)
    p3 = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
    files = [
        png(np.uint8(16.5 + picture * (219 / 255)), cICP=bytes([1, 13, 0, 0])),
        png(np.uint8(0.5 + 255 * linear ** (1 / 1.5)), gAMA=struct.pack(">I", 66667)),
        png(profiles.converted(picture, profiles.SRGB, profiles.display_p3()), cHRM=p3),
        png(gAMA=struct.pack(">I", 45455)),
        png(gAMA=struct.pack(">I", 100_000), sRGB=b"\0"),
        png(gAMA=bytes(4), cHRM=bytes(32)),
    ]
    for data in files:
        result = enhanced(written(tmp_path / "a.png", data), ".tif", "--strength", 0)
        assert delta_e(pixels_of(result), picture) < 1


@pytest.mark.parametrize(
    "profile",
    [profiles.camera(), profiles.camera(1), profiles.with_three_gammas()],
    ids=["table", "linear table", "three curves"],
)
@pytest.mark.parametrize("options", [(), ("--consistent",)])
def test_profiles_that_a_matrix_and_a_curve_cannot_state(tmp_path, profile, options):
    def shown(path):
        return profiles.converted(pixels_of(path), profile, profiles.SRGB)

    source = save(tmp_path / "a.png", scene(128, 96), icc_profile=profile)
    expected = pixels_of(
        enhanced(save(tmp_path / "b.png", shown(source)), None, *BALANCE, *options)
    )
    result = enhanced(source, None, *BALANCE, *options)
    assert Image.open(result).info["icc_profile"] == profile
    # Eight bits of linear light are coarse in the shadows, which a dive's table stretches.
    assert delta_e(shown(result), expected) < 1.8 < delta_e(shown(source), expected)
    unchanged = enhanced(source, None, "--strength", 0, *options)
    assert np.array_equal(pixels_of(unchanged), pixels_of(source))


def test_linear_light_is_not_cut_to_8_bits(tmp_path):
    source = tiff(tmp_path / "a.tif", light() / 8, iccprofile=profiles.camera(1))
    result = read_photo(enhanced(source, ".webp", "--strength", 0))
    expected = from_icc(profiles.camera(1)).to_srgb(light().T / 8).T
    assert not result.metadata.icc and np.abs(result.pixels - 255 * expected).max() < 1


def test_a_table_is_inverted_without_a_table_for_the_way_back():
    space, values = from_icc(profiles.camera()), np.random.default_rng(0).random((3, 2000))
    grey = np.full_like(values, 0.5)
    change = space.change_towards(grey, space.to_light(grey), space.to_light(values))
    assert np.abs(grey + change - values).max() < 2 / 255


def test_a_profile_that_names_an_hdr_curve(tmp_path):
    profile = profiles.assembled({b"cicp": b"cicp" + bytes(4) + PQ})
    assert from_icc(profile).white == pytest.approx(0.58, abs=0.005)  # ITU-R BT.2408


def test_a_comparison_keeps_a_cameras_adobe_rgb(tmp_path, exiftool):
    exiftool.write(save(tmp_path / "a.jpg"), "-InteropIndex=R03", "-ColorSpace=65535")
    cli("enhance", tmp_path / "a.jpg", "-o", tmp_path / "out", "--compare")
    assert colour_space(read_photo(tmp_path / "out/a.jpg.compare.jpg")) is not None

"""TIFFs whose samples are not plain RGB, and files that use only some of their bits."""

import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from tests.media import profiles
from tests.media.files import directory, enhanced, longs, png, said, written
from tests.support import pixels_of, psnr, run, save, scene
from uieplug.errors import FileError
from uieplug.media.photo.formats import read_photo

TWELVE = (scene() / 255 * 4095).round().astype(np.uint16)
FULL = (TWELVE / 4095 * 65535).round().astype(np.uint16)
SEEN = np.hypot(*np.mgrid[-32:32, -48:48]) < 25


def copied(source):
    return enhanced(source, None, "--strength", 0)


def by_hand(path, strip, height=64, width=96, **shorts):
    """One strip, under tags such as `_258=[12]`."""
    tags = {int(tag[1:]): (3, struct.pack(f"<{len(v)}H", *v)) for tag, v in shorts.items()}
    numbers = {256: width, 257: height, 273: 8, 279: len(strip)}
    tags |= {tag: (4, longs(value)) for tag, value in numbers.items()}
    strip += bytes(len(strip) % 2)
    entries = [(tag, *entry) for tag, entry in sorted(tags.items())]
    start = 8 + len(strip)
    return written(path, b"II*\0" + longs(start) + strip + directory(start, entries))


def packed(samples, bits):
    planes = (samples[..., None] >> np.arange(bits)[::-1]) & 1
    return np.packbits(planes.reshape(len(samples), -1), axis=1).tobytes()


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_packed_bits_become_sixteen(tmp_path, bits):
    samples = (scene() / 255 * (2**bits - 1)).round().astype(np.uint16)
    source = by_hand(tmp_path / "a.tif", packed(samples, bits), _258=[bits] * 3, _262=[2], _277=[3])
    expected = (samples / (2**bits - 1) * 65535).round()
    assert np.array_equal(tifffile.imread(copied(source)), expected)


@pytest.mark.parametrize("bits", [1, 2, 4])
@pytest.mark.parametrize("photometric", [0, 1])
def test_few_bits_become_eight(tmp_path, bits, photometric):
    samples = scene()[..., 1] >> (8 - bits)
    source = by_hand(tmp_path / "a.tif", packed(samples, bits), _258=[bits], _262=[photometric])
    assert np.array_equal(tifffile.imread(copied(source)), Image.open(source).convert("L"))


def gdal_says(*items):
    return [(42112, "s", 0, f"<GDALMetadata>{''.join(items)}</GDALMetadata>")]


@pytest.mark.parametrize("photometric", ["rgb", "minisblack"])
def test_gdals_order_of_colours_counts_and_its_statistics_go(tmp_path, photometric):
    names = [
        f'<Item name="COLORINTERP" sample="{at}" role="colorinterp">{name}</Item>'
        for at, name in enumerate(("Green", "Blue", "Red"))
    ]
    tags = gdal_says('<Item name="STATISTICS_MAXIMUM" sample="0">99</Item>', *names)
    stored, source = scene()[..., [1, 2, 0]], tmp_path / "a.tif"
    tifffile.imwrite(source, stored, photometric=photometric, planarconfig=1, extratags=tags)
    expected = pixels_of(enhanced(save(tmp_path / "b.png")))
    with tifffile.TiffFile(enhanced(source)) as file:
        assert np.array_equal(file.asarray(), expected[..., [1, 2, 0]])
        assert file.pages[0].tags[42112].value == gdal_says(*names)[0][3]
    assert np.array_equal(tifffile.imread(enhanced(source, None, "--strip-metadata")), expected)


def test_gdals_no_data_for_all_bands_makes_holes(tmp_path):
    pixels = np.where(SEEN[..., None], scene().clip(max=199), np.uint8(200))
    tags = gdal_says('<Item name="NODATA_VALUES">200 200 200</Item>')
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=tags)
    with tifffile.TiffFile(enhanced(tmp_path / "a.tif")) as file:
        assert np.array_equal((file.asarray() != 200).any(axis=2), SEEN)
        assert 42113 not in file.pages[0].tags  # which would count for each band alone


@pytest.mark.parametrize("name", ["a.tif.msk", "a.png.msk", "a.bmp.aux.xml"])
def test_holes_that_a_side_file_marks_take_no_part(tmp_path, name):
    pixels = scene().clip(1) * SEEN[..., None]
    source, cut_out = tmp_path / name[:5], tmp_path / "b.png"
    Image.fromarray(pixels).save(source)
    Image.fromarray(np.dstack([pixels, np.uint8(255) * SEEN])).save(cut_out)
    if name.endswith(".msk"):
        tifffile.imwrite(tmp_path / name, np.uint8(255) * SEEN, compression="zlib")
    else:
        band = b"<PAMRasterBand><NoDataValue>0.00000000000000E+00</NoDataValue></PAMRasterBand>"
        written(tmp_path / name, b"<PAMDataset>%s</PAMDataset>" % (3 * band))
    expected = np.array(Image.open(enhanced(cut_out)))[..., :3]
    assert np.abs(pixels_of(enhanced(source)) - expected.astype(int)).max() <= 1
    assert not said(source)


def test_holes_in_a_side_file_that_is_left_behind_are_named(tmp_path):
    tifffile.imwrite(tmp_path / "a.jpg.msk", np.uint8(255) * SEEN)
    assert said(save(tmp_path / "a.jpg"), None, "--strip-metadata").startswith("its no-data marks")


def test_a_mask_that_cannot_be_read_is_a_reason(tmp_path):
    written(tmp_path / "a.png.msk", b"II*\0")
    with pytest.raises(FileError, match=r"its mask, a\.png\.msk, cannot be read"):
        read_photo(save(tmp_path / "a.png"))


def test_lercs_mask_holds_the_holes(tmp_path):
    grey = scene()[..., 1] / np.float32(255)
    strips = iter([imagecodecs.lerc_encode(grey, masks=SEEN)])
    layout = {"shape": grey.shape, "dtype": grey.dtype, "rowsperstrip": len(grey)}
    tifffile.imwrite(tmp_path / "a.tif", strips, compression="lerc", **layout)
    result = tifffile.imread(copied(tmp_path / "a.tif"))
    assert np.array_equal(result, np.where(SEEN, grey, np.nan), equal_nan=True)


def test_a_preview_does_not_pass_for_the_picture(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(scene(24, 16), subfiletype=1, subifds=1)
        file.write(scene())
    with pytest.raises(FileError, match="only a preview"):
        read_photo(tmp_path / "a.tif")


@pytest.mark.parametrize("imagej", [False, True])
def test_a_stack_on_one_page_is_refused(tmp_path, imagej):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([scene()] * 2), imagej=imagej, truncate=True)
    with pytest.raises(FileError, match="stack of pictures"):
        read_photo(tmp_path / "a.tif")


def test_descriptions_state_the_results_shape(tmp_path):
    planes = {"photometric": "rgb", "planarconfig": "separate", "metadata": {"axes": "SYX"}}
    tifffile.imwrite(tmp_path / "a.tif", scene().transpose(2, 0, 1), **planes)
    with tifffile.TiffFile(copied(tmp_path / "a.tif")) as file:
        assert file.pages[0].description == '{"shape": [64, 96, 3]}'
    tifffile.imwrite(tmp_path / "b.tif", scene(), ome=True, metadata={"PhysicalSizeX": 1.5})
    with tifffile.TiffFile(enhanced(tmp_path / "b.tif", None, "--max-size", 48)) as file:
        stated = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert [stated[name] for name in ("SizeX", "SizeY", "PhysicalSizeX")] == [48, 32, 3]


def test_alpha_of_eight_bits_in_sixteen_stays_opaque(tmp_path):
    samples = np.dstack([scene(), 255 * SEEN]).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", samples, extratags=[(281, "H", 4, [255] * 4)])
    assert np.array_equal(tifffile.imread(copied(tmp_path / "a.tif")), 257 * samples)


def test_unpacked_floats_stay_so_whatever_their_holes(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.where(SEEN, np.float32(0.5), np.nan))
    with tifffile.TiffFile(copied(tmp_path / "a.tif")) as file:
        assert file.pages[0].is_memmappable


def test_grey_that_does_not_say_so_is_not_inverted(tmp_path):
    source = by_hand(tmp_path / "a.tif", scene()[..., 1].tobytes(), _258=[8])
    assert np.array_equal(tifffile.imread(copied(source)), scene()[..., 1])


def test_a_fax(tmp_path):
    Image.fromarray(SEEN).save(tmp_path / "a.tif", compression="group4")
    assert np.array_equal(tifffile.imread(copied(tmp_path / "a.tif")), 255 * SEEN)


@pytest.mark.parametrize(
    "statement",
    [
        {"extratags": [(281, "H", 3, (4095,) * 3)]},
        {"extratags": [(341, "H", 1, 4095)]},
        {"description": "ImageJ=1.54f\nmin=0.0\nmax=4095.0\n"},
        {"description": '<OME><Pixels SignificantBits="12" Type="uint16"/></OME>'},
    ],
)
def test_twelve_bits_in_sixteen_give_the_same_picture(tmp_path, statement):
    for name, samples, more in (
        ("a", TWELVE, statement),
        ("full", FULL, {}),
        ("b", FULL, statement),
    ):
        tifffile.imwrite(tmp_path / f"{name}.tif", samples, metadata=None, **more)
    result = enhanced(tmp_path / "a.tif")
    assert np.array_equal(tifffile.imread(result), tifffile.imread(enhanced(tmp_path / "full.tif")))
    with tifffile.TiffFile(result) as file:
        page = file.pages[0]
        assert 281 not in page.tags and not {"4095", "12"} & set(page.description.split('"'))
        assert "max=4095" not in page.description
    assert np.array_equal(read_photo(tmp_path / "b.tif").pixels, FULL)  # the samples gainsay it


def test_a_dark_file_that_says_nothing_stays_dark(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", TWELVE, extratags=[(281, "H", 1, 4001)])
    assert np.array_equal(read_photo(tmp_path / "a.tif").pixels, TWELVE)


@pytest.mark.parametrize(("no_data", "after"), [(0, 0), (4095, 65535), (65535, 65535)])
def test_twelve_bits_keep_their_holes(tmp_path, no_data, after):
    samples = np.where(SEEN[..., None], TWELVE.clip(1, 4094), no_data).astype(np.uint16)
    samples[32, 48] = 4095 if no_data != 4095 else 7
    tags = [(281, "H", 1, 4095), (42113, "s", 0, str(no_data))]
    tifffile.imwrite(tmp_path / "a.tif", samples, extratags=tags)
    result = read_photo(enhanced(tmp_path / "a.tif"))
    assert result.no_data == after and np.array_equal(result.visible(), SEEN)
    assert result.pixels[SEEN].mean() > 10_000


def test_a_png_that_leaves_its_significant_bits_unscaled(tmp_path):
    def read(samples):
        data, chunk = imagecodecs.png_encode(samples), b"sBIT\x0c\x0c\x0c"
        added = struct.pack(">I7sI", 3, chunk, zlib.crc32(chunk))
        return read_photo(written(tmp_path / "a.png", data[:33] + added + data[33:])).pixels

    dark = TWELVE // 16 * 16
    assert np.array_equal(read(TWELVE), FULL)
    assert np.array_equal(read(FULL), FULL)
    assert np.array_equal(read(dark), dark)


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "yuv444p", "yuv410p"])
def test_ffmpegs_ycbcr(tmp_path, program, exiftool, layout):
    source, picture = tmp_path / "a.tif", save(tmp_path / "a.png", scene(97, 63))
    run(program("ffmpeg"), "-i", picture, "-pix_fmt", layout, source)
    assert psnr(pixels_of(copied(source)), scene(97, 63)) > 27
    straight = read_photo(source).pixels
    exiftool.write(source, "-Orientation=3")
    assert np.array_equal(read_photo(source).pixels, straight)
    assert exiftool(copied(source))["IFD0:Orientation"] == 3


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate"])
def test_damage_in_ycbcr_is_noticed(tmp_path, compression):
    source = tmp_path / "a.tif"
    Image.fromarray(scene()).convert("YCbCr").save(source, compression=compression)
    assert psnr(read_photo(source).pixels, scene()) > 40
    data = source.read_bytes()
    harmed = data[:-900] if compression == "raw" else data[:900] + b"\xff" * 900 + data[1800:]
    with pytest.raises(FileError, match="damaged TIFF"):
        read_photo(written(source, harmed))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_cmyk_with_alpha(tmp_path, dtype, planar):
    inks = np.dstack([255 - scene(), np.full((64, 96), 51), 255 * SEEN])
    inks = (inks * (np.iinfo(dtype).max // 255)).astype(dtype)
    samples = inks if planar == "contig" else np.moveaxis(inks, 2, 0)
    settings = {"photometric": "separated", "planarconfig": planar, "extrasamples": [2]}
    tifffile.imwrite(tmp_path / "a.tif", samples, **settings)
    result = tifffile.imread(copied(tmp_path / "a.tif")) / np.iinfo(dtype).max * 255
    assert np.abs(result[..., :3] - 0.8 * scene()).max() <= 0.5
    assert np.array_equal(result[..., 3], 255 * SEEN)


@pytest.mark.parametrize("suffix", [".tif", ".jpg"])
def test_cmyk_goes_through_its_profile(tmp_path, suffix):
    source, profile = tmp_path / f"a{suffix}", written(tmp_path / "a.icc", profiles.press())
    Image.fromarray(scene()).convert("CMYK").save(source, icc_profile=profile.read_bytes())
    srgb, image = ImageCms.createProfile("sRGB"), Image.open(source)
    expected = ImageCms.profileToProfile(image, str(profile), srgb, outputMode="RGB")
    photo = read_photo(source)
    assert psnr(photo.pixels, np.array(expected)) > 45 > 25 > psnr(photo.pixels, scene())
    assert photo.metadata.icc == b""


@pytest.mark.parametrize("unit", [1, 257])
def test_a_palette_with_alpha(tmp_path, unit):
    index, palette = scene()[..., 1], np.random.default_rng(0).integers(256, size=(3, 256))
    alpha = scene()[..., 0]
    layout = {"_258": [8, 8], "_262": [3], "_277": [2], "_338": [2], "_320": unit * palette.ravel()}
    source = by_hand(tmp_path / "a.tif", np.dstack([index, alpha]).tobytes(), **layout)
    assert np.array_equal(tifffile.imread(copied(source)), np.dstack([palette.T[index], alpha]))


def test_a_last_strip_that_is_filled_to_full_height(tmp_path):
    strip = zlib.compress(scene()[..., 1].tobytes())
    source = by_hand(tmp_path / "a.tif", strip, 60, _258=[8], _259=[8], _262=[1], _278=[64])
    assert np.array_equal(read_photo(source).pixels[..., 1], scene()[:60, :, 1])


def masked(path, fill):
    pixels = np.where(SEEN[..., None], scene(), np.uint8(fill))[:, :93]
    with tifffile.TiffWriter(path) as file:
        for step, kind in ((1, 0), (2, 1)):  # with overviews of both, as GDAL writes them
            file.write(pixels[::step, ::step], subfiletype=kind, metadata=None)
            mask = SEEN[::step, :93:step]
            file.write(mask, photometric="mask", subfiletype=4 + kind, tile=(16, 16), metadata=None)
    return path


def test_gdals_mask_is_kept_and_hides_what_lies_under_it(tmp_path):
    seen = SEEN[:, :93]
    black, white = (enhanced(masked(tmp_path / f"{fill}.tif", fill)) for fill in (0, 255))
    with tifffile.TiffFile(white) as file:
        picture, mask = (page.asarray() for page in file.pages)
        assert file.pages[1].subfiletype == 4 and np.array_equal(mask, seen)
    assert np.array_equal(picture[seen], tifffile.imread(black)[seen])
    assert (picture[~seen] == 255).all() and psnr(picture[seen], scene()[:, :93][seen]) < 35


def test_a_mask_in_other_formats(tmp_path):
    source = masked(tmp_path / "a.tif", 0)
    assert said(source, ".png") == "" and "no-data" in said(source, ".jpg")
    assert np.array_equal(np.array(Image.open(tmp_path / "result-a.png"))[..., 3] > 0, SEEN[:, :93])


@pytest.mark.parametrize(
    ("samples", "settings", "reason"),
    [
        (scene(), {"photometric": "cielab"}, "not grey, RGB"),
        (scene()[..., 0].astype(np.int16), {}, "int16 samples"),
        (scene(), {"photometric": "minisblack", "planarconfig": "contig"}, "3 bands"),
        (FULL, {"photometric": "ycbcr", "subsampling": (1, 1)}, "samples of YCbCr"),
    ],
)
def test_refusals_give_their_reason(tmp_path, samples, settings, reason):
    tifffile.imwrite(tmp_path / "a.tif", samples, **settings)
    with pytest.raises(FileError, match=reason):
        read_photo(tmp_path / "a.tif")


def test_tags_that_libtiff_refuses_are_not_carried(tmp_path):
    tags = [(271, 2, b"Maker\0"), (274, 3, bytes(2)), (296, 3, bytes(2)), (34665, 4, longs(8))]
    exif = b"Exif\0\0II*\0" + longs(14) + directory(8, []) + directory(14, tags)
    with tifffile.TiffFile(enhanced(save(tmp_path / "a.jpg", exif=exif), ".tif")) as file:
        assert {271, 274, 296, 34665} & set(file.pages[0].tags.keys()) == {271}


def test_the_libraries_print_nothing_of_their_own(tmp_path):
    sound = by_hand(
        tmp_path / "a.tif", scene().tobytes(), _258=[8] * 3, _262=[2], _277=[3], _999=[1]
    )
    written(sound, sound.read_bytes().replace(b"\xe7\x03\x03\0", b"\xe7\x03\0\0"))
    written(tmp_path / "b.png", png(tRNS=b"\xff" * 6, iCCP=b"name\0\0not deflated"))
    words = [sys.executable, "-m", "uieplug", "enhance", tmp_path, "-o", tmp_path / "out"]
    lines = run(*words).stderr.splitlines()
    assert len(lines) == 2 and "b.png: not carried over: its damaged metadata" in lines[0]

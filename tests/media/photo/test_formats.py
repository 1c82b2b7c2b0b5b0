import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, JpegImagePlugin

import uieplug
from tests.media import profiles
from tests.media.files import enhanced
from tests.support import cli, delta_e, files_in, pixels_of, psnr, save, scene
from uieplug.correction import srgb
from uieplug.errors import FileError
from uieplug.media.colour import space as colour
from uieplug.media.colour.icc import from_icc
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.pixels import convert
from uieplug.pipeline.photos import enhance_photo

reusing_folder = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60
)
LOSSLESS = [
    (".png", np.uint8),
    (".png", np.uint16),
    (".webp", np.uint8),
    *((".tif", t) for t in (np.uint8, np.uint16, np.float16, np.float32, np.float64)),
]


@pytest.fixture(scope="module")
def unchanging():
    return uieplug.load(strength=0, resolution=16)


@reusing_folder
@given(st.sampled_from(LOSSLESS), st.integers(1, 40), st.integers(1, 40), st.integers(1, 4))
def test_lossless_files_keep_their_exact_pixels(tmp_path, unchanging, kind, height, width, count):
    suffix, dtype = kind
    count = max(count, 3) if suffix == ".webp" else count
    channels = convert(np.random.default_rng(0).random((height, width, count)), dtype).squeeze(
        2 if count == 1 else ()
    )
    path = tmp_path / f"in{suffix}"
    if suffix == ".tif":
        extra = ["unassalpha"] * (count in (2, 4))
        tifffile.imwrite(
            path,
            channels,
            photometric="rgb" if count > 2 else "minisblack",
            planarconfig="contig" if count > 1 else None,
            extrasamples=extra,
            compression="lzw",
        )
    elif suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(channels))
    else:
        save(path, channels, lossless=True, exact=True)
    data = encode_photo(enhance_photo(read_photo(path), unchanging)[0], suffix)
    decode = {
        ".tif": tifffile.imread,
        ".png": lambda f: imagecodecs.png_decode(f.read()),
        ".webp": pixels_of,
    }[suffix]
    result = decode(io.BytesIO(data))
    assert result.dtype == dtype and np.array_equal(result, channels)


@reusing_folder
@given(
    st.sampled_from([".jpg", ".png", ".tif", ".webp", ".heic"]), st.floats(0, 1, exclude_max=True)
)
def test_a_cut_file_is_refused_or_whole(tmp_path, suffix, share):
    whole = tmp_path / f"whole{suffix}"
    if not whole.exists():
        whole.write_bytes(encode_photo(Photo(scene()), suffix))
    data, cut = whole.read_bytes(), tmp_path / f"cut{suffix}"
    cut.write_bytes(data[: int(share * len(data))])
    try:
        pixels = read_photo(cut).pixels
    except FileError:
        return
    assert np.array_equal(pixels, read_photo(whole).pixels)


def test_damage_in_mid_file_is_noticed(tmp_path, capfd):
    for name in ("a.jpg", "a.png"):
        data = bytearray(save(tmp_path / name, scene(400, 300)).read_bytes())
        data[len(data) // 2 : len(data) // 2 + 600] = b""
        (tmp_path / name).write_bytes(data)
        with pytest.raises(FileError, match="damaged"):
            read_photo(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_a_cameras_harmless_quirks_are_not_damage(tmp_path):
    data = save(tmp_path / "clean.jpg").read_bytes()
    quirks = (
        data.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb", 1),
        data + b"trailer",
        data.replace(b"\x00\x3f\x00", b"\0\0\0", 1),
    )
    for quirk in (*quirks, data[:-2] + bytes(12) + data[-2:]):
        (tmp_path / "quirk.jpg").write_bytes(quirk)
        assert np.array_equal(
            read_photo(tmp_path / "quirk.jpg").pixels, read_photo(tmp_path / "clean.jpg").pixels
        )


def test_a_huge_header_is_refused_before_decoding(tmp_path):
    data = bytearray(save(tmp_path / "a.png").read_bytes())
    struct.pack_into(">II", data, 16, 60_000, 60_000)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(FileError, match="60000×60000 is over the limit"):
        read_photo(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGB", {"progressive": True}), ("L", {}), ("CMYK", {}), ("RGB", {"keep_rgb": True})],
)
def test_kinds_of_jpeg(tmp_path, mode, options):
    Image.fromarray(scene()).convert(mode).save(tmp_path / "a.JPEG", quality=95, **options)
    original = Image.open(tmp_path / "a.JPEG").convert("L" if mode == "L" else "RGB")
    assert np.array_equal(
        pixels_of(enhanced(tmp_path / "a.JPEG", ".png", "--strength", 0)), original
    )
    assert psnr(pixels_of(enhanced(tmp_path / "a.JPEG", None, "--strength", 0)), original) > 38


@pytest.mark.parametrize(("quality", "subsampling"), [(60, 2), (90, 1), (98, 0), (100, 0)])
def test_jpeg_loses_no_more_than_a_re_save(tmp_path, quality, subsampling):
    source = save(tmp_path / "a.jpg", scene(300, 200), quality=quality, subsampling=subsampling)
    exact, result = pixels_of(enhanced(source, ".png")), enhanced(source)
    re_saved = save(tmp_path / "again.jpg", exact, quality=quality, subsampling=subsampling)
    assert psnr(pixels_of(result), exact) >= psnr(pixels_of(re_saved), exact)
    assert JpegImagePlugin.get_sampling(Image.open(result)) == subsampling


def test_mpo_gives_its_first_picture_and_no_pointer_to_the_rest(tmp_path):
    save(tmp_path / "a.jpg", format="MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    result = Image.open(enhanced(tmp_path / "a.jpg"))
    assert (result.format, result.size, "mp" in result.info) == ("JPEG", (96, 64), False)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("P", {}), ("P", {"transparency": 3}), ("L", {"transparency": 90}), ("1", {})],
)
def test_palettes_and_transparent_colours(tmp_path, mode, options):
    Image.fromarray(scene()).convert(mode).save(tmp_path / "a.png", **options)
    result = Image.open(enhanced(tmp_path / "a.png", None, "--strength", 0))
    assert np.array_equal(result.convert("RGBA"), Image.open(tmp_path / "a.png").convert("RGBA"))


@pytest.mark.parametrize("suffix", [".tif", ".png", ".webp"])
def test_several_frames_are_never_cut_to_one(tmp_path, suffix):
    source = save(
        tmp_path / f"a{suffix}", save_all=True, append_images=[Image.fromarray(scene()[::-1])]
    )
    assert "only" in cli("enhance", source, "-o", tmp_path / "out", status=1).output
    assert files_in(tmp_path / "out") == []


@pytest.mark.parametrize(
    "layout",
    [{"planarconfig": "separate"}, {"tile": (32, 32)}, {"bigtiff": True}, {"byteorder": ">"}],
)
def test_layouts_of_tiff(tmp_path, layout):
    pixels = convert(scene(), np.uint16) + 3
    with tifffile.TiffWriter(
        tmp_path / "a.tif", **{k: layout.pop(k) for k in ("bigtiff", "byteorder") if k in layout}
    ) as file:
        file.write(
            np.moveaxis(pixels, 2, 0) if "planarconfig" in layout else pixels,
            photometric="rgb",
            metadata=None,
            **layout,
        )
        file.write(pixels[::2, ::2], photometric="rgb", subfiletype=1, metadata=None)  # an overview
    assert np.array_equal(
        tifffile.imread(enhanced(tmp_path / "a.tif", None, "--strength", 0)), pixels
    )


@pytest.mark.parametrize("size", [(96, 64), (600, 400)])
def test_what_is_transparent_takes_no_part(tmp_path, size):
    alpha, results = np.full(size[::-1], 255, np.uint8), []
    alpha[:, : size[0] // 3] = 0
    for hidden in (0, 255):
        pixels = np.dstack([np.where(alpha[..., None], scene(*size), np.uint8(hidden)), alpha])
        result = pixels_of(enhanced(save(tmp_path / "a.png", pixels)))
        assert np.array_equal(result[alpha == 0], pixels[alpha == 0]) and np.array_equal(
            result[..., 3], alpha
        )
        results.append(result[alpha > 0])
    assert np.array_equal(*results)
    assert (
        "transparency"
        in cli("enhance", tmp_path / "a.png", "-o", tmp_path / "a.jpg", status=1).output
    )


@pytest.mark.parametrize(
    ("dtype", "hole"),
    [(np.uint8, 0), (np.uint16, 65535), (np.float32, -9999), (np.float32, np.nan)],
)
def test_geotiff_keeps_its_tags_and_holes(tmp_path, dtype, hole):
    pixels = convert(scene(400, 300).clip(1, 254), dtype)
    pixels[:50] = hole
    tags = [
        (33550, "d", 3, (0.01, 0.01, 0)),
        (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
        (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32610)),
        (42113, "s", 0, str(hole)),
    ]
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extratags=tags)
    with tifffile.TiffFile(enhanced(tmp_path / "a.tif")) as file:
        assert [file.pages[0].tags[tag[0]].value for tag in tags] == [tag[3] for tag in tags]
        result = file.asarray()
    assert np.array_equal(result[:50], pixels[:50], equal_nan=True)
    assert np.isfinite(result[50:]).all() and not (result[50:] == hole).any()
    assert not np.array_equal(result[50:], pixels[50:])


@pytest.mark.parametrize("size", [(200, 130), (900, 600)])
@pytest.mark.parametrize("options", [(), ("--consistent",)])
def test_one_scene_in_three_encodings(tmp_path, size, options):
    picture, p3 = scene(*size), profiles.display_p3()
    save(tmp_path / "srgb.png", picture)
    save(tmp_path / "p3.png", profiles.converted(picture, profiles.SRGB, p3), icc_profile=p3)
    tifffile.imwrite(
        tmp_path / "linear.tif", srgb.to_linear(picture / np.float32(255)), photometric="rgb"
    )
    expected = pixels_of(enhanced(tmp_path / "srgb.png", None, *options))
    assert (
        delta_e(
            profiles.converted(
                pixels_of(enhanced(tmp_path / "p3.png", None, *options)), p3, profiles.SRGB
            ),
            expected,
        )
        < 3
    )
    assert (
        delta_e(
            srgb.from_linear(tifffile.imread(enhanced(tmp_path / "linear.tif", None, *options))),
            expected,
        )
        < 3
    )
    assert delta_e(pixels_of(enhanced(tmp_path / "linear.tif", ".png", *options)), expected) < 3


def test_tiff_in_which_zero_is_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 255 - scene()[..., 1], photometric="miniswhite")
    assert np.array_equal(
        pixels_of(enhanced(tmp_path / "a.tif", None, "--strength", 0)), scene()[..., 1]
    )


def test_floats_on_another_scale_are_not_guessed_at(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", scene().astype(np.float32), photometric="rgb")
    assert (
        "white is 1" in cli("enhance", tmp_path / "a.tif", "-o", tmp_path / "out", status=1).output
    )


@pytest.mark.parametrize(
    ("mode", "dtype", "bits"), [("RGB", np.uint8, 8), ("RGB;16", np.uint16, 10)]
)
def test_heic(tmp_path, mode, dtype, bits):
    exif = Image.Exif()
    exif.update({274: 6, 271: "Phone"})
    pillow_heif.from_bytes(mode, (96, 64), convert(scene(), dtype).tobytes()).save(
        tmp_path / "a.HEIC", exif=exif.tobytes(), quality=95
    )
    cli("enhance", tmp_path / "a.HEIC", "-o", tmp_path / "out", "--strength", 0)
    result = Image.open(tmp_path / "out/a.jpg")
    assert (result.getexif()[271], result.getexif()[274]) == ("Phone", 1)
    assert psnr(result, np.rot90(scene(), -1)) > 34
    again = pillow_heif.open_heif(enhanced(tmp_path / "a.HEIC", ".heic"), convert_hdr_to_8bit=False)
    assert (again.info["bit_depth"], again.size) == (bits, (64, 96))


def test_a_tiff_packs_only_the_strips_that_shrink_and_other_programs_read_both_kinds(tmp_path):
    pixels = np.zeros((512, 1024, 3), np.uint16)
    pixels[:170] = np.random.default_rng(0).integers(0, 65536, pixels[:170].shape)
    (path := tmp_path / "a.tif").write_bytes(encode_photo(Photo(pixels), ".tif"))
    with tifffile.TiffFile(path) as file:
        noisy, flat, *_ = file.pages.first.databytecounts
    assert flat < 0.01 * pixels[:170].nbytes < pixels[:170].nbytes < noisy
    assert np.array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1], pixels)


@pytest.mark.parametrize("name", ["P3", "Adobe RGB", "PQ", "narrow", "table"])
def test_a_change_made_in_srgb_is_the_change_seen_in_srgb(name):
    space = {
        "P3": lambda: from_icc(profiles.display_p3()),
        "Adobe RGB": colour.adobe_rgb,
        "PQ": lambda: colour.from_codes(9, colour.PQ),
        "narrow": lambda: colour.in_narrow_range(None),
        "table": lambda: from_icc(profiles.camera()),
    }[name]()
    rng = np.random.default_rng(0)
    planes = (rng.uniform(0.25, 0.5, (40, 50)) + rng.uniform(0, 0.02, (3, 40, 50))).astype("f")
    wanted = space.to_srgb(rng.uniform(0.15, 0.55, planes.shape))
    inside = ((wanted > 0.02) & (wanted < 0.98)).all(axis=0)  # of both gamuts
    assert inside.mean() > 0.2
    change = space.change_through_srgb(planes, lambda seen: wanted)
    assert np.abs(space.to_srgb(planes + change) - wanted)[:, inside].max() < 1 / 255
    assert not space.change_through_srgb(planes, lambda seen: seen).any()

"""A RAW is developed as its file says."""

import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

from tests.media.files import enhanced, jpeg, said, written, xmp
from tests.media.photo.test_raw import BALANCED, LIGHT, dng, dng_tags, mosaic_of
from tests.support import cli
from uieplug.correction import srgb
from uieplug.errors import FileError
from uieplug.media.photo.capture import capture_of
from uieplug.media.photo.formats import read_photo

pytestmark = pytest.mark.usefixtures("here")

HEIGHT, WIDTH, _ = LIGHT.shape
DIM = LIGHT.clip(0.02, 0.6)
ACTIVE_AREA, ORIGIN, SIZE, USER_CROP, EXPOSURE = 50829, 50719, 50720, 51125, 50730
LINEAR_LIST, DEMOSAICED_LIST = 51009, 51022


def developed(light, *tags, at_least=None):
    return read_photo(dng(Path("a.dng"), light, [BALANCED, *tags]), at_least).pixels / 257


def opcodes(tag, *listed):
    parts = (struct.pack(">4I", kind, 0x01030000, 0, len(body)) + body for kind, body in listed)
    data = len(listed).to_bytes(4) + b"".join(parts)
    return tag, 7, len(data), data


def gain_map(gains, top=0, left=0, step=1, size=(HEIGHT, WIDTH)):
    down, across, planes = gains.shape
    scope = struct.pack(">8I", top, left, *size, 0, planes, step, step)
    layout = struct.pack(">2I4dI", down, across, 1 / (down - 1), 1 / (across - 1), 0, 0, planes)
    return 9, scope + layout + gains.astype(">f4").tobytes()


def shading(down, across):
    """Lopsided, and stronger for red. It is linear, so a map of any size holds it exactly."""
    return 1 + (0.6 * down[:, None, None] + 0.3 * across[:, None]) * np.array([1.5, 1, 0.7])


AT_PIXELS = shading((np.arange(HEIGHT) + 0.5) / HEIGHT, (np.arange(WIDTH) + 0.5) / WIDTH)
AT_POINTS = shading(np.linspace(0, 1, 5), np.linspace(0, 1, 7))


def test_the_crop_is_counted_from_the_active_area_and_may_reach_its_edge():
    padded = np.pad(DIM, ((12, 0), (20, 0), (0, 0)))
    tags = (
        (ACTIVE_AREA, "I", 4, (4, 8, HEIGHT + 12, WIDTH + 20)),
        (ORIGIN, "2I", 2, (12, 1, 8, 1)),
        (SIZE, "H", 2, (WIDTH, HEIGHT)),
    )
    assert abs(developed(padded, *tags) - developed(DIM))[6:, 6:].max() < 1
    assert capture_of(Path("a.dng")).size == (WIDTH, HEIGHT)
    assert read_photo(Path("a.dng")).visible() is None  # its margin of zeros is no damage
    assert developed(padded, *tags, at_least=32).shape == (HEIGHT // 2, WIDTH // 2, 3)


def test_an_aspect_ratio_that_was_chosen_in_the_camera():
    square = developed(DIM, (USER_CROP, "2I", 4, (0, 1, 1, 6, 1, 1, 5, 6)))
    assert np.array_equal(square, developed(DIM)[:, 32:160])


def test_a_crop_outside_the_sensor_is_passed_over():
    assert developed(DIM, (ORIGIN, "H", 2, (900, 0)), (SIZE, "H", 2, (9, 9))).shape == DIM.shape


def test_the_crop_of_a_makers_own_format():
    tags = [(271, "s", 0, "SONY"), (272, "s", 0, "ILCE-7M3"), *dng_tags()[1:3]]
    tags += [(0x74C7, "I", 2, (8, 4)), (0x74C8, "I", 2, (160, 120))]
    tifffile.imwrite("a.arw", mosaic_of(DIM) >> 2, photometric="cfa", extratags=tags, metadata=None)
    assert read_photo(Path("a.arw")).pixels.shape == (120, 160, 3)


@pytest.mark.parametrize("stops", [2, -1])
def test_baseline_exposure(stops):
    tag, light = (EXPOSURE, "2i", 1, (stops, 1)), DIM.clip(max=0.3)
    assert abs(developed(light / 2**stops, tag) - developed(light)).mean() < 0.2
    ramp = np.linspace(0.1, 1, WIDTH).clip(max=0.97) / 0.97
    greys = developed(np.broadcast_to(ramp[:, None], DIM.shape), tag)[64, 4:-4, 1]
    assert greys[-1] > 254.5 and (np.diff(greys[:-10:4]) > 0).all()  # no highlight is lost


def test_shading_maps_for_each_place_in_the_mosaic_above_a_black_level():
    places = {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 2}
    maps = [gain_map(AT_POINTS[..., [colour]], *at, step=2) for at, colour in places.items()]
    black = (50713, "H", 2, (2, 2)), (50714, "H", 4, (4096,) * 4)
    stored = np.pad(DIM / AT_PIXELS, ((6, 0), (10, 0), (0, 0))) * (15 / 16) + 1 / 16
    active = ACTIVE_AREA, "I", 4, (6, 10, HEIGHT + 6, WIDTH + 10)
    result = developed(stored, opcodes(LINEAR_LIST, *maps), *black, active)
    assert abs(result - developed(DIM)).mean() < 0.1
    assert abs(developed(stored, *black, active) - developed(DIM)).mean() > 10


def test_a_drones_shading_comes_after_demosaicing_and_its_warp_is_named():
    listed = opcodes(DEMOSAICED_LIST, gain_map(AT_POINTS), (1, bytes(68)))
    assert abs(developed(DIM) - developed(DIM / AT_PIXELS, listed)).mean() < 0.1
    assert "the lens's distortion" in said(Path("a.dng"), ".tif")


def test_a_radial_vignette():
    down, across = np.ogrid[0.5:HEIGHT, 0.5:WIDTH]
    squared = ((down - HEIGHT / 2) ** 2 + (across - WIDTH / 4) ** 2) / (64**2 + 144**2)
    listed = opcodes(DEMOSAICED_LIST, (3, struct.pack(">7d", 0.5, 0.4, 0, 0, 0, 0.25, 0.5)))
    stored = DIM / (1 + 0.5 * squared + 0.4 * squared**2)[..., None]
    assert abs(developed(stored, listed) - developed(DIM)).mean() < 0.1


def test_damaged_opcodes_are_refused():
    with pytest.raises(FileError, match="opcodes cannot be read"):
        developed(DIM, opcodes(LINEAR_LIST, (9, gain_map(AT_POINTS)[1][:-8])))


def jpeg_xl_dng(path, samples, *tags, order="<", **layout):
    """With the picture behind a preview, as cameras store it."""
    with tifffile.TiffWriter(path, byteorder=order) as file:
        whole = [tag for tag in dng_tags() if tag[0] not in (33421, 33422)]
        preview = np.zeros((16, 16, 3), np.uint8)
        file.write(preview, subfiletype=1, subifds=1, extratags=[*whole, BALANCED], metadata=None)
        own = dng_tags()[1:3] if samples.ndim == 2 else []
        layout |= {"photometric": "cfa"} if own else {"photometric": 34892, "planarconfig": 1}
        layout = {"compression": 52546, "compressionargs": {"effort": 1}} | layout
        file.write(samples, extratags=[*own, *tags], metadata=None, **layout)
    return Path(path)


def test_a_jpeg_xl_mosaic_with_its_colours_stored_apart():
    mosaic = mosaic_of(DIM)
    apart = np.block([[mosaic[down::2, across::2] for across in (0, 1)] for down in (0, 1)])
    tags = (50975, "H", 1, 2), (52547, "H", 1, 2)
    source = jpeg_xl_dng("b.dng", apart, *tags, order="<", tile=(80, 80))
    assert np.array_equal(read_photo(source).pixels / 257, developed(DIM))
    assert capture_of(source).size == (WIDTH, HEIGHT)
    with pytest.raises(FileError, match="cut off"):
        read_photo(written(source, source.read_bytes()[:-500]))


def test_a_lossy_jpeg_xl_dng_lies_along_a_curve():
    squaring = struct.pack(">9I3d", 0, 0, HEIGHT, WIDTH, 0, 3, 1, 1, 2, 0, 0, 1)
    listed = opcodes(LINEAR_LIST, (8, squaring))
    source = jpeg_xl_dng("b.dng", np.uint16(65535 * DIM**0.5), listed, rowsperstrip=50)
    assert abs(read_photo(source).pixels / 257 - 255 * srgb.from_linear(DIM)).max() < 1


def test_a_jpeg_xl_dng_of_floats():
    source = jpeg_xl_dng("b.dng", np.float16(DIM), tile=(64, 64))
    assert abs(read_photo(source).pixels / 257 - 255 * srgb.from_linear(DIM)).max() < 1


def test_a_band_of_zeros_is_a_hole_but_darkness_is_not():
    banded = DIM.copy()
    banded[40:72] = 0
    photo = read_photo(dng(Path("a.dng"), banded))
    assert photo.blank_share == 0.25 and np.array_equal(photo.visible(), banded[..., 0] > 0)
    noise = np.random.default_rng(0).normal(0, 0.002, DIM.shape)
    night = (DIM * np.linspace(1, -1, HEIGHT)[:, None, None] / 20 + noise).clip(0)
    night[-16:] = 0
    assert read_photo(dng(Path("a.dng"), night)).blank_share == 0


CAMERA_RAW = 'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:Tint="+120"'
CURVE = "<crs:Look><rdf:Description crs:Name='Vivid'/></crs:Look>"


def test_pending_settings_leave_photos_and_side_files(exiftool):
    darktable = ' xmlns:darktable="http://darktable.sf.net/" darktable:history_end="9"'
    pending = xmp(f'xmp:Rating="4" {CAMERA_RAW}{darktable}', CURVE)
    Path("in").mkdir()
    dng(Path("in/a.dng"), tags=[(700, "B", len(pending), pending)])
    written(Path("in/b.jpg"), jpeg((0xE1, b"http://ns.adobe.com/xap/1.0/\0" + pending)))
    written(Path("in/a.xmp"), pending), written(Path("in/b.jpg.xmp"), pending)
    assert "applied a second time" in " ".join(cli("enhance", "in", "-o", "out").output.split())
    for name in ("a.tif", "b.jpg", "a.xmp", "b.jpg.xmp"):
        tags = exiftool(Path("out", name))
        assert tags["XMP-xmp:Rating"] == 4 and not any("crs" in key for key in tags)
        assert any("darktable" in key for key in tags) != name.endswith(".xmp")


def test_settings_that_were_applied_stay_as_a_record(exiftool):
    packet = xmp(f'{CAMERA_RAW} crs:AlreadyApplied="True"')
    source = written(Path("a.jpg"), jpeg((0xE1, b"http://ns.adobe.com/xap/1.0/\0" + packet)))
    assert int(exiftool(enhanced(source))["XMP-crs:Tint"]) == 120


def gpr(path):
    """A DNG that claims GoPro's coding."""
    with tifffile.TiffFile(dng(Path(path), DIM), mode="r+b") as file:
        file.pages[0].tags["Compression"].overwrite(9)
    return Path(path)


@pytest.fixture
def stand_in(monkeypatch):
    """Puts a program of this body on the PATH as gpr_tools, which no package carries."""

    def install(body):
        path = Path("bin/gpr_tools").absolute()
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!{sys.executable}\nimport shutil, sys\n{body}\n")
        path.chmod(0o755)
        monkeypatch.setenv("PATH", str(path.parent))

    return install


@pytest.mark.posix("a script as a program")
def test_a_gpr_goes_through_gopros_program(stand_in):
    plain = dng(Path("plain.dng").absolute(), DIM)
    stand_in(f"assert sys.argv[1::2] == ['-i', '-o']\nshutil.copy({str(plain)!r}, sys.argv[4])")
    assert np.array_equal(read_photo(gpr("-o a.GPR")).pixels, read_photo(plain).pixels)
    stand_in("sys.exit(255)")
    with pytest.raises(FileError, match="gpr_tools cannot unpack it"):
        read_photo(gpr("a.GPR"))


def test_without_that_program_a_gpr_names_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "needs gpr_tools" in cli("enhance", gpr("a.GPR"), "-o", "out", status=1).output

import struct

import cv2
import numpy as np
import pytest
import tifffile

from tests.media.files import box, directory, enhanced, jpeg, longs, written, xmp
from tests.support import cli, psnr, scene
from uieplug.correction import srgb
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.photo.raw_tags import developed_metadata
from uieplug.media.photo.spaces import colour_space

XYZ_TO_CAMERA = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
BALANCED = (50728, "2I", 3, (1, 1) * 3)
LIGHT = srgb.to_linear(scene(192, 128) / 255)


def mosaic_of(light):
    colours = np.add.outer(*(np.arange(side) % 2 for side in light.shape[:2]))
    return np.uint16(65535 * np.choose(colours, np.moveaxis(light, 2, 0)))


def dng_tags():
    return [
        (271, "s", 0, "Canon"),
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, [n for value in XYZ_TO_CAMERA for n in (value, 10_000)]),
        (50778, "H", 1, 21),
    ]


def dng(path, light=LIGHT, tags=(BALANCED,)):
    tags = [*dng_tags(), *tags]
    tifffile.imwrite(path, mosaic_of(light), photometric="cfa", extratags=tags, metadata=None)
    return path


def test_camera_raw_becomes_16_bit_tiff(tmp_path):
    source = dng(tmp_path / "a.DNG", tags=[BALANCED, (274, "H", 1, 6)])
    cli("enhance", source, "-o", tmp_path / "out", "--strength", 0)
    with tifffile.TiffFile(tmp_path / "out/a.tif") as file:
        result, page = file.asarray(), file.pages[0]
        assert (result.dtype, page.tags[271].value, page.tags[274].value) == (np.uint16, "Canon", 6)
    assert psnr(cv2.blur(result / 257, (5, 5)), cv2.blur(scene(192, 128), (5, 5))) > 35


@pytest.mark.parametrize("tags", [[BALANCED], []], ids=["balanced", "no white balance"])
def test_development_does_not_depend_on_the_rest_of_the_frame(tmp_path, tags):
    dim = LIGHT.clip(max=0.5)
    other = np.concatenate([np.full((32, 192, 3), (0.8, 0.1, 0.1)), dim[32:]])
    one, two = (read_photo(dng(tmp_path / "a.dng", each, tags)).pixels for each in (dim, other))
    assert np.array_equal(one[48:], two[48:]) and one.mean() > 10_000


def test_a_developed_raw_is_srgb_and_has_its_tags(tmp_path, exiftool):
    note = directory(700, [(6, 2, b"image type\0"), (7, 2, b"Firmware 1.0\0")])
    private = b"Adobe\0MakN" + struct.pack(">I2sI", len(note) + 6, b"II", 700) + note
    tags = [
        BALANCED,
        (33434, "2I", 1, (1, 125)),
        (37386, "2I", 1, (45, 10)),
        (50735, "s", 0, "serial 7"),
        (50740, "B", len(private), private),
    ]
    source = dng(tmp_path / "a.dng", tags=tags)
    words = "-InteropIndex=R03 -ColorSpace=65535 -GPSLatitude=4 -IPTC:Keywords=reef -XMP:Title=x"
    exiftool.write(source, *words.split())
    result = enhanced(source, ".tif")
    expected = {
        "ExifIFD:ExposureTime": 0.008,
        "ExifIFD:FocalLength": 4.5,
        "ExifIFD:ColorSpace": 1,
        "ExifIFD:ExifImageWidth": 192,
        "IFD0:CameraSerialNumber": "serial 7",
        "Canon:CanonImageType": "image type",
        "GPS:GPSLatitude": 4,
        "IPTC:Keywords": "reef",
        "XMP-dc:Title": "x",
        "IFD0:DNGVersion": None,
        "IFD0:CFAPattern2": None,
    }
    found = exiftool(result)
    assert {key: found.get(key) for key in expected} == expected
    assert colour_space(read_photo(source)) is None and colour_space(read_photo(result)) is None


def structure(entries, magic=b"II*\0"):
    return magic + longs(8) + directory(8, entries)


def test_raw_formats_that_keep_their_tags_elsewhere(tmp_path, exiftool):
    main, shot = [(271, 2, b"Canon\0")], [(37386, 5, longs(15, 1))]
    note = [(6, 2, b"image type\0"), (7, 2, b"Firmware 1.0\0")]
    parts = {b"CMT1": main, b"CMT2": shot, b"CMT3": note, b"CMT4": [(6, 5, longs(3, 1))]}
    canon = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
    canon += b"".join(box(name, structure(entries)) for name, entries in parts.items())
    packet = bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + xmp('xmp:Rating="4"')
    cr3 = box(b"ftyp", b"crx ") + box(b"moov", box(b"uuid", canon)) + box(b"uuid", packet)
    preview = jpeg((0xE1, b"Exif\0\0" + structure(main + shot)))
    raf = b"FUJIFILMCCD-RAW".ljust(84) + struct.pack(">II", 92, len(preview)) + preview
    rw2 = structure([(2, 3, b"\1\1"), (0x2E, 7, preview)], b"IIU\0")

    for data in (raf, rw2, cr3):
        photo = Photo(scene(), metadata=developed_metadata(data, 1, 96, 64))
        found = exiftool(written(tmp_path / "a.tif", encode_photo(photo, ".tif")))
        assert (found["IFD0:Make"], found["ExifIFD:FocalLength"]) == ("Canon", 15)
    assert (found["Canon:CanonImageType"], found["GPS:GPSAltitude"]) == ("image type", 3)
    assert found["XMP-xmp:Rating"] == 4 and not photo.metadata.lost
    assert developed_metadata(b"some other layout", 1, 96, 64).lost == ("the RAW file's EXIF",)


def test_any_suffix_that_libraw_knows_and_no_bare_data(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.3FR", "b.iiq", "c.RAW", "d.rwl"):
        dng(tmp_path / "in" / name)
    written(tmp_path / "in/dump.raw", bytes(786432))  # as long as one camera's frames
    output = cli("enhance", tmp_path / "in", "-o", tmp_path / "out", status=1).output
    assert "dump.raw: it is bare data" in output and "4 written" in output
    assert tifffile.imread(tmp_path / "out/c.tif").shape == (128, 192, 3)


def test_minoltas_tags_lie_in_a_block():
    tags = b"II*\0" + longs(8) + directory(8, [(271, 2, b"Minolta\0")])
    data = (
        b"\0MRM" + bytes(4) + b"\0PRD" + bytes(4) + b"\0TTW" + struct.pack(">I", len(tags)) + tags
    )
    metadata = developed_metadata(data, 1, 4, 4)
    assert b"Minolta" in metadata.exif and not metadata.lost

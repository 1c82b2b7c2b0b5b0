"""Odd and damaged files cost time in proportion to their size, and end in a result or a reason."""

import struct
import tracemalloc
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image

import uieplug
from tests.media import profiles
from tests.media.files import longs, png, written, xmp
from tests.media.photo.test_carrying import olympus, tiff_with_note
from tests.support import scene
from uieplug.errors import FileError
from uieplug.media.colour.icc import from_icc
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.carrying import left_out, ready_for
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.photo.ifd import Structure
from uieplug.media.photo.metadata import stripped
from uieplug.pipeline.photos import enhance_photo

SUFFIXES = (".jpg", ".png", ".tif", ".webp")


@pytest.mark.parametrize(
    "piece",
    [
        b"<xmp:Thumbnails>",
        b"<xmp:Thumbnails ",
        b' hdrgm:Version="',
        b"<a b='",
        b"a" * 16,
        b" " * 16,
    ],
)
def test_xmp_that_never_closes(tmp_path, piece):
    """Scanning on from each piece to the end would take an hour."""
    packet = b"<rdf:Description hdrgm:Version" + piece * 100_000
    source = written(tmp_path / "a.png", png(zTXt=b"XML:com.adobe.xmp\0\0" + zlib.compress(packet)))
    result = written(tmp_path / "b.png", encode_photo(read_photo(source), ".png"))
    assert read_photo(result).metadata.xmp == packet


def test_xmp_of_countless_properties_fits_a_jpeg():
    photo = Photo(scene(), metadata=Metadata(xmp=xmp(elements="<dc:source>a</dc:source>" * 50_000)))
    assert encode_photo(photo, ".jpg").count(b"http://ns.adobe.com/xmp/extension/") == 18


def test_tags_that_all_claim_the_same_bytes_are_not_all_copied():
    count, size = 2000, 200_000
    entries = b"".join(struct.pack("<HHII", tag, 7, size, 8) for tag in range(count))
    exif = Structure(b"II*\0" + longs(8) + struct.pack("<H", count) + entries + bytes(size))
    table = b"".join(struct.pack(">III", tag, 0, size) for tag in range(count))
    profile = profiles.SRGB[:128] + struct.pack(">I", count) + table + bytes(size)
    tracemalloc.start()
    try:
        assert exif.read(exif.first)[0] and from_icc(profile) is None
        assert tracemalloc.get_traced_memory()[1] < 20 * size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_with_wrong_bytes_gives_a_result_or_a_reason(tmp_path, suffix, rounds=60):
    exif = read_photo(
        written(tmp_path / "note.tif", tiff_with_note(b"OLYMPUS", olympus))
    ).metadata.exif
    metadata = Metadata(exif, profiles.with_three_gammas(), xmp('GCamera:MotionPhoto="1"'))
    sound = np.frombuffer(encode_photo(Photo(scene(8, 8), metadata=metadata), suffix), np.uint8)
    enhancer, draws, results = uieplug.load("balance"), np.random.default_rng(0), 0
    for round in range(rounds):
        data = sound.copy()
        data[draws.integers(len(data), size=3)] = draws.choice([0, 1, 5, 128, 255], 3)
        target = SUFFIXES[round % 4]
        try:
            photo = ready_for(read_photo(written(tmp_path / "a", data.tobytes())), target)
            stripped(photo.metadata), left_out(photo, target)
            results += bool(encode_photo(enhance_photo(photo, enhancer)[0], target))
        except FileError:
            pass
    assert 0 < results < rounds


def test_a_print_profile_that_is_damaged_is_a_reason(tmp_path):
    profile = profiles.assembled({}, model=b"CMYK")
    Image.fromarray(scene()).convert("CMYK").save(tmp_path / "a.jpg", icc_profile=profile)
    with pytest.raises(FileError, match="damaged JPEG"):
        read_photo(tmp_path / "a.jpg")


def test_too_little_memory_is_not_called_damage(tmp_path, monkeypatch):
    def fail(_):
        raise imagecodecs.PngError("Out of memory")

    monkeypatch.setattr(imagecodecs, "png_decode", fail)
    monkeypatch.setattr(cv2, "imencode", lambda *_: (False, np.zeros(9, np.uint8)))
    with pytest.raises(MemoryError, match="PNG decoder"):
        read_photo(written(tmp_path / "a.png", png()))
    with pytest.raises(MemoryError, match="PNG encoder"):
        encode_photo(Photo(scene()), ".png")

"""Each photo says how it was made, and keeps what the camera said."""

import hashlib
import json
from dataclasses import replace
from xml.dom import minidom

import pytest

import uieplug
from tests.media.files import enhanced, jpeg, png, said, written, xmp
from tests.support import cli, save
from uieplug.files import fingerprint
from uieplug.media.photo import jpeg as jpeg_files
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.provenance import Provenance, without_record
from uieplug.pipeline.method import Method

XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"
RECORD = Provenance.of({"method": "a <b> é", "options": {"note": "\"'&\n"}}, "ab" * 32)


def record_in(tags):
    return {key.partition(":")[2]: tags[key] for key in tags if key.startswith("XMP-uieplug:")}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic"])
def test_each_format_has_it_beside_the_cameras_tags(tmp_path, exiftool, suffix):
    source = save(tmp_path / "secret/a.jpg")
    exiftool.write(source, "-Software=HD9.01", "-XMP:CreatorTool=Camera", "-XMP:Rating=4")
    result = enhanced(source, suffix, "--warmth", 0.25)
    tags = exiftool(result)
    record = record_in(tags)
    settings = json.loads(record.pop("Settings"))
    assert record == {
        "Enhanced": True,
        "Version": uieplug.__version__,
        "Method": "mcfr",
        "Weights": fingerprint(*Method.choose(None, None, None, {}).files),
        "OriginalSHA256": sha256(source),
    }
    assert (settings["warmth"], settings["strength"]) == (0.25, 1)
    kept = tags["IFD0:Software"], tags["XMP-xmp:CreatorTool"], tags["XMP-xmp:Rating"]
    assert kept == ("HD9.01", "Camera", 4) and b"secret" not in result.read_bytes()
    assert b"uieplug" not in enhanced(result, suffix, "--strip-metadata").read_bytes()


@pytest.mark.parametrize("suffix", [".jpg", ".ppm"])
def test_a_second_pass_replaces_the_record(tmp_path, suffix):
    first = enhanced(save(tmp_path / "a.png"), suffix)
    data = enhanced(first, suffix, "--method", "balance").read_bytes()
    assert data.count(b"OriginalSHA256") == 1 and sha256(first).encode() in data
    assert b"mcfr" in first.read_bytes() and b"mcfr" not in data
    assert said(first, ".bmp") == ""


@pytest.mark.parametrize(
    "packet",
    [
        b"",
        xmp('xmp:Rating="4"'),
        xmp().replace(b'about=""', b"about='uuid:1'") + b" " * 99 + b'<?xpacket end="w"?>',
    ],
)
def test_the_rest_of_a_packet_keeps_its_bytes(packet):
    marked = RECORD.added_to(packet)
    descriptions = minidom.parseString(marked).getElementsByTagName("rdf:Description")
    assert len({each.getAttribute("rdf:about") for each in descriptions}) == 1
    assert json.loads(descriptions[-1].getAttribute("uieplug:Settings"))["options"] == {
        "note": "\"'&\n"
    }
    assert without_record(marked) == packet and RECORD.added_to(marked) == marked


def test_a_record_that_another_program_has_rewritten_is_still_replaced(tmp_path, exiftool):
    first = enhanced(save(tmp_path / "a.jpg"))
    exiftool.write(first, "-XMP:Rating=4")
    tags = exiftool(enhanced(first, None, "--method", "balance"))
    assert record_in(tags)["Method"] == "balance" and "Weights" not in record_in(tags)
    assert tags["XMP-xmp:Rating"] == 4


def test_empty_and_damaged_packets(tmp_path):
    empty = b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>'
    assert minidom.parseString(RECORD.added_to(empty)).getElementsByTagName("rdf:Description")
    source = written(tmp_path / "a.jpg", jpeg((0xE1, XMP_HEADER + xmp()[:-30])))
    assert "a record that it was enhanced" in said(source)
    assert read_photo(tmp_path / "result-a.jpg").metadata.xmp == xmp()[:-30]


def test_a_full_packet_keeps_its_extension(tmp_path, exiftool):
    title, source = "t" * 64_800, "s" * 70_000
    packet = xmp(f'xmp:Label="{title}" dc:source="{source}"')
    photo = read_photo(written(tmp_path / "a.png", png()))
    photo = replace(photo, metadata=replace(photo.metadata, xmp=packet))
    full = written(tmp_path / "b.jpg", encode_photo(photo, ".jpg"))
    assert len(read_photo(full).metadata.xmp) > jpeg_files.SEGMENT_ROOM - 300
    tags = exiftool(enhanced(full))
    assert (tags["XMP-xmp:Label"], tags["XMP-dc:Source"]) == (title, source) and record_in(tags)


def test_no_path_gets_in():
    options = {"a": "/home/me/a.pt", "b": ["C:\\me\\b.pt"], "c": 3}
    assert "me" not in Provenance.of({"method": "x", "options": options}).settings


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".ppm"])
def test_a_single_result_of_another_release_is_still_finished(tmp_path, monkeypatch, suffix):
    source, target = save(tmp_path / "a.png"), tmp_path / f"b{suffix}"
    words = "enhance", source, "-o", target, "--method", "identity"
    with monkeypatch.context() as patch:
        patch.setattr("uieplug.media.provenance.__version__", "0.4.0rc1")
        cli(*words)
    assert b"0.4.0rc1" in target.read_bytes() and "finished before" in cli(*words).output
    cli(*words, "--strip-metadata", status=1)


def test_a_single_result_that_another_program_has_tagged_is_still_finished(tmp_path, exiftool):
    words = "enhance", save(tmp_path / "a.png"), "-o", tmp_path / "b.jpg", "--method", "balance"
    cli(*words)
    exiftool.write(tmp_path / "b.jpg", "-XMP:Rating=4")
    assert "finished before" in cli(*words).output

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.jobs.support import enhance
from tests.support import pixels_of, save, scene
from uieplug.media.photogrammetry import with_new_names
from uieplug.studio.library import Library

pytestmark = pytest.mark.usefixtures("here")

GEO = "EPSG:4326\r\n0.JPG -91.99 46.84 -8.6\r\n10.JPG -91.98 46.84 -8.7\r\n"
GCP = "WGS84 UTM 16N\n500 400 -9 12 30 0.JPG corner\n"


def photos(folder="in"):
    for number in range(4):
        save(Path(folder, f"{number}.JPG"), np.roll(scene(), 9 * number, 1))


def mask(name, mode="L"):
    pixels = np.full((64, 96), 255, np.uint8)
    pixels[40:, :30] = 0
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).convert(mode).save(name)


def files(folder):
    paths = (path for path in Path(folder).rglob("*") if ".uieplug" not in path.parts)
    return {x.relative_to(folder).as_posix(): x.read_bytes() for x in paths if x.is_file()}


@pytest.mark.parametrize("way", ["--survey", "--consistent"])
def test_masks_are_copied_and_have_no_say(way):
    photos()
    enhance("in", "-o", "plain", way)
    masks = {"0_mask.png": "L", "1_mask.JPG": "RGB", "2.JPG.mask.png": "1", "3.JPG.png": "RGBA"}
    masks |= {"mask.png": "L", "masks/0.JPG.png": "L"}
    for name, mode in masks.items():
        mask(f"in/{name}", mode)
    assert "4 written, 6 side files" in enhance("in", "-o", "out", way)
    assert files("out") == files("plain") | {name: files("in")[name] for name in masks}
    assert enhance("in", "-o", "out", way).endswith("out: 4 finished before\n")


def test_new_suffixes_are_written_into_names_and_lists():
    photos("in/images")
    mask("in/images/0_mask.png"), mask("in/images/1.JPG.mask.png"), mask("in/masks/2.JPG.png")
    Path("in/geo.txt").write_bytes(GEO.encode()), Path("in/gcp_list.txt").write_bytes(GCP.encode())
    assert len(Library(Path("in"), Path("out")).scan()[0]) == 4  # nor does the studio show them
    enhance("in", "-o", "same")
    assert files("same").keys() == files("in").keys() and files("same")["geo.txt"] == GEO.encode()
    enhance("in", "-o", "out", "--format", "tif")
    out = files("out")
    assert {"images/0_mask.png", "images/1.tif.mask.png", "masks/2.tif.png"} < out.keys()
    assert out["geo.txt"].decode() == GEO.replace("\n0.JPG", "\n0.tif")  # 10.JPG is no input
    assert out["gcp_list.txt"].decode() == GCP.replace("0.JPG", "0.tif")


def test_what_is_untrue_or_private_is_left_out():
    photos(), mask("in/0_mask.png")
    Path("in/geo.txt").write_text(GEO), Path("in/gcp_list.txt").write_text(GCP)
    said = enhance(*sorted(Path("in").iterdir()), "-o", "out", "--max-size", 48)
    assert "0_mask.png, which would not be true" in said and "cropped results: " in said
    assert files("out").keys() == {"geo.txt", *(f"{number}.JPG" for number in range(4))}
    enhance("in", "-o", "out", "--strip-metadata", "--overwrite")
    assert "geo.txt" not in files("out")


def test_a_photo_of_a_mask_and_a_mask_by_itself_are_enhanced():
    save(Path("in/diver.png")), save(Path("in/diver_mask.png")), save(Path("in/masks/blue.png"))
    assert "3 written" in enhance("in", "-o", "out")
    assert (pixels_of("out/diver_mask.png") == pixels_of("out/diver.png")).all()
    mask("a_mask.png")
    assert "1 written" in enhance("a_mask.png", "-o", "one")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line", ["{} 1 2\n", "1\t2\t{}\r", '"{}";1,5;2', "1,2,images/{},x\r\n"])
def test_a_list_keeps_its_encoding_and_layout(encoding, line):
    renamed = {"Île 1.CR2": "Île 1.tif", "1.cr2": "1.cr2.tif"}
    old, new = (
        "".join(line.format(x) + "\n" for x in (*names, "21.CR2"))
        for names in (renamed, renamed.values())
    )
    assert with_new_names(old.encode(encoding), renamed) == new.encode(encoding)

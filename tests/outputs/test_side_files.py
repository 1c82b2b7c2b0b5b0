import pytest

from tests.jobs.support import enhance, save_clip
from tests.support import files_in, save, scene

WORLD = b"0.01\r\n0\r\n0\r\n-0.01\r\n500000\r\n4000000\r\n"


@pytest.fixture
def site(here):
    save(here / "site/a.tif")
    (here / "site/a.tfw").write_bytes(WORLD)
    return here / "site"


@pytest.mark.parametrize(
    ("side_file", "as_jpeg"),
    [
        ("a.TFW", "a.jgw"),
        ("A.tifw", "a.jpgw"),
        ("a.wld", "a.wld"),
        ("a.PRJ", "a.PRJ"),
        ("a_RPC.TXT", "a_RPC.TXT"),
        ("a.xmp", "a.xmp"),
        ("a.tif.aux.xml", "a.jpg.aux.xml"),
        ("a.tif.points", "a.jpg.points"),
    ],
)
def test_a_side_file_follows_its_picture_into_any_format(here, side_file, as_jpeg):
    save(here / "site/day/a.tif")
    for name in (side_file, "b.tfw", "a.txt", "a.tif.ovr", "a.pgw"):
        (here / "site/day" / name).write_bytes(WORLD)
    assert "1 written, 1 side file" in enhance("site", "-o", "same")
    assert files_in(here / "same") == sorted(["day/a.tif", f"day/a{side_file[1:]}"])
    enhance("site", "-o", "other", "--format", "jpg", "--compare")
    assert set(files_in(here / "other/day")) == {"a.jpg", "a.jpg.compare.jpg", as_jpeg}
    assert (here / "other/day" / as_jpeg).read_bytes() == WORLD


def test_a_single_result_and_a_clip_get_theirs(site, here):
    (site / "a.prj").write_text("UTM")
    (site / "rov.srt").write_text("depth 12 m")
    for _ in range(2):
        enhance("site/a.tif", "-o", "one/b.png")
        enhance(save_clip(site / "rov.mp4"), "-o", "one/c.mkv")
    assert files_in(here / "one") == ["b.pgw", "b.png", "b.prj", "c.mkv", "c.srt"]


def test_the_inputs_own_are_never_touched(site):
    (site / "a.prj").write_text("UTM")
    enhance("site/a.tif", "-o", "site/a.png")
    enhance("site/a.tif", "-o", "site/a.png", "--strip-metadata", "--overwrite")
    assert files_in(site) == ["a.png", "a.prj", "a.tfw", "a.tif"]


def test_what_is_true_of_the_input_alone_is_mended(site, here):
    (site / "a.tif.aux.xml").write_text(
        "<PAMDataset><GeoTransform>5, 1, 0, 4, 0, -1</GeoTransform><PAMRasterBand band='1'>"
        "<Histograms><HistItem/></Histograms><Metadata><MDI key='STATISTICS_MEAN'>9</MDI>"
        "<MDI key='DEPTH'>12</MDI></Metadata></PAMRasterBand></PAMDataset>"
    )
    (site / "a.tab").write_bytes(b'Definition Table\r\n  File "C:\\maps\\A.TIF"\r\n  Type "RASTER"')
    enhance("site", "--format", "png")
    text = (here / "enhanced/a.png.aux.xml").read_text()
    assert "5, 1, 0, 4, 0, -1" in text and "DEPTH" in text
    assert "Hist" not in text and "STATISTICS" not in text
    assert b'\r\n  File "a.png"\r\n  Type' in (here / "enhanced/a.tab").read_bytes()
    assert enhance("site", "--format", "png") == "enhanced: 1 finished before\n"


def test_resuming_brings_missing_ones_and_notices_changed_ones(site, here):
    copy = here / "enhanced/a.tfw"
    enhance("site")
    copy.unlink()
    assert "1 finished before, 1 side file" in enhance("site")
    (site / "a.tfw").write_text("moved")
    assert "a.tfw exists already" in enhance("site", status=1)
    assert "1 finished before, 1 side file" in enhance("site", "--overwrite")
    assert copy.read_text() == "moved"
    copy.write_text("mended by hand")
    enhance("site")
    assert copy.read_text() == "mended by hand"


def test_a_result_never_keeps_another_pictures_place(site, here):
    save(here / "unplaced/a.tif", scene(water="3"))
    enhance("unplaced", "-o", "first")
    enhance("site", "-o", "first", status=1)
    assert files_in(here / "first") == ["a.tif"]
    enhance("site", "-o", "second")
    (here / "second/a.prj").write_text("the user's own")
    enhance("unplaced", "-o", "second", "--overwrite")
    assert files_in(here / "second") == ["a.prj", "a.tif"]


@pytest.mark.parametrize("out", ["out", "out/a.tif"])
def test_stripping_carries_none_and_takes_earlier_copies_away(site, here, out):
    enhance("site/a.tif", "-o", out, "--strip-metadata")
    assert files_in(here / "out") == ["a.tif"]
    enhance("site/a.tif", "-o", out, "--overwrite")
    (here / "out/a.tif").unlink()
    assert "--overwrite removes it" in enhance(
        "site/a.tif", "-o", out, "--strip-metadata", status=1
    )
    enhance("site/a.tif", "-o", out, "--strip-metadata", "--overwrite")
    assert files_in(here / "out") == ["a.tif"]

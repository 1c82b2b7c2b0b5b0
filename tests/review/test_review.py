"""Measures, flags and `uieplug review`."""

import csv
import json
import os
import shutil
from html.parser import HTMLParser
from itertools import compress
from pathlib import Path
from urllib.parse import unquote_to_bytes

import cv2
import numpy as np
import pytest
from skimage import color

from tests.jobs.support import enhance, save_clip
from tests.media.video.conftest import read_frames
from tests.support import cli, pixels_of, save, scene
from uieplug.correction import Scene
from uieplug.correction.srgb import to_linear
from uieplug.media.photo.base import Photo
from uieplug.review.flags import MEASURED, as_row, as_table, doubts_of
from uieplug.review.measures import Measures, measure_photo, sampled

pytestmark = pytest.mark.usefixtures("here")

MANIFEST = Path("enhanced/.uieplug/manifest.jsonl")
ORDINARY = Measures(50, 0, 0, 20, 0, 0, 0, 0.45, 30, 50, -20, -10)


def measures(after, before=None, **rest):
    before = None if before is None else sampled(Photo(before, **rest))
    return measure_photo(before, Photo(after, **rest))


def flags(series):
    return [{*compress(MEASURED, row >= 1)} for row in doubts_of(as_table(map(as_row, series)))]


def reviewed(*words):
    cli("review", "enhanced", *words)
    with Path("enhanced/review.csv").open(newline="", encoding="utf-8") as file:
        return {row["result"]: row for row in csv.DictReader(file)}


def view(number=0, name="astronaut", water="II"):
    return scene(300, 200, name, water)[20:180, 2 * number : 2 * number + 240]


def veiled(picture):
    return (picture * 0.3 + [0, 90, 130]).astype(np.uint8)


def test_colours_are_those_of_the_whole_picture():
    before, after = scene(600, 400), scene(600, 400, water=None)
    found, lab, raw = measures(after, before), color.rgb2lab(after), color.rgb2lab(before)
    assert found[:4] == pytest.approx([*lab.mean((0, 1)), lab[..., 0].std()], abs=1)
    assert found[9:12] == pytest.approx(raw.mean((0, 1)), abs=1)
    assert found.change == pytest.approx(abs(after - before.astype(int)).mean(), abs=1.5)


def test_sample_type_colour_space_and_holes_change_no_measure():
    pixels = scene(240, 160, "astronaut")
    plain, light = measures(pixels), to_linear(pixels / np.float32(255))
    assert measures(pixels.astype(np.uint16) * 257) == pytest.approx(plain, abs=0.01)
    assert measures(light, colour_codes=(1, 8))[:7] == pytest.approx(plain[:7], abs=0.5)
    holed = pixels.copy()
    holed[:, :160] = 0
    assert measures(holed).crushed > 0.6 > 0.01 > measures(holed, no_data=0).crushed
    assert measures(holed, alpha=holed[..., 1]).crushed < 0.01
    assert measures(holed * 0, no_data=0) is None
    light[::3, ::3] = np.nan
    assert measures(light, light).change == 0


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (500, 3)])
def test_the_smallest_pictures_have_no_sharpness(size):
    assert measures(scene(*size)).sharpness is None


@pytest.mark.parametrize("kernel", [(9, 9), (61, 61), (25, 1), (1, 25)])
def test_blur_and_shake_show_through_noise(kernel):
    sharp = scene(512, 512, "astronaut", None)
    noise = np.random.default_rng(0).normal(0, 1.5, sharp.shape)
    blurred = (cv2.GaussianBlur(sharp, kernel, 0) + noise).clip(0, 255).astype(np.uint8)
    assert flags([measures(sharp)]) == [set()]
    assert "blurred" in flags([measures(blurred)])[0]


def test_blue_water_is_no_cast_but_a_blue_subject_is():
    picture = scene(240, 160, "astronaut", None).copy()
    picture[:100] = 20, 110, 200
    assert measures(picture).cast < 3
    assert measures(veiled(picture)).cast > 15
    picture[:140] = picture[:, 25:] = 20, 110, 200  # the subject is now a hundredth of it
    assert measures(picture).cast < 3


def test_spoilt_water_and_lost_shadows_are_flagged_and_their_mending_is_not():
    before = scene(240, 160, "astronaut").copy()
    before[:64], before[120:] = (20, 130, 150), (10, 35, 40)
    water = np.float32(np.arange(20) < 8)[:, None]
    known = Scene(water, 0 * water, 0 * water)

    def flagged(top, bottom):
        after = before.copy()
        after[:64], after[120:] = top, bottom
        found = measure_photo(sampled(Photo(before)), Photo(after), known)
        return flags([found])[0] & {"water", "shadows"}

    assert flagged((15, 120, 190), (25, 25, 28)) == set()
    assert flagged((15, 120, 190), (3, 3, 3)) == {"shadows"}
    for grey_khaki_or_violet in (125, 130, 135), (150, 150, 90), (140, 90, 190):
        assert flagged(grey_khaki_or_violet, (25, 25, 28)) == {"water"}


def test_a_table_of_0_4_0_is_replaced():
    save(Path("dive/a.png"), view())
    enhance("dive")
    columns = "result", "flags", "doubt", *Measures._fields[:12]
    Path("enhanced/review.csv").write_bytes(",".join(columns).encode() + b"\r\n")
    assert reviewed()["a.png"]["lost"]


def test_strangers_are_unlike_but_a_new_dive_and_a_slow_drift_are_not():
    stranger = ORDINARY._replace(input_b=20)
    found = flags([stranger, *[ORDINARY] * 20, stranger, stranger, *[ORDINARY] * 20])
    assert [at for at, each in enumerate(found) if each] == [0, 21, 22]
    assert not any(flags([ORDINARY] * 20 + [stranger] * 20))
    assert not any(flags([ORDINARY._replace(b=at) for at in range(40)]))
    varied = np.random.default_rng(0).uniform(-30, 30, (40, 2))
    varied[20] = 25, -70  # one shot of deep blue water in a trip's best
    assert not any(flags([ORDINARY._replace(a=a, b=b) for a, b in varied]))


def test_planted_results_come_first_and_the_run_counts_them():
    planted = {
        3: ("dark", view() // 60),
        7: ("clipped", cv2.add(view(), (190,) * 3)),
        11: ("blurred", cv2.GaussianBlur(view(), None, 3)),
        15: ("unlike", view(water="9")),
    }
    for number in range(20):
        save(Path(f"dive/{number}.png"), planted[number][1] if number in planted else view(number))
    Path("dive/0.pgw").write_text("1\n0\n0\n-1\n0\n0\n")
    assert cli("enhance", "dive", "--compare").output.endswith(", 4 flagged\n")
    assert cli("enhance", "dive").output == "enhanced: 20 finished before, 4 flagged\n"
    rows = reviewed()
    assert len(rows) == 20 and {*list(rows)[:4]} == {f"{number}.png" for number in planted}
    for number in range(20):
        words = rows[f"{number}.png"]["flags"].split()
        assert planted[number][0] in words if number in planted else not words
    assert Path("enhanced/review.html").read_text().count("<img") == 2 * (4 + 6)


def test_only_the_newest_making_of_what_is_still_there_counts():
    for name in "abcd":
        save(Path(f"dive/{name}.png"), veiled(view()))
    assert cli("enhance", "dive", "--strength", 0).output == "enhanced: 4 written, 4 flagged\n"
    assert {*reviewed()["a.png"]["flags"].split()} == {"unchanged", "cast", "flat"}
    assert enhance("dive", "--overwrite") == "enhanced: 4 written\n"
    save(Path("enhanced/a.png"), pixels_of("enhanced/a.png") // 10)
    Path("enhanced/b.png").write_bytes(b"no picture")
    Path("enhanced/c.png").unlink()
    rows = reviewed()
    assert list(rows) == ["b.png", "a.png", "d.png"] and rows["b.png"]["flags"] == "unreadable"
    assert "dark" in rows["a.png"]["flags"]
    assert not {*rows["d.png"]["flags"].split()} & {"dark", "unchanged", "cast", "flat"}


@pytest.mark.parametrize("stored", [None, "x", {"a": 1}, ORDINARY._asdict() | {"b": float("nan")}])
def test_results_without_measures_are_measured_from_their_files(stored):
    save(Path("dive/a.png"), view())
    enhance("dive")
    before = reviewed()
    entry = json.loads(MANIFEST.read_text()) | {"measures": stored}
    outside = entry | {"result": "../dive/a.png"}
    MANIFEST.write_text(f"{json.dumps(entry)}\n{json.dumps(outside)}\n")
    assert reviewed() == before
    shutil.rmtree("dive")
    assert reviewed()["a.png"]["change"] == "" != before["a.png"]["change"]


def test_a_clip_is_measured_as_its_frames_would_be():
    save_clip(Path("dive/a.mp4"), frames=30)
    enhance("dive")
    before, after = (read_frames(f"{each}/a.mp4")[0].round() for each in ("dive", "enhanced"))
    clip, photo = reviewed()["a.mp4"], measures(after.astype(np.uint8), before.astype(np.uint8))
    for name in ("lightness", "a", "b", "change", "input_lightness", "input_a", "input_b"):
        assert float(clip[name]) == pytest.approx(getattr(photo, name), abs=2), name
    assert Path("enhanced/review.html").read_text().count("<img") == 2


@pytest.mark.parametrize(
    ("folder", "expected"),
    [("v1", {"cup.png"}), ("v2", {"cup.png"}), ("v3", {"cut.incomplete.mp4", "glitch.mp4"})],
)
def test_stored_manifests(folder, expected):
    shutil.copytree(Path(__file__).parents[1] / "formats" / folder / "enhanced", "enhanced")
    rows = reviewed()
    assert rows.keys() == expected and all(row["lightness"] for row in rows.values())
    assert all(("damaged" in row["flags"]) == (folder == "v3") for row in rows.values())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.posix("any byte in a name")
def test_names_stay_text():
    markup, undecodable = '<img src=x onerror=alert(1)>$title"#?%41.png', os.fsdecode(b"\xe9.png")
    names = ["=1+1.png", "+a.png", "-a.png", "@a.png", " =a.png", "a,b\n=c.png", "é.png", markup]
    for name in (*names, undecodable):
        save(Path("=dive", name))
    enhance("=dive", "--strength", 0)
    rows = reviewed()
    assert {os.path.normpath(name) for name in rows} == {*names, "\\udce9.png"}
    assert not any(name[0] in "=+-@ " for name in rows)

    cli("review", "enhanced", "--report", "else where/page.html")
    page = Page(Path("else where/page.html"))
    assert markup in page.texts
    assert all(each["src"].startswith("data:image/jpeg") for _, each in page.tags if "src" in each)
    links = [os.fsdecode(unquote_to_bytes(each["href"])) for _, each in page.tags if "href" in each]
    assert len(links) == 9 and all(Path("else where", link).is_file() for link in links)


def test_a_folder_for_sharing_gives_no_original_away():
    save(Path("secret/a.png"))
    enhance("secret", "--strip-metadata")
    assert reviewed()["a.png"]["change"]
    page = Path("enhanced/review.html").read_text()
    assert (
        page.count("<img") == 1 and "secret" not in page + Path("enhanced/review.csv").read_text()
    )


def test_it_replaces_nothing_but_a_review():
    original = save(Path("dive/a.png")).read_bytes()
    assert "no manifest" in cli("review", "dive", status=1).output
    enhance("dive")
    for option in ("--csv", "--report"):
        said = cli("review", "enhanced", option, "dive/a.png", status=1).output
        assert "not an earlier review" in said and Path("dive/a.png").read_bytes() == original
    cli("review", "enhanced", "--csv", "a", "--report", "./a", status=2)
    cli("review", "enhanced", "--csv", "a.csv")
    assert not list(Path("enhanced").glob("review*"))
    Path("a.csv").write_bytes(Path("a.csv").read_bytes().replace(b"\r\n", b",mine\r\n"))
    cli("review", "enhanced", "--csv", "a.csv", status=1)
    Path("enhanced/a.png").unlink()
    assert "none of the results" in cli("review", "enhanced", status=1).output

"""A survey's order, resuming, kinds of file and other options."""

import json
import shutil
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from distributed import LocalCluster
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tests.jobs.support import enhance, save_clip
from tests.media.photo.test_raw import dng
from tests.support import cli, delta_e, pixels_of, psnr, save, scene
from tests.survey.support import (
    HEIGHT,
    RECORD,
    WIDTH,
    fly,
    ground,
    results,
    seam,
    survey,
    tags,
)
from uieplug.correction import srgb
from uieplug.media.photo.capture import capture_of
from uieplug.survey.order import captures_of

pytestmark = pytest.mark.usefixtures("here")


def test_order_is_by_time_and_else_by_the_numbers_in_names():
    times = {"b/1.jpg": 50, "a/9.jpg": 3, "a/10.jpg": 2, "a/11.tif": 4, "b/2.webp": 9000}
    for name, seconds in times.items():
        save(Path(name), exif=tags(seconds).tobytes())
    other = str(save(Path("a/12.jpg"), exif=tags(3, "B")))
    untimed = [str(save(Path(f"c/{number}.bmp"))) for number in (10, 9)]
    sources = [*times, other, *untimed, "missing.jpg"]
    dives, sizes, _ = captures_of(sources, lambda: None)
    assert [
        [[Path(sources[i]).as_posix() for i in each] for each in dive.stretches] for dive in dives
    ] == [
        [["a/10.jpg", "a/9.jpg", "a/11.tif", "b/1.jpg"], ["b/2.webp"]],
        [["a/12.jpg"]],
        [["c/9.bmp", "c/10.bmp"]],
    ]
    assert (sizes[:-1] == (96, 64)).all()


def test_raw_and_heic_are_not_decoded_for_their_order(monkeypatch):
    monkeypatch.delattr("uieplug.media.photo.capture.read_photo")
    dng(Path("a.dng"), tags=[(0x9003, "s", 0, "2024:01:01 00:00:07", True)])
    pillow_heif.from_pillow(Image.fromarray(scene())).save("a.heic", exif=tags(9).tobytes())
    raw, heic = capture_of(Path("a.dng")), capture_of(Path("a.heic"))
    assert heic.seconds - raw.seconds == 2 and heic.size == (96, 64) and min(raw.size) > 0


def test_a_sample_a_resumed_run_and_dask_give_the_same_pixels(reads):
    fly()
    survey("--threads", 1, out="whole")
    assert "3 written" in survey("--sample", 3)
    reads.clear()
    shutil.move("in", "moved")
    Path("moved/0.png").rename("0.png")  # what is stored holds, whichever photos are given
    assert "8 written, 3 finished" in enhance("moved", "-o", "out", "--survey")
    Path("0.png").rename("moved/0.png")
    with LocalCluster(
        n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        enhance("moved", "-o", "out", "--survey", "--scheduler", cluster.scheduler_address)
    assert results() == results("whole") and not reads


def test_added_photos_join_the_earlier_ones_which_stay_as_they_are():
    def deepening(index):
        return [0.5 ** (index / 24), 1, 1]

    fly(which={*range(13)} - {5}, water=deepening)
    fly("in/other", range(4), light=1)
    survey()
    before = results()
    fly(which=[5, *range(13, 24)], water=deepening)
    fly("in/other", [4], light=1)
    assert "13 written, 16 finished before" in survey()
    assert max(seam("out", first, 1) for first in (4, 5, 12, 13)) < 2
    assert seam("out/other", 3, 1) < 1
    survey("--overwrite", "--format", "tif")
    assert {n: pixels_of(Path("out", n).with_suffix(".tif")).tobytes() for n in before} == before


def test_photos_of_odd_sizes_share_the_drift():
    floor = (255 * srgb.from_linear(ground(400))).astype(np.uint8)
    for index in range(6):
        save(Path(f"in/{index}.png"), floor[:, 10 * index : 100 + 40 * index])
    survey()
    assert delta_e(pixels_of("out/0.png")[:, 10:], pixels_of("out/1.png")[:, :90]) < 0.5
    assert delta_e(pixels_of("out/0.png"), pixels_of("in/0.png")) > 10


def test_strength_grade_denoising_and_sharing():
    fly(which=range(6))
    survey(out="plain")
    plain = pixels_of("plain/2.png").astype(int)

    def made(*words):
        survey("--overwrite", *words)
        return pixels_of("out/2.png").astype(int)

    assert (made("--strength", 0) == pixels_of("in/2.png")).all()
    for water in (0, 0.01):  # in one pass, and in two
        warm = made("--warmth", 0.5, "--water-blue", water)
        assert (warm - plain)[..., 0].mean() > 5 and psnr(warm[..., 1], plain[..., 1]) > 33
    assert 25 < psnr(made("--denoise", 1), plain) < 60
    harder = made("--contrast", 1, "--exposure", 0)  # past its limit, with the survey's own
    assert harder.std() > made("--contrast", 0.5).std() > plain.std()
    small = made("--max-size", 64, "--strip-metadata", "--compare")
    assert psnr(small, plain.reshape(48, 2, 64, 2, 3).mean((1, 3))) > 35
    assert b"png" not in RECORD.read_bytes()


def test_deep_and_masked_photos_get_the_same_result():
    fly(which=range(6))
    survey(out="plain")
    for path in list(Path("in").iterdir()):
        deep = np.dstack([pixels_of(path) * np.uint16(257), np.full((HEIGHT, WIDTH), 65535, "u2")])
        deep[:8, :8] = 9, 9, 9, 0
        tifffile.imwrite(path.with_suffix(".tif"), deep, extrasamples=["unassalpha"])
        path.unlink()
    survey()
    result = tifffile.imread("out/2.tif")
    assert psnr(result[8:, :, :3] / 257, pixels_of("plain/2.png")[8:]) > 36
    assert (result[:8, :8, :3] == 9).all()


def test_another_colour_space_is_flattened_too():
    fly(which=range(8))
    for path in Path("in").iterdir():
        Image.open(path).save(path, pnginfo=display_p3())
    survey()
    assert seam("out", 2) < 2.5 and np.ptp(pixels_of("out/2.png").mean((0, 1))) < 15


def display_p3():
    info = PngInfo()
    info.add(b"cICP", bytes([12, 13, 0, 1]))
    return info


def test_a_saved_correction_goes_on_top_of_the_flat_field():
    fly(which=range(8))
    enhance("in", "-o", "one", "--consistent", "--save-correction", "saved.json")
    survey("--correction", "saved.json")
    middle = np.s_[40:56, 56:72]
    assert delta_e(pixels_of("out/3.png")[middle], pixels_of("one/3.png")[middle]) < 3
    assert seam("out", 2) < 2.5
    assert "other settings" in survey(status=1)


def test_bad_files_are_named_and_clips_go_on_as_ever():
    fly(which=range(5))
    Path("in/junk.jpg").write_text("no photo")
    Path("in/cut.png").write_bytes(Path("in/1.png").read_bytes()[:900])
    save(Path("in/black.png"), np.zeros((HEIGHT, WIDTH, 3), np.uint8))
    save(Path("in/dot.png"), np.ones((1, 1, 3), np.uint8))
    save(Path("in/holes/all.png"), np.zeros((9, 9, 4), np.uint8))
    save_clip(Path("in/clip.mp4"))
    said = survey(status=1)
    assert "junk.jpg: it is not a photo" in said and "cut.png: damaged" in said
    assert "9 written, 2 failed" in said


def test_what_does_not_go_with_a_survey_is_refused():
    fly(which=range(2))
    for words in (["--consistent"], ["--save-correction", "a.json"]):
        assert "cannot go with" in survey(*words, status=2)
    assert "is for photos" in enhance(save_clip(Path("a.mp4")), "--survey", status=2)
    assert not Path("out").exists()
    enhance("in", "-o", "out")
    assert "survey was not set" in survey(status=1)
    other = "enhance", "in", "-o", "out", "--survey", "--method", "identity"
    assert "another method" in cli(*other, status=1).output
    cli(*other, "--overwrite")
    assert len(list(RECORD.parent.glob("survey*"))) == 2

    data = RECORD.read_bytes()
    RECORD.write_bytes(data[:-9])
    assert "is damaged" in survey(status=1)
    version = json.dumps('"format": 2')[1:-1].encode()
    RECORD.write_bytes(data.replace(version, version[:-1] + b"3"))
    assert "needs a newer uieplug" in survey(status=1)

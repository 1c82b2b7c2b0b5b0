import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import color

from tests.support import cli, delta_e, pixels_of, save, scene
from uieplug.calibration.chart import PUBLISHED
from uieplug.correction import srgb
from uieplug.correction.storage import read_correction
from uieplug.metrics.colour import differences

CORNERS = np.array([[150, 90], [470, 110], [450, 330], [130, 300]], np.float32)
BY_HAND = "445,335, 155,88, 128,296, 474,113"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def in_air(patches=PUBLISHED):
    chart = np.full((4, 60, 6, 60, 3), 0.1, np.float32)
    chart[:, 5:-5, :, 5:-5] = patches.reshape(4, 1, 6, 1, 3)
    outline = np.array([[0, 0], [360, 0], [360, 240], [0, 240]], np.float32)
    return cv2.warpPerspective(
        chart.reshape(240, 360, 3),
        cv2.getPerspectiveTransform(outline, CORNERS),
        (600, 400),
        scene(600, 400, water=None) / np.float32(255),
        borderMode=cv2.BORDER_TRANSPARENT,
    )


def under_water(picture, exposure=1):
    light = exposure * (srgb.to_linear(picture) * [0.25, 0.7, 0.55] + [0.002, 0.03, 0.025])
    return (255 * srgb.from_linear(light.clip(0, 1))).round().astype(np.uint8)


def calibrate(*words, status=0):
    return cli("calibrate", *words, "-o", "c.json", "--overwrite", status=status).output


def error_on_another_photo(exposure=1):
    clean = scene(name="astronaut", water=None)
    save(Path("other.png"), under_water(clean / 255, exposure))
    cli("enhance", "other.png", "-o", "result.png", "--correction", "c.json", "--overwrite")
    return delta_e(pixels_of("result.png"), clean)


def test_the_published_colours_and_their_differences_agree_with_other_libraries():
    detector = cv2.mcc.CCheckerDetector.create()
    detector.setColorChartType(cv2.mcc.MCC24)
    theirs = detector.getRefColors()[:, 0, ::-1] / 255  # those of the chart before 2014
    expected = color.deltaE_ciede2000(color.rgb2lab(PUBLISHED), color.rgb2lab(theirs))
    assert np.allclose(differences(PUBLISHED, theirs), expected, atol=0.01) and expected.mean() < 2


@pytest.mark.parametrize("turns", [0, 1])
def test_a_chart_is_found_and_its_correction_serves_other_photos(turns):
    said = calibrate(save(Path("a.png"), np.rot90(under_water(in_air()), turns)))
    before, after, left_out = map(float, re.findall(r" (\d+\.\d) ", said))
    assert before > 15 and after < left_out < 2.5 and "That is very good" in said
    assert error_on_another_photo() < 5
    assert pixels_of("c.json.jpg").shape == (480, 2160, 3)


@pytest.mark.parametrize(("name", "verdict"), [("lake.png", "good"), ("sea-3.jpg", "poor")])
def test_a_real_charts_error_is_put_in_words_and_its_shadows_are_not_milky(data, name, verdict):
    photo = data / "charts" / name
    assert f"That is {verdict}" in calibrate(photo)
    cli("enhance", photo, "-o", "chart.png", "--correction", "c.json")
    cli("enhance", photo, "-o", "usual.png")
    ours, usual = (
        color.rgb2lab(pixels_of(x)[::4, ::4])[..., 0] for x in ("chart.png", "usual.png")
    )
    assert np.percentile(ours, 1) < np.percentile(usual, 1) + 2 and np.percentile(ours, 25) > 8


def test_corners_are_those_of_the_upright_photo_in_any_order():
    exif = Image.Exif()
    exif[0x112] = 6
    save(Path("a.jpg"), np.rot90(under_water(in_air())), exif=exif, quality=95)
    calibrate("a.jpg", "--corners", BY_HAND)
    assert error_on_another_photo() < 5


def test_clipped_and_shiny_patches_do_not_spoil_the_fit():
    patches = PUBLISHED.copy()
    patches[[8, 13]] = 0.62
    photo = under_water(in_air(patches), exposure=2.2)
    photo[np.random.default_rng(0).random(photo.shape[:2]) < 0.15] = 255
    said = calibrate(save(Path("a.png"), photo), "--corners", BY_HAND)
    assert re.search("clipped: .*white.*covered: moderate red, green\n", said)
    assert error_on_another_photo(exposure=2.2) < 6


@pytest.mark.parametrize("red", [1, 0])
def test_colours_beyond_the_charts_stay_sane(red):
    calibrate(
        save(Path("a.png"), under_water(in_air()) * np.uint8([red, 1, 1])), "--corners", BY_HAND
    )
    correction = read_correction(Path("c.json"))
    ends = np.uint8([[[0, 0, 0], [255, 255, 255]]])
    assert abs(correction.apply(ends).astype(int) - ends).max() <= 1
    dark_water = correction.apply(np.uint8([[[0, 20, 16]]]))[0, 0]
    assert dark_water.max() < 25
    reds = np.uint8([[[level, 90, 90] for level in range(0, 256, 15)]])
    assert (np.diff(correction.apply(reds)[0, :, 0].astype(int)) > 0).all()


def test_photos_without_a_usable_chart_are_named():
    save(Path("none.png"), scene(300, 200))
    save(Path("tiles.png"), under_water(in_air(np.random.default_rng(1).random((24, 3)))))
    save(Path("dot.png"), scene(1, 1))
    Path("junk.png").write_text("no photo")
    said = calibrate("none.png", "tiles.png", "dot.png", "junk.png", status=1)
    assert said.count("no 24-patch colour chart was found") == 3 and "not a photo" in said
    assert "is not a 24-patch" in calibrate("tiles.png", "--corners", BY_HAND, status=1)
    assert not Path("c.json").exists()

    save(Path("a.png"), under_water(in_air()))
    save(Path("b.png"), under_water(in_air(), exposure=0.9)[::-1, ::-1])
    assert calibrate("a.png", "none.png", "b.png", status=1).count("CIEDE2000") == 2
    assert error_on_another_photo() < 5


@pytest.mark.parametrize("framing", [np.s_[:], np.s_[60:340, 150:520]])
def test_like_follows_an_edit_that_is_smaller_cropped_and_retouched(framing):
    def edit(pixels):
        return (255 * (pixels / 255 * [1.5, 1, 1.1]).clip(0, 1) ** [0.8, 1.4, 1.2]).astype(np.uint8)

    photo = under_water(in_air())
    edited = edit(photo)
    edited[150:180, 200:260] = 255, 0, 255
    Image.fromarray(edited[framing]).reduce(2).save("edited.jpg", quality=92)
    calibrate(save(Path("a.png"), photo), "--like", "edited.jpg")
    other = under_water(scene(name="astronaut", water=None) / 255)
    result = read_correction(Path("c.json")).apply(other)
    assert delta_e(result, edit(other)) < 3 < 15 < delta_e(other, edit(other))


def test_wrong_calls_lose_nothing():
    save(Path("a.png"), under_water(in_air()))
    save(Path("b.png"), scene(300, 200, "astronaut"))
    assert "not show the same picture" in calibrate("a.png", "--like", "b.png", status=1)
    for words, cause in (
        (["--corners", "1,2,3"], "eight numbers"),
        (["--corners", "0,0,9000,0,9000,9000,0,9000"], "600×400"),
        (["--corners", "0,0,100,100,200,200,300,300"], "four corners"),
        (["b.png", "--corners", BY_HAND], "once for each"),
        (["--like", "b.png", "--corners", BY_HAND], "no --corners"),
    ):
        assert cause in calibrate("a.png", *words, status=2)
    Path("c.json").write_text("mine")
    assert "exists already" in cli("calibrate", "a.png", "-o", "c.json", status=1).output
    assert "is an input" in calibrate(save(Path("c.json.jpg")), status=1)
    assert Path("c.json").read_text() == "mine"

"""The Scene, and what is not the scene: borders, burnt-in text and panels."""

import pickle
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import uieplug
from benchmarks import marks
from benchmarks.checks import lab
from benchmarks.scene import water_overlap
from tests.media.video.conftest import read_frames, write_frames
from tests.support import cli, pixels_of, psnr, save, scene
from uieplug.correction.overlays import enhanced_without
from uieplug.data.pairs import read_rgb
from uieplug.media.pixels import turned
from uieplug.media.video.frames import FrameFormat
from uieplug.pipeline.frames import FrameEnhancer
from uieplug.plugin import EnhancerSpec

pytestmark = pytest.mark.usefixtures("here", "one_thread")

OLD_WEIGHTS = Path(__file__).parents[1] / "formats/v1/plans/mcfr.safetensors"
MIDDLE = np.s_[100:620, 100:860]


@pytest.fixture(scope="module")
def divers(data):
    """Under open water, over sand."""
    return cv2.resize(read_rgb(data / "varied/000_n_l_44_.jpg"), (960, 720))


def apart(one, other):
    return np.linalg.norm(lab(one) - lab(other), axis=2).mean()


@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_water_is_told_from_things(name, data):
    assert water_overlap(uieplug.load(name), data) > 0.8


def test_the_seabed_recedes_and_the_water_lies_above_it(divers):
    found = uieplug.load().estimate(divers).scene
    rows = len(found.water) // 8
    assert found.water.shape == found.distance.shape and found.water.dtype == np.float32
    assert found.water[:rows].mean() > 0.8 > 0.1 > found.water[-rows:].mean()
    assert found.distance[-rows:].mean() < found.distance[3 * rows : 4 * rows].mean() - 0.2


@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_a_plan_and_its_torch_twin_find_the_same_scene(name, cpu_kernels):
    ours, twin = (
        uieplug.load(name, backend=b).estimate(scene(200, 120)).scene for b in ("native", "torch")
    )
    assert ours.water.shape == (15, 25)
    assert abs(ours.water - twin.water).max() < 1e-3 > abs(ours.distance - twin.distance).max()


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "balance"},
        {"method": "identity"},
        {"weights": OLD_WEIGHTS},
        {"resolution": "native"},
    ],
)
def test_other_methods_get_the_defaults_scene(settings):
    picture = scene(320, 320)
    wanted = uieplug.load().estimate(picture).scene
    found = pickle.loads(pickle.dumps(uieplug.load(**settings).estimate(picture))).scene
    assert abs(found.distance - wanted.distance).max() < 0.02 < np.ptp(wanted.distance)


@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_a_photo_that_is_stored_on_its_side_gives_the_upright_result(orientation):
    upright, exif = scene(400, 300), Image.Exif()
    exif[274] = orientation
    save(Path("dive/upright.png"), upright)
    save(Path("dive/side.png"), turned(upright, {6: 8}.get(orientation, orientation)), exif=exif)
    cli("enhance", "dive")
    result = turned(pixels_of("enhanced/side.png"), orientation)
    assert psnr(result, pixels_of("enhanced/upright.png")) > 50


@pytest.mark.parametrize("mark", marks.MARKS.values())
@pytest.mark.parametrize("name", ["mcfr", "utr", "balance"])
def test_marks_have_no_say(name, mark, divers):
    enhance, (marked, place) = uieplug.load(name), mark(divers)
    plain = enhance(divers)[MIDDLE]
    assert apart(enhance(marked)[place][MIDDLE], plain) < 4 < apart(divers[MIDDLE], plain)


def test_a_method_that_sees_the_picture_gets_its_pixels_and_one_with_a_preview_no_bars(
    add_plugin, divers
):
    seen = []

    def lift(picture):
        seen.append(picture)
        return 0.2 + 0.7 * picture

    add_plugin(
        EnhancerSpec("whole", "", lambda: lift, arrays="numpy"),
        EnhancerSpec("small", "", lambda: lift, arrays="numpy", working_size=256),
    )
    barred, _ = marks.letterbox(divers)
    assert uieplug.enhance(barred, "whole")[:80].min() == 51
    assert len(seen) == 1 and np.array_equal((255 * seen[0]).round(), barred)
    result = uieplug.enhance(barred, "small")
    assert seen[-1].max(2).min() > 0.05 and result[:80].max() <= 1
    assert abs(result[100:-100] - (51 + 0.7 * barred[100:-100])).mean() < 1


def test_what_shows_through_an_overlay_is_corrected_like_the_scene_around_it():
    def stretch(picture):
        return (picture - picture.min()) / np.ptp(picture)

    plain = np.random.default_rng(0).uniform(0.3, 0.6, (3, 64, 64)).astype(np.float32)
    marked, overlaid = plain.copy(), np.zeros((64, 64), bool)
    overlaid[8:24], marked[:, 16] = True, 1
    result = enhanced_without(stretch, marked, stretch(marked), overlaid)
    assert (result[:, 16] == 1).all()
    assert abs(np.delete(result - stretch(plain), 16, axis=1)).max() < 0.05


@pytest.mark.parametrize("words", [[], ["--consistent"]])
def test_a_clips_bars_stay_black_and_have_no_say(words, divers):
    small = cv2.resize(divers, (400, 300), interpolation=cv2.INTER_AREA)
    frames = [small[:240, step : step + 320] for step in range(0, 24, 2)]
    write_frames(Path("plain.mp4"), frames)
    write_frames(Path("barred.mp4"), [np.pad(f, ((0, 0), (80, 80), (0, 0))) for f in frames])
    cli("enhance", "plain.mp4", "barred.mp4", *words)
    plain, barred = (
        read_frames(f"enhanced/{name}.mp4")[-1].round().astype(np.uint8)
        for name in ("plain", "barred")
    )
    assert barred[:, :72].max() <= 3
    assert apart(barred[:, 80:-80], plain) < 5 < apart(frames[-1], plain)


def test_a_dives_and_a_surveys_text_has_no_say(divers):
    for number in range(8):
        view = cv2.resize(divers[20 * number :][:540, 25 * number :][:, :720], (960, 720))
        save(Path(f"plain/{number}.bmp"), view)
        save(Path(f"marked/{number}.bmp"), marks.dark_panel(view)[0])
    for option in ("--consistent", "--survey"):
        for name in ("plain", "marked"):
            cli("enhance", name, "-o", name + option, option, "--method", "balance")
        plain, marked = (pixels_of(f"{name}{option}/3.bmp")[MIDDLE] for name in ("plain", "marked"))
        assert apart(marked, plain) < 4 < apart(pixels_of("plain/3.bmp")[MIDDLE], plain)


def test_the_scene_is_steady_through_a_clip(data):
    with av.open(str(data / "video/green-dive-720p.mp4")) as clip:
        frames = [
            f.reformat(426, 240) for f, _ in zip(clip.decode(video=0), range(50), strict=False)
        ]
    enhancer, waters = uieplug.load(), []
    enhance = FrameEnhancer(enhancer, FrameFormat.of(frames[0]))
    for number, frame in enumerate(frames):
        enhance(frame, number / 25)
        waters.append(enhance.water_in(np.zeros((3, 24, 42))))
    alone = [enhancer.estimate(f.to_ndarray(format="rgb24")).scene for f in frames]
    alone = [each.water_in(np.zeros((3, 24, 42))).ravel() for each in alone]
    ours, theirs = (abs(np.diff(each, axis=0)).mean() for each in (waters, alone))
    assert ours < 0.6 * theirs and abs(np.subtract(waters, alone)).mean() < 0.05

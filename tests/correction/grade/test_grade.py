import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from skimage.color import rgb2lab

import uieplug
from benchmarks.grade import moved_by_water_blue
from tests.jobs.support import enhance
from tests.media.video.conftest import read_frames, write_frames
from tests.support import cli, delta_e, pixels_of, save, scene
from uieplug import Grade
from uieplug.correction import FrameCorrection, PhotoCorrection, Preview, Scene, srgb
from uieplug.correction.grade import LIMITS
from uieplug.correction.operators import YUV
from uieplug.correction.storage import read_correction
from uieplug.errors import FileError, UsageError
from uieplug.media.colour import space as colour
from uieplug.pipeline.uniform import fit_uniform, uniform_in

BOLD = Grade(exposure=0.6, contrast=0.4, warmth=0.4, tint=-0.2, saturation=0.4, water_blue=0.8)
BOLD_WORDS = [f"--{name.replace('_', '-')}={value}" for name, value in BOLD.to_dict().items()]
GRADES = st.builds(Grade, **{name: st.floats(-top, top) for name, top in LIMITS.items()})
RAMP = np.linspace(0, 1, 256, dtype=np.float32)[None, :, None].repeat(3, 2)
WATER, DIVER, CORAL, SAND = (
    np.s_[5:35, 10:190],
    np.s_[45:85, 45:60],
    np.s_[75:105, 135:175],
    np.s_[125:],
)


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def graded(pixels, **controls):
    return uieplug.load("identity", grade=Grade(**controls))(pixels)


def lab_after(colour, **controls):
    return rgb2lab(graded(np.float32([[colour]]), **controls))[0, 0]


def dive(water=(40, 150, 130), sand=(150, 185, 160), grain=9, size=1):
    """Water that darkens downwards, a diver, a coral head and rippled sand."""
    rng = np.random.default_rng(0)
    picture = np.linspace(1.1, 0.85, 160)[:, None, None] * np.ones((200, 1)) * water
    picture[42:88, 42:63] = 20, 40, 45
    picture[72:120, 130:180] = rng.normal((200, 120, 90), 2 * grain, (48, 50, 3))
    picture[115:] = sand + rng.normal(0, grain, (45, 200, 1))
    picture = picture.repeat(size, 0).repeat(size, 1)
    return (picture + rng.normal(0, 0.5, picture.shape)).clip(0, 255).round().astype(np.uint8)


def assert_only_water_is_blue(after, before):
    _, a, b = rgb2lab(after[WATER]).mean((0, 1))
    assert b < -25 and a > -15
    for part in (DIVER, CORAL, SAND):  # the Scene is coarse, so a little blue crosses outlines
        assert delta_e(after[part], before[part]) < 2.5


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("side", [64, 400])
def test_zeros_change_nothing(dtype, side):
    pixels = (scene(side, side) * {np.uint8: 1, np.uint16: 257.0}.get(dtype, 1 / 255)).astype(dtype)
    plain = uieplug.enhance(pixels, "balance")
    assert np.array_equal(uieplug.enhance(pixels, "balance", grade=Grade(tint=-0.0)), plain)
    # The picture has little water, depth or bright light.
    for name in LIMITS.keys() - {"water_blue", "dehaze", "highlights"}:
        faint, clear = (
            uieplug.enhance(pixels, "balance", grade=Grade(**{name: x})) for x in (1e-4, 0.3)
        )
        assert delta_e(faint, plain) < 0.1 and delta_e(clear, plain) > 1


@pytest.mark.parametrize("stops", [-3, -1, -0.3, 0.3, 1, 2])
def test_exposure_is_in_stops(stops):
    light = np.float32([[[0.02] * 3, [0.05] * 3]])
    result = srgb.to_linear(graded(srgb.from_linear(light), exposure=stops))
    assert np.log2(result / light) == pytest.approx(np.full((1, 2, 3), stops), abs=0.13)


def test_each_control_goes_the_way_of_its_name():
    grey, coral = (0.5, 0.5, 0.5), (0.7, 0.5, 0.4)
    for sign in (1, -1):
        light, a, b = lab_after(grey, warmth=sign) - lab_after(grey)
        assert sign * b > 12 and abs(light) < 2
        light, a, b = lab_after(grey, tint=sign) - lab_after(grey)
        assert sign * a > 10 and abs(light) < 2
        assert sign * np.diff(graded(RAMP, contrast=sign)[0, [64, 192], 0] - [0.25, 0.75]) > 0.1
    assert np.hypot(*lab_after(coral, saturation=1)[1:]) > 1.3 * np.hypot(*lab_after(coral)[1:])
    assert np.ptp(graded(scene(), saturation=-1), axis=2).max() == 0


@given(GRADES)
def test_no_grade_burns_crushes_or_folds_a_ramp(grade):
    result = uieplug.load("identity", grade=replace(grade, water_blue=0, shadows=0, highlights=0))(
        RAMP
    )[0]
    assert (np.diff(rgb2lab(result)[:, 0]) > 0).all()
    assert result[0].max() < 1e-6 and np.ptp(result[-1]) < 1e-5
    assert result[-1, 0] == pytest.approx(1, abs=1e-5) or grade.exposure < 0


@given(GRADES, st.sampled_from([0, 0.5, 1]))
def test_a_kept_correction_gives_the_enhancers_pixels(grade, strength):
    pixels, plain = scene(120, 80), uieplug.load("balance", resolution=32)
    expected = plain.adjusted(grade=grade, strength=strength)(pixels)
    assert np.array_equal(plain.estimate(pixels).graded(grade).apply(pixels, strength), expected)


def test_highlights_too_small_for_the_preview_keep_their_steps():
    pixels = np.full((300, 400, 3), 60, np.uint8)
    pixels[150, 100:300:40] = np.array([170, 190, 210, 230, 245])[:, None]
    result = uieplug.enhance(pixels, "balance", 0, grade=Grade(exposure=1.5))
    assert (np.diff(result[150, 100:300:40, 0].astype(int)) > 2).all() and result.max() < 255


def test_sixteen_bits_stay_sixteen():
    pixels = np.arange(20000, 22000, dtype=np.uint16)[None, :, None].repeat(3, 2)
    assert len(np.unique(graded(pixels, exposure=0.5, warmth=0.2)[..., 1])) == 2000


@pytest.mark.parametrize("codes", [(12, 13), (9, colour.HLG), (9, colour.PQ)])
def test_other_colour_spaces_look_the_same_and_keep_their_highlights(codes):
    space, enhancer = colour.from_codes(*codes), uieplug.load("identity", grade=BOLD)

    def in_space(values):
        correction = enhancer.estimate_from(enhancer.preview(values), space)
        return space.to_light(enhancer.edited(correction).apply(values).transpose(2, 0, 1))

    picture = dive() / np.float32(255)
    light = srgb.to_linear(picture).transpose(2, 0, 1)
    values = space.change_towards(0 * light, 0 * light, light).transpose(1, 2, 0)
    shown = srgb.from_linear(in_space(values).clip(0, 1)).transpose(1, 2, 0)
    assert delta_e(shown, enhancer(picture)) < 2
    enhancer = enhancer.adjusted(grade=replace(BOLD, water_blue=0))
    assert in_space(RAMP)[:, 0, 240:] == pytest.approx(space.to_light(RAMP.T)[:, 240:, 0], rel=0.12)


@pytest.mark.parametrize(
    "colour",
    [(0.5, 0.55, 0.6), (0.8, 0.74, 0.7), (0.2, 0.23, 0.2), (0.47, 0.78, 0.82), (0.24, 0.75, 0.78)],
)
def test_neutralising_makes_a_colour_grey_and_keeps_the_other_controls(colour):
    grade = Grade(exposure=0.5, warmth=-1, saturation=0.5).neutralising(colour)
    assert np.hypot(*lab_after(colour, **grade.to_dict())[1:]) < 0.3 and grade.exposure == 0.5
    assert Grade().neutralising((0, 0.6, 0.8)).warmth == LIMITS["warmth"]
    with pytest.raises(UsageError, match="from 0 to 1"):
        Grade().neutralising((128, 128, 128))


def test_neutralising_near_white_or_black_changes_little():
    for levels in (248, 253, 252), (1, 4, 4):
        grade = Grade().neutralising(np.divide(levels, 255))
        assert max(abs(grade.warmth), abs(grade.tint)) < 0.05


@pytest.mark.parametrize("name", ["warmth", "tint"])
def test_warmth_and_tint_go_on_smoothly_past_1(name):
    colours = np.array([lab_after((0.5, 0.5, 0.5), **{name: x / 10}) for x in range(-30, 31)])
    steps = np.linalg.norm(np.diff(colours, axis=0), axis=1)
    assert steps.min() > 0.5 and abs(np.diff(np.log(steps))).max() < np.log(1.5)


def blue_by_its_scene(pixels, horizon=115):
    """With the coarse map of `dive`'s water that a network would give."""
    water = np.ones((160, 200), np.float32)
    water[42:88, 42:63] = water[72:120, 130:180] = water[horizon:] = 0
    coarse = water.reshape(20, 8, 25, 8).mean((1, 3))
    preview = Preview.of(pixels, (160, 200))
    correction = PhotoCorrection(preview, 0 * preview.planes, Scene(coarse, 0 * coarse, 0 * coarse))
    return correction.apply(pixels, grade=Grade(water_blue=1))


@pytest.mark.parametrize("water", [(40, 150, 130), (70, 160, 70), (120, 128, 130), (20, 70, 75)])
@pytest.mark.parametrize("grain", [0, 9])
def test_water_turns_blue_and_nothing_else_does(water, grain):
    before = dive(water, (150, 185, 160) if grain else (200, 190, 160), grain)
    assert_only_water_is_blue(blue_by_its_scene(before), before)


def test_sand_of_the_waters_own_colour_is_not_the_water():
    before = dive(sand=(36, 135, 117), grain=0)
    after = blue_by_its_scene(before)
    assert delta_e(after[WATER], before[WATER]) > 30 and delta_e(after[136:], before[136:]) < 1


def test_haze_does_not_make_water_of_a_diver_or_the_sand():
    before = (0.12 * dive() + 0.88 * np.array([70, 150, 130])).round().astype(np.uint8)
    assert_only_water_is_blue(blue_by_its_scene(before), before)


def test_on_real_photos_it_moves_water_and_spares_things(data):
    moved = moved_by_water_blue(data)
    assert moved["water"] > 25 and moved["sand"] < 8 and moved["things"] < 4


def test_the_blue_reaches_a_divers_outline_at_full_size():
    before = dive(size=5)
    after = blue_by_its_scene(before)
    assert delta_e(after[300:350, 204:209], after[300:350, 150:155]) < 4
    assert delta_e(after[300:350, 211:216], before[300:350, 211:216]) < 4


def test_water_blue_below_zero_and_with_no_water():
    before = dive((20, 90, 190))
    assert rgb2lab(graded(before, water_blue=-1)[WATER])[..., 2].mean() > -15
    assert np.array_equal(blue_by_its_scene(before, horizon=0), before)


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (3000, 2), (5, 7)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_odd_pictures(size, level):
    pixels = np.full((*size, 3), level, np.uint8)
    result = uieplug.enhance(pixels, "identity", grade=BOLD, denoise=1)
    assert result.shape == pixels.shape and (level == 128 or np.array_equal(result, pixels))


def test_one_correction_knows_its_dives_water_in_any_space():
    before, enhancer = dive(), uieplug.load("identity", grade=Grade(water_blue=1))
    uniform = fit_uniform([Preview.of(before, (160, 200))], enhancer)
    after = enhancer.edited(uniform).apply(before)
    assert_only_water_is_blue(after, before)
    assert delta_e(enhancer.edited(uniform_in(colour.SRGB, uniform)).apply(before), after) < 1


def through_cube(path, pixels):
    table = np.loadtxt(path, skiprows=2).reshape(65, 65, 65, 3)
    at = pixels[..., ::-1].transpose(2, 0, 1) / 255 * 64
    return np.dstack([map_coordinates(table[..., c], at, order=1) for c in range(3)])


def test_a_photo_its_frame_in_a_clip_and_a_live_frame_agree():
    clip = write_frames(Path("a.mp4"), [dive(size=2)] * 3)
    frame = read_frames(clip)[1].round().astype(np.uint8)
    cli("enhance", clip, save(Path("a.png"), frame), *BOLD_WORDS, "--crf", 0)
    photo = pixels_of("enhanced/a.png")
    assert delta_e(read_frames("enhanced/a.mp4")[1] / 255, photo) < 4
    assert np.array_equal(uieplug.enhance(frame, grade=BOLD), photo)
    with uieplug.LiveEnhancer(grade=BOLD) as live:
        assert delta_e(live(frame), photo) < 4
    assert delta_e(uieplug.enhance(frame), photo) > 12


def test_a_clips_cube_holds_the_grade():
    name = write_frames(Path("a.mp4"), [dive()] * 3)
    words = "--consistent", "--save-correction", "a.cube", "--strength", 0.8, "--crf", 0
    enhance(name, *words, *BOLD_WORDS)
    before, after = (read_frames(path)[0] for path in (name, f"enhanced/{name}"))
    assert delta_e(through_cube("a.cube", before), after / 255) < 2


def test_a_clips_correction_is_saved_whole_and_only_for_one_clip():
    clips = [write_frames(Path(f"{name}.mp4"), [dive()] * 2) for name in "ab"]
    enhance(clips[0], "-o", "one.mp4", "--consistent", "--save-correction", "a.json", *BOLD_WORDS)
    enhance(clips[0], "-o", "two.mp4", "--correction", "a.json", *BOLD_WORDS)
    assert np.array_equal(read_frames("one.mp4"), read_frames("two.mp4"))
    assert "one clip" in enhance(*clips, "--consistent", "--save-correction", "b.cube", status=2)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        *(({"water": x}, "its water") for x in ([[33, 0, 0, 5]], [[0, 0, 0, 101]], [1, 2], [])),
        ({"water": [[-1, 0, 0, 0]]}, "its water"),
        ({"matrix": [[0, 0, 0]] * 4}, "three rows of four"),
        ({"uieplug_correction": "3"}, "not a format's number"),
        ({"origin": {"options": {"gain": float("nan")}}}, "not a correction"),
    ],
)
def test_a_correction_with_a_wrong_field_is_refused(fields, cause):
    enhance(save(Path("a.png")), "--consistent", "--save-correction", "a.json")
    Path("a.json").write_text(json.dumps(json.loads(Path("a.json").read_text()) | fields))
    with pytest.raises(FileError, match=cause):
        read_correction(Path("a.json"))


def test_a_correction_stays_the_same_one_with_sorted_keys_and_a_remark():
    photo = save(Path("a.png"))
    enhance(photo, "--method=balance", "--consistent", "--save-correction=a.json", "-o", "b.png")
    enhance(photo, "--correction", "a.json")
    fields = json.loads(Path("a.json").read_text())
    fields["origin"]["remark"] = "checked"
    Path("a.json").write_text(json.dumps(fields, sort_keys=True, indent=1), "utf-16")
    assert "1 finished before" in enhance(photo, "--correction", "a.json")


def test_a_saved_grade_gives_the_same_result_and_options_outrank_it():
    photo = save(Path("a.png"), dive())
    enhance(photo, *BOLD_WORDS, "--save-grade", "look.json")
    assert Grade.read("look.json") == BOLD == Grade.from_dict(BOLD.to_dict())
    assert "1 finished before" in enhance(photo, "--grade", "look.json")
    words = "--grade", "look.json", "--tint", 0, "--save-grade", "look.json"
    enhance(photo, "-o", "other", *words)
    assert Grade.read("look.json") == replace(BOLD, tint=0)


def test_saving_a_grade_replaces_nothing_else():
    photo, words = save(Path("a.png")), ("--warmth", 0.1, "--save-grade")
    Path("look.json").write_bytes(BOLD.to_json())
    assert "--overwrite" in enhance(photo, *words, "look.json", status=1)
    assert "left alone" in enhance(photo, *words, photo, "--overwrite", status=1)
    assert Grade.read("look.json") == BOLD and np.array_equal(pixels_of(photo), scene())
    enhance(photo, *words, "look.json", "--overwrite")
    assert Grade.read("look.json") == Grade(warmth=0.1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_grade_as_an_editor_saves_it(encoding):
    Path("look.json").write_bytes('{"uieplug_grade": 1,\r\n"tint": 1}\r\n'.encode(encoding))
    assert Grade.read("look.json") == Grade(tint=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting value"),
        ("[1]", "uieplug_grade"),
        ('{"uieplug_grade": 4}', "newer uieplug"),
        ('{"uieplug_grade": true}', "number"),
        ('{"uieplug_grade": 1, "warmht": 1}', "warmht"),
        ('{"uieplug_grade": 1, "tint": 1, "tint": 0}', "twice"),
        ('{"uieplug_grade": 1, "tint": NaN}', "from -3 to 3"),
        ('{"uieplug_grade": 1, "tint": "0.5"}', "from -3 to 3"),
        pytest.param('{"uieplug_grade": 1, "tint": 1' + "0" * 400 + "}", "from -3", id="huge"),
        pytest.param("[" * 60000, "not a Grade", id="deep"),
        pytest.param(" " * 70000, "too large", id="large"),
    ],
)
def test_a_bad_grade_file_is_named_with_its_cause(text, cause):
    Path("look.json").write_text(text)
    said = enhance(save(Path("a.png")), "--grade", "look.json", status=1)
    assert "look.json" in said and cause in said and not Path("enhanced").exists()


def test_values_out_of_range_are_refused():
    photo = save(Path("a.png"))
    for option, value in product(["--exposure", "--water-blue", "--denoise"], ["3.5", "nan"]):
        assert option[2:7] in enhance(photo, option, value, status=2)
    with pytest.raises(UsageError, match=r"uieplug\.Grade"):
        uieplug.load("identity", grade={"warmth": 1})


def test_sunlit_water_in_an_hdr_frame_turns_blue_too():
    space = colour.from_codes(9, colour.HLG)
    yuv = YUV(0.2627, 0.0593, 10, shifts=(0, 0), white=space.white)
    samples = yuv.from_rgb @ (0.6, 0.85, 0.7, 1)
    planes = [np.full((4, 4), round(each), np.uint16) for each in samples]
    everywhere = np.float32([0, 0, 0, 1]).reshape(4, 1, 1)
    correction = FrameCorrection(np.zeros((12, 1, 1)), everywhere, space=space)
    out = [np.empty_like(plane) for plane in planes]
    correction.apply_to_planes(planes, yuv, out, 1, Grade(water_blue=1))
    red, green, blue = yuv.rgb(np.float32(out))[:, 0, 0]
    assert blue > green > red and blue > space.white + 0.03

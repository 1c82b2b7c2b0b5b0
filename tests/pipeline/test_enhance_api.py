import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import uieplug
from tests.support import pixels_of, psnr, scene
from uieplug.correction import preview_size
from uieplug.errors import PluginError, TooLargeError, UsageError
from uieplug.media.pixels import convert, resize
from uieplug.plugin import EnhancerSpec

TYPES = [np.uint8, np.uint16, np.float16, np.float32, np.float64]
pictures = st.builds(
    lambda height, width, dtype: convert(
        np.random.default_rng(0).random((height, width, 3)), dtype
    ),
    st.integers(1, 400),
    st.integers(1, 400),
    st.sampled_from(TYPES),
)


@pytest.fixture(scope="module")
def default():
    return uieplug.load()


@given(pictures)
def test_any_size_and_type_comes_back_alike(default, picture):
    before, result = picture.copy(), default(picture)
    assert (result.shape, result.dtype) == (picture.shape, picture.dtype)
    assert result.min() >= 0 and (picture.dtype.kind != "f" or result.max() <= 1.001)
    assert np.array_equal(picture, before)
    assert np.array_equal(default(picture, strength=0), picture)


@given(pictures, st.sampled_from(["auto", "native", 32]), st.sampled_from(["auto", "torch"]))
def test_identity_is_exact(picture, resolution, backend):
    assert np.array_equal(
        uieplug.enhance(picture, "identity", resolution=resolution, backend=backend), picture
    )


@pytest.mark.parametrize("method", ["mcfr", "utr", "balance"])
def test_backends_agree(cpu_kernels, method):
    for picture in (scene(250, 170), scene(900, 600), convert(scene(500, 300), np.uint16)):
        plain = uieplug.enhance(picture, method, backend="torch", device="cpu")
        fused = uieplug.enhance(picture, method, backend="native", device="cpu")
        assert psnr(fused, plain, np.iinfo(picture.dtype).max) > 52


@pytest.mark.parametrize("method", ["mcfr", "utr"])
def test_brings_a_simulated_dive_closer_to_the_truth(method):
    raw, clean = scene(600, 400), scene(600, 400, water=None)
    assert psnr(uieplug.enhance(raw, method), clean) > psnr(raw, clean) + 3


def test_strength_blends_with_the_input(default):
    picture = scene(600, 400)
    assert np.abs(default(picture, 0.5) - (picture / 2 + default(picture) / 2)).max() <= 1


def test_full_size_follows_the_preview(default, data):
    photo = pixels_of(data / "camera/2024_10_08_10-37-22.JPG")
    size = default.preview_size(*photo.shape[:2])[::-1]
    assert psnr(resize(default(photo), *size), default(resize(photo, *size))) >= 32


def test_fine_texture_gets_the_same_contrast_as_the_rest(add_plugin):
    add_plugin(EnhancerSpec("double", "", lambda: lambda x: 2 * x - 0.3, working_size=32))
    picture = np.full((256, 256, 3), 0.4, np.float32)
    picture[:, :64] = (
        np.random.default_rng(0).uniform(0.2, 0.6, (32, 8, 3)).repeat(8, 0).repeat(8, 1)
    )
    picture[::2, 128:] += 0.02  # the preview averages these stripes away
    assert np.abs(uieplug.enhance(picture, "double") - (2 * picture - 0.3)).max() < 0.002


def test_working_size_decides_what_the_method_sees(add_plugin):
    seen = []

    def spy(batch):
        seen.append(tuple(batch.shape[2:]))
        return batch

    add_plugin(
        EnhancerSpec("whole", "", lambda: spy),
        EnhancerSpec("small", "", lambda: spy, working_size=64, size_multiple=8),
    )
    for method, resolution in (
        ("whole", "auto"),
        ("whole", 50),
        ("small", "auto"),
        ("small", "native"),
    ):
        uieplug.enhance(scene(402, 100), method, resolution=resolution)
    assert seen == [(100, 402), (25, 100), (32, 128), (104, 408)]


@given(st.integers(1, 100_000), st.integers(1, 100_000))
def test_previews_stay_near_the_working_area(height, width):
    rows, columns = preview_size(height, width, 256, 16)
    assert 1 <= rows <= height and 1 <= columns <= width and rows * columns <= 1.15 * 256**2


def test_views_and_read_only_arrays(default):
    view = scene(400, 300)[::-1, :, ::-1]
    view.flags.writeable = False
    assert np.array_equal(default(view), default(view.copy()))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((4, 4)), "shape"),
        (np.zeros((0, 4, 3)), "shape"),
        (np.zeros((4, 4, 3), np.int64), "int64"),
        (np.full((4, 4, 3), 200.0), r"\[0, 1\]"),
        (np.full((4, 4, 3), np.nan), "nan"),
    ],
)
def test_a_wrong_array_is_explained(default, image, cause):
    with pytest.raises(UsageError, match=cause):
        default(image)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "mcrf"}, "did you mean 'mcfr'"),
        ({"preset": "paper"}, "no trained weights.*uieplug train"),
        ({"preset": "huge"}, "compact, paper"),
        ({"width": 8}, "trained with width=16"),
        ({"afae": "maybe"}, "true or false"),
        ({"colour": 1}, "unknown option"),
        ({"strength": float("nan")}, "from 0 to 1"),
        ({"resolution": "big"}, "auto, native"),
    ],
)
def test_a_wrong_setting_is_explained(settings, cause):
    with pytest.raises(UsageError, match=cause):
        uieplug.load(**settings)


@pytest.mark.parametrize(
    ("function", "error", "cause"),
    [
        (lambda x: x[:, :1], PluginError, r"faulty: it returned shape \(1, 1"),
        (lambda x: x * torch.nan, PluginError, "faulty: it returned NaN"),
        (lambda x: x.numpy(), PluginError, "not a float tensor"),
        (lambda x: 1 / 0, PluginError, "faulty failed: ZeroDivisionError"),
        (lambda x: torch.empty(1 << 50), TooLargeError, "--resolution"),
    ],
)
def test_a_faulty_method_is_named(add_plugin, function, error, cause):
    add_plugin(EnhancerSpec("faulty", "", lambda: function))
    with pytest.raises(error, match=cause):
        uieplug.enhance(scene(), "faulty")


def test_a_method_may_work_in_place(add_plugin):
    add_plugin(EnhancerSpec("dim", "", lambda: lambda x: x.mul_(0.5)))
    assert np.abs(uieplug.enhance(scene(), "dim") - scene() / 2).max() <= 0.5

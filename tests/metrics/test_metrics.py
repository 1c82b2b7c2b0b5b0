import json

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from skimage import color
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from tests.support import cli, scene
from uieplug.data.pairs import read_rgb
from uieplug.metrics import colour, uiqm
from uieplug.plugin.registry import registry


def score(name, *pictures):
    return registry().metrics[name].factory()(*pictures)


def test_published_values_for_single_pictures(data):
    expected = json.loads((data / "metric-values.json").read_text())
    for name, values in expected["images"].items():
        assert {m: score(m, read_rgb(data / name)) for m in values} == pytest.approx(
            values, abs=1e-3
        ), name
    for name, values in expected["pairs"].items():
        pair = read_rgb(data / name), read_rgb(data / name.replace("/raw/", "/reference/"))
        assert {m: score(m, *pair) for m in values} == pytest.approx(values, abs=1e-3), name


@pytest.mark.parametrize(
    ("folder", "means"),
    [("udcp", (7.065, 5.102, 0.587, 4.373)), ("ibla", (7.122, 4.738, 0.566, 4.056))],
)
def test_mcfr_nets_table_3(data, tmp_path, folder, means):
    cli("evaluate", data / "u45" / folder, "--method", "identity", "--json", tmp_path / "out.json")
    found = json.loads((tmp_path / "out.json").read_text())["methods"]["identity"]["mean"]
    assert [found[name] for name in ("entropy", "uiqm", "uciqe", "niqe")] == pytest.approx(
        means, abs=1e-3
    )


def test_fidelity_agrees_with_scikit_image():
    a, b = scene(400, 300), scene(400, 300, water=None)
    settings = {
        "gaussian_weights": True,
        "use_sample_covariance": False,
        "data_range": 255,
        "channel_axis": 2,
    }
    assert score("ssim", a, b) == pytest.approx(structural_similarity(a, b, **settings), abs=2e-6)
    assert score("psnr", a, b) == pytest.approx(peak_signal_noise_ratio(a, b))
    assert score("psnr-y", a, b) == pytest.approx(
        peak_signal_noise_ratio(*(np.array(Image.fromarray(p).convert("L")) for p in (a, b)))
    )
    assert (score("psnr", a, a), score("a-uiqm", a, b)) == (100, -score("a-uiqm", b, a))


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("ssim", (11, 11)),
        ("pcqi", (11, 11)),
        ("uiqm", (5, 5)),
        ("uiqm-funie", (10, 10)),
        ("a-uiqm", (10, 10)),
        ("niqe", (192, 96)),
    ],
)
def test_below_its_smallest_size_a_metric_has_no_score(name, size):
    count = 1 + registry().metrics[name].needs_reference
    assert np.isfinite(score(name, *[scene(*size)] * count))
    assert score(name, *[scene(size[0] - 1, size[1])] * count) is None


def test_flat_pictures():
    grey = np.full((200, 200, 3), 128, np.uint8)
    assert [score(name, grey) for name in ("niqe", "uiqm", "uiqm-funie", "entropy")] == [
        None,
        0,
        0,
        0,
    ]
    assert (score("uciqe", grey), score("uciqe", 0 * grey)) == pytest.approx(
        (0.480, 0.532), abs=1e-3
    )


def test_ciede2000():
    a, b = np.random.default_rng(0).integers(0, 256, (2, 300, 90, 3), np.uint8)
    a[:9], b[5:20] = 0, b[5:20, :, :1]  # black and greys, which have no hue
    expected = color.deltaE_ciede2000(color.rgb2lab(a), color.rgb2lab(b)).mean()
    assert (score("ciede2000", a, b), score("ciede2000", a, a)) == pytest.approx(
        (expected, 0), abs=1e-4
    )
    first, second = np.array([[50, 2.6772, -79.7751], [50, 0, -82.7485]])[..., None]
    assert colour._difference(first, second) == pytest.approx(2.0425, abs=1e-4)  # Sharma's first


def test_pcqi_by_its_definition():
    grey = scene(30, 20, water=None)[..., 1:2].repeat(3, 2) // 4 + 90
    other = scene(30, 20)[..., 1:2].repeat(3, 2)
    window = np.exp(-np.add.outer(*[np.arange(-5, 6) ** 2] * 2) / 4.5).ravel()
    patches = (sliding_window_view(p[..., 0], (11, 11)).reshape(-1, 121) for p in (grey, other))
    terms = []
    for x, y in zip(*patches, strict=True):
        (xx, xy), (_, yy) = np.cov(x, y, aweights=window, ddof=0)
        shift = abs(np.average(x, weights=window) - np.average(y, weights=window))
        contrast = 4 / np.pi * np.arctan((xy + 3) / (xx + 3))
        terms.append(contrast * (xy + 3) / (np.sqrt(xx * yy) + 3) * np.exp(-shift / 256))
    assert score("pcqi", other, grey) == pytest.approx(np.mean(terms))
    assert (
        score("pcqi", 2 * (grey - 60), grey) > 1.1 > score("pcqi", grey, grey) == pytest.approx(1)
    )


def test_a_picture_on_uiqms_singularity_has_no_score(monkeypatch):
    draws = np.random.default_rng(0)
    specks = [(draws.random((31, 31, 3)) < 0.05).astype(np.uint8) * 200 for _ in range(60)]
    guarded = [score("uiqm", picture) for picture in specks]
    monkeypatch.setattr(uiqm, "LARGEST_TERM", np.inf)
    published = [score("uiqm", picture) for picture in specks]
    assert max(published) > 25 and guarded[np.argmax(published)] is None
    kept = [(ours, theirs) for ours, theirs in zip(guarded, published, strict=True) if ours]
    assert kept and all(ours == theirs for ours, theirs in kept)

"""pyiqa is never installed for the tests, so a small module takes its place."""

import runpy
import sys

import numpy as np
import pytest

import uieplug
from tests.support import ROOT, paired_set, pixels_of
from uieplug.plugin.registry import registry
from uieplug.testing import check_metric

PYIQA = """
built = []
def create_metric(name, device):
    built.append((name, device.type))
    return lambda picture, reference=0: (picture - reference)[:, 0].mean().view(1, 1)
"""
TABLE = {
    "lpips": {"metric_mode": "FR", "lower_better": True},
    "brisque": {"metric_mode": "NR", "lower_better": True},
    "psnr": {"metric_mode": "FR"},
    **{name: {"metric_mode": "NR"} for name in ("musiq", "uranker", "fid")},
}


@pytest.fixture
def pyiqa(tmp_path, monkeypatch):
    (package := tmp_path / "pyiqa").mkdir()
    (package / "__init__.py").write_text(PYIQA)
    (package / "default_model_configs.py").write_text(f"DEFAULT_CONFIGS = {TABLE}")
    monkeypatch.syspath_prepend(tmp_path)
    registry.cache_clear()


@pytest.fixture
def pairs(tmp_path, add_plugin):
    if "lpips" not in [entry.spec.name for entry in registry().metrics.entries()]:
        add_plugin(
            *runpy.run_path(ROOT / "plugins/uieplug-iqa/uieplug_iqa.py")["uieplug_metrics"]()
        )
    yield paired_set(tmp_path / "pairs", 2)
    sys.modules.pop("pyiqa", None)


def test_they_run_only_by_name_and_on_the_chosen_device(pyiqa, pairs):
    assert "lpips" not in uieplug.evaluate(pairs, "identity", costs=False).to_dict()["metrics"]
    assert "pyiqa" not in sys.modules
    scores = uieplug.evaluate(pairs, "identity", ["lpips", "musiq"], device="cpu").to_dict()
    raw, reference = (
        np.mean(pixels_of(pairs / p / "0.png")[..., 0]) / 255 for p in ("raw", "reference")
    )
    assert scores["methods"]["identity"]["images"]["0.png"] == pytest.approx(
        {"lpips": raw - reference, "musiq": raw}, abs=1e-6
    )
    assert sys.modules["pyiqa"].built == [("lpips", "cpu"), ("musiq", "cpu")]
    check_metric("uranker")


def test_every_metric_of_one_picture_is_offered(pyiqa, pairs):
    specs = {entry.spec.name: entry.spec for entry in registry().metrics.entries()}
    assert (specs["brisque"].better, specs["brisque"].needs_reference) == ("lower", False)
    assert "fid" not in specs and "pyiqa" not in sys.modules and not registry().problems
    picture = pixels_of(pairs / "raw/0.png")
    assert [uieplug.metric(name)(picture, picture) for name in ("psnr", "pyiqa-psnr")] == [100, 0]
    assert sys.modules["pyiqa"].built == [("psnr", "cpu")]


def test_without_pyiqa_the_extra_is_named(pairs, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyiqa", None)
    (problem,) = uieplug.evaluate(pairs, "identity", ["musiq", "psnr"]).problems
    assert "`pyiqa` extra" in problem

"""What loading a method decides, and when `uieplug.enhance` loads again."""

import json
import shutil

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import uieplug
from tests.support import cli, psnr, save, scene
from uieplug.errors import BackendError, FileError
from uieplug.models.plugin import SHIPPED
from uieplug.models.weights import PLAN_KEY
from uieplug.plugin import EnhancerSpec, Preset
from uieplug.runtime import native

UTR = SHIPPED / "utr.safetensors"


def with_plan(path, edit):
    """A copy of the shipped file, whose plan `edit` replaces, or removes."""
    with safe_open(UTR, "np") as file:
        header = file.metadata()
    plan = edit(json.loads(header.pop(PLAN_KEY)))
    save_file(load_file(UTR), path, header | ({PLAN_KEY: json.dumps(plan)} if plan else {}))
    return path


def test_a_file_without_a_plan_gives_the_same_through_torch(tmp_path):
    older, picture = with_plan(tmp_path / "w", lambda plan: None), scene(333, 111)
    assert psnr(uieplug.enhance(picture, weights=older), uieplug.enhance(picture, "utr")) > 55


def test_a_damaged_plan_is_refused_in_one_line_that_names_the_file(cpu_kernels, tmp_path):
    path = with_plan(tmp_path / "w", lambda plan: plan | {"steps": plan["steps"][:5]})
    with pytest.raises(FileError, match="w has a damaged plan"):
        uieplug.load(weights=path)
    words = "enhance", save(tmp_path / "a.png"), "-o", tmp_path / "b.png", "--weights", path
    (line,) = cli(*words, status=1).output.splitlines()
    assert str(path) in line and not (tmp_path / "b.png").exists()


@pytest.mark.parametrize("method", ["utr", "balance"])
def test_without_kernels_the_twins_run(cpu_kernels, monkeypatch, method):
    expected = uieplug.load(method)(scene(500, 300))
    monkeypatch.delitem(native.kernels, "cpu")
    monkeypatch.setitem(native.missing, "cpu", "they were not built")
    enhance = uieplug.load(method, device="cpu")
    assert enhance.backend == "torch" and psnr(enhance(scene(500, 300)), expected) > 52
    with pytest.raises(BackendError, match="not built"):
        uieplug.load(method, device="cpu", backend="native")


def test_needs_that_an_enhancer_states_are_met_once(add_plugin):
    seen = []

    def spy(batch):
        seen.append(tuple(batch.shape[2:]))
        return batch

    spy.size_multiple, spy.working_size = 6, 48
    add_plugin(EnhancerSpec("spy", "", lambda: spy, size_multiple=4))
    enhance = uieplug.load("spy")
    enhance(scene(25, 13)), enhance(scene(400, 100))
    assert seen == [(24, 36), (24, 96)]


@pytest.mark.parametrize("way", ["weights", "option", "preset"])
def test_one_call_loads_again_only_when_a_file_has_changed(add_plugin, tmp_path, way):
    path, loads = tmp_path / "gain.txt", []

    def read(path):
        with open(path) as file:  # noqa: PTH123
            loads.append(gain := float(file.read()))
        return lambda batch: gain * batch

    spec, settings = {
        "weights": (EnhancerSpec("gain", "", None, from_file=read), {"weights": path}),
        "option": (EnhancerSpec("gain", "", read, options={"path": ""}), {"path": str(path)}),
        "preset": (
            EnhancerSpec("gain", "", None, from_file=read, presets={"a": Preset(weights=path)}),
            {},
        ),
    }[way]
    add_plugin(spec)
    grey = np.full((4, 4, 3), 200, np.uint8)
    for gain in (0.5, 0.25):
        path.write_text(str(gain))
        for strength in (1, 0, 1):
            result = uieplug.enhance(grey, "gain", strength, **settings)
            assert result[0, 0, 0] == (200 * gain if strength else 200)
    assert loads == [0.5, 0.25]


def test_one_call_follows_a_name_to_another_folder(tmp_path, monkeypatch):
    for name in ("mcfr", "utr"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        shutil.copy(SHIPPED / f"{name}.safetensors", "w")
        assert np.array_equal(uieplug.enhance(scene(), weights="w"), uieplug.load(name)(scene()))

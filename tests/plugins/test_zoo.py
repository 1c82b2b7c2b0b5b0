import sys
from types import ModuleType

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from uieplug_zoo import funie, sci, shallow_uwnet

import uieplug
from tests.support import cli, paired_set, scene
from uieplug.errors import FileError
from uieplug.pipeline import Enhancer
from uieplug.pipeline.method import Method

PARAMETERS = {
    "waternet": 1_090_668,
    "funie": 7_019_587,
    "uwcnn": 39_972,
    "shallow-uwnet": 219_456,
    "sci": 258,
    "unet": 31_037_763,
}


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def untrained(name):
    method = Method.choose(name, None, None, {})
    return Enhancer(method, "cpu", untrained_ok=True)


def test_published_parameter_counts():
    assert {name: count(untrained(name).network.module) for name in PARAMETERS} == PARAMETERS
    assert (count(funie.Discriminator()), count(sci.SCI()) + count(sci.Calibrator())) == (
        696_672,
        5_877,
    )


@pytest.mark.parametrize("name", PARAMETERS)
def test_trains_with_its_own_recipe(tmp_path, name, request):
    pairs, perceptual = (
        paired_set(tmp_path / "pairs"),
        name in ("waternet", "funie", "shallow-uwnet"),
    )
    if perceptual:
        request.getfixturevalue("hub")
    words = (
        "--steps",
        1,
        "--batch-size",
        2,
        "--setting",
        "size=32",
        *["--setting", "features=resnet18"] * perceptual,
    )
    said = cli(
        "train",
        "--method",
        name,
        "--data",
        pairs / "raw" if name == "sci" else pairs,
        "--out",
        tmp_path / "run",
        *words,
    ).output
    assert ("discriminator" in said) == (name == "funie")
    torch.manual_seed(0)
    before, after = (
        dict(untrained(name).network.module.named_parameters()),
        load_file(tmp_path / "run/weights.safetensors"),
    )
    assert all(
        0 < (after[key] - value).abs().max() < 2e-3
        for key, value in before.items()
        if key.endswith("weight")
    )


@pytest.mark.parametrize(
    ("name", "entries", "key"),
    [("waternet", 34, "gc_refiner.conv3.bias"), ("funie", 46, "up4.model.1.running_var")],
)
def test_flat_checkpoints(tmp_path, name, entries, key):
    original = untrained(name)
    state = original.network.module.state_dict()
    assert len(state) == entries and key in state
    torch.save(state, tmp_path / "theirs.pth")
    assert np.array_equal(
        uieplug.enhance(scene(), name, weights=tmp_path / "theirs.pth"), original(scene())
    )
    with pytest.raises(FileError, match="do not fit"):
        uieplug.load("sci", tmp_path / "theirs.pth")


def test_scis_checkpoint_with_its_extras(tmp_path):
    original = untrained("sci")
    state = {f"enhance.{key}": value for key, value in original.network.module.state_dict().items()}
    state |= {key.replace(".conv.", ".blocks.0."): value for key, value in state.items()}
    torch.save(state | {"calibrate.in_conv.0.bias": torch.zeros(16)}, tmp_path / "medium.pt")
    assert np.array_equal(
        uieplug.enhance(scene(), "sci", weights=tmp_path / "medium.pt"), original(scene())
    )


def test_shallow_uwnets_pickled_module(tmp_path, monkeypatch):
    original, theirs = untrained("shallow-uwnet"), ModuleType("model")
    theirs.UWnet, theirs.ConvBlock = (
        type(name, (torch.nn.Module,), {"__module__": "model"}) for name in ("UWnet", "ConvBlock")
    )
    module = theirs.UWnet()
    module.input, module.output, module.relu = (
        original.network.module.input,
        original.network.module.output,
        torch.nn.ReLU(),
    )
    module.blocks = torch.nn.Sequential(*(theirs.ConvBlock() for _ in range(3)))
    for block, ours in zip(module.blocks, original.network.module.blocks, strict=True):
        assert isinstance(ours, shallow_uwnet.Block)
        block.conv, block.conv1, block.drop = ours.conv, ours.conv1, torch.nn.Dropout2d(0.2)
    with monkeypatch.context() as only_while_saving:
        only_while_saving.setitem(sys.modules, "model", theirs)
        torch.save(module, tmp_path / "model.ckpt")
    assert np.array_equal(
        uieplug.enhance(scene(), "shallow-uwnet", weights=tmp_path / "model.ckpt"),
        original(scene()),
    )

import sys
from dataclasses import replace
from types import ModuleType

import cv2
import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from uieplug_zoo import deep_sesr, funie, sci, shallow_uwnet, waternet_inputs

import uieplug
from tests.models.graphs import slow
from tests.support import cli, paired_set, psnr, scene
from uieplug.errors import FileError
from uieplug.pipeline import Enhancer
from uieplug.pipeline.export import to_onnx
from uieplug.pipeline.method import Method
from uieplug.profiling.cost import cost

pytestmark = pytest.mark.usefixtures("one_thread")

PARAMETERS = {
    "waternet": 1_090_668,
    "funie": 7_019_587,
    "uwcnn": 39_972,
    "shallow-uwnet": 219_456,
    "sci": 258,
    "unet": 31_037_763,
    "deep-sesr": 2_394_883,
}


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def untrained(name):
    method = Method.choose(name, None, None, {}, untrained_ok=True)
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
        paired_set(tmp_path / "pairs", 1),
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


def test_deep_sesrs_keras_file(tmp_path):
    original = deep_sesr.DeepSESR().eval()
    convs = [m for m in original.modules() if isinstance(m, torch.nn.Conv2d)]
    convs.insert(41, torch.nn.Conv2d(128, 3, 3))  # the head that does not enlarge
    norms = [m for m in original.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    with h5py.File(tmp_path / "w.h5", "w") as file, torch.no_grad():
        for number, conv in enumerate(convs, 1):
            layer = file.create_group(f"conv2d_{number}/conv2d_{number}")
            layer["kernel:0"], layer["bias:0"] = (
                conv.weight.permute(2, 3, 1, 0).numpy(),
                conv.bias.numpy(),
            )
        for number, norm in enumerate(norms, 1):
            layer = file.create_group(f"batch_normalization_{number}/batch_normalization_{number}")
            names = "gamma", "beta", "moving_mean", "moving_variance"
            for name, tensor in zip(names, norm.state_dict().values(), strict=False):
                layer[f"{name}:0"] = tensor.uniform_(0.5, 1).numpy()
        picture = scene(24, 16) / np.float32(255)
        expected = original(torch.from_numpy(picture).permute(2, 0, 1)[None])[0].permute(1, 2, 0)
    result = uieplug.enhance(picture, "deep-sesr", weights=tmp_path / "w.h5")
    np.testing.assert_allclose(result, expected, atol=1e-5)
    assert uieplug.load("deep-sesr", tmp_path / "w.h5", enlarge=False)(picture).shape == (16, 24, 3)
    with pytest.raises(FileError, match="not Deep SESR's"):
        uieplug.load("deep-sesr", __file__)


@pytest.mark.parametrize("size", [(96, 64), (300, 208), (601, 555), (5, 3)])
def test_water_nets_inputs_are_the_same_in_torch(size):
    rgb = scene(*size)
    twins = waternet_inputs.in_torch(torch.from_numpy(rgb).permute(2, 0, 1).float())
    # OpenCV rounds CIELAB otherwise, and in tiny tiles the equalising magnifies that.
    for twin, plain, least in zip(twins, waternet_inputs.by_opencv(rgb), (55, 35, 55), strict=True):
        assert psnr(twin.permute(1, 2, 0), plain) > least
    equalised = waternet_inputs._clahe(torch.from_numpy(rgb[..., 1]).float())
    assert np.abs(equalised.numpy() - cv2.createCLAHE(0.1, (8, 8)).apply(rgb[..., 1])).max() <= 1


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == "sci" else slow) for name in PARAMETERS]
)
def test_exports_to_onnx(tmp_path, name):
    original = untrained(name)
    spec = replace(original.method.spec, factory=lambda **_: original.network.module)
    bare = replace(spec, recipe=None, from_file=None, weights=None)
    (tmp_path / "net.onnx").write_bytes(to_onnx(Method.choose(bare, None, None, {})))
    exported, picture = uieplug.load("onnx", tmp_path / "net.onnx"), scene(45, 34)
    assert psnr(exported(picture), original(picture)) > 50
    seen = original.preview(picture).planes
    (parameters, macs), own = cost(exported.network, seen), cost(original.network, seen)
    assert macs == own[1] and parameters == pytest.approx(own[0], rel=0.03)

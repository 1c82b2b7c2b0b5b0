"""`--method FILE.py:Name`."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import uieplug
from tests.support import cli, pixels_of, psnr, save, scene
from uieplug.errors import FileError, PluginError, UsageError
from uieplug.models.state import save_weights
from uieplug.models.weights import Record

MODEL = """
import argparse
import torch
import torch.nn.functional as F
from utils import GAIN
from .blocks import conv

argparse.ArgumentParser().parse_args()
print("chatter")

class Net(torch.nn.Module):
    def __init__(self, width, squash=True):
        super().__init__()
        self.first, self.last = conv(3, width), conv(width, 3)

    def forward(self, x):
        y = self.last(self.first(x).relu()).tanh()
        whole = (y.size(2), y.size(3))
        y = y + 0 * (F.avg_pool2d(y, whole) + F.max_pool2d(y, whole, stride=whole))
        return {"small": [F.avg_pool2d(y, 2)], "stages": (x, GAIN * y)}

def dim(x):
    return GAIN * x

def redden():
    def network(x):
        assert x.shape[2:] == (24, 32)
        return x + torch.tensor([0.2, 0, 0]).view(3, 1, 1)
    return network

def double(x):
    return F.interpolate(x, scale_factor=2)

def make():
    return conv(3, 3)

def load():
    return make().apply(lambda layer: layer.load_state_dict(torch.load("conv.pth")))

def configured(opt):
    return lambda x: x * opt.model.gain + opt["lift"]

def halves(x):
    return x + F.interpolate(F.avg_pool2d(x, 5), scale_factor=5)

def centred(x):
    return 2 * x - 1

if __name__ == "__main__":
    raise SystemExit
"""
FOR_A_GPU = """
import torch
ONE = torch.ones(1).cuda()

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.PReLU().to("cuda:0").cuda()
        self.lift = torch.tensor(0.2, device="cuda")

    def forward(self, x):
        return self.layer(torch.zeros(x.shape).to(torch.device("cuda"))) + self.lift * ONE.cuda()
"""
SETTINGS = {"model": {"gain": 0}, "lift": 0.2}
NET = "a/nets/model.py:Net"
OPTIONS = {"arguments": "4, squash=False", "signed": True, "bgr": True, "output": "stages.1"}
WORDS = [word for key, value in OPTIONS.items() for word in ("--option", f"{key}={value}")]


@pytest.fixture(autouse=True)
def projects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, gain in ("a", 0.5), ("b", 0.25):
        Path(name, "nets").mkdir(parents=True)
        Path(name, "README.md").touch()
        Path(name, "utils.py").write_text(f"GAIN = {gain}")
        Path(name, "nets/model.py").write_text(MODEL)
        Path(name, "nets/blocks.py").write_text(
            "import torch\ndef conv(*pair): return torch.nn.Conv2d(*pair, 3, padding=1)"
        )


@pytest.fixture
def expected():
    """Saves a checkpoint, and gives what its network makes of `scene()`."""
    layers = torch.nn.ModuleDict(
        {"first": torch.nn.Conv2d(3, 4, 3, padding=1), "last": torch.nn.Conv2d(4, 3, 3, padding=1)}
    )
    torch.save({"state_dict": {f"net.{k}": v for k, v in layers.state_dict().items()}}, "w.pth")
    x = torch.from_numpy(scene()).permute(2, 0, 1).flip(0) / 127.5 - 1
    y = 0.5 * layers.last(layers.first(x).relu()).tanh()
    return ((y.flip(0) + 1) * 127.5).permute(1, 2, 0).detach().numpy()


def test_a_class_with_its_checkpoint_in_every_command(expected):
    words = "--method", NET, "--weights", "w.pth", *WORDS
    done = cli("enhance", save(Path("in.png")), "-o", "out.png", *words)
    assert np.abs(pixels_of("out.png") - expected).max() <= 0.501 and "chatter" not in done.stdout
    save(Path("set/raw/1.png")), save(Path("set/reference/1.png"), pixels_of("out.png"))
    cli("evaluate", "set", "--method", f"{NET}=w.pth", *WORDS, "--metric", "psnr", "--json", "e")
    assert json.loads(Path("e").read_text())["methods"]["Net"]["mean"] == {"psnr": 100}

    cli("export", "-o", "net.onnx", *words)
    assert psnr(uieplug.enhance(scene(), "onnx", weights="net.onnx"), expected) > 55
    both = "--method", NET, "--method", "onnx=net.onnx", *WORDS[:2], *WORDS[-2:]
    cli("profile", *both, "--size", "40x30", "--runs", 1, "--json", "p")
    counts = [(row["parameters"], row["macs"]) for row in json.loads(Path("p").read_text())]
    assert counts == [(2 * 108 + 7, 2 * 108 * 1200)] * 2


def test_projects_with_the_same_module_names_keep_apart():
    path, grey = list(sys.path), np.full((4, 4, 3), 200, np.uint8)
    results = [uieplug.enhance(grey, f"{name}/nets/model.py:dim").max() for name in "ab"]
    assert results == [100, 50] and sys.path == path and "utils" not in sys.modules
    assert not list(Path().rglob("__pycache__"))


@pytest.mark.parametrize("marks", [[], ["README.md"], ["README.md", "net/__init__.py"]], ids=str)
@pytest.mark.parametrize(
    "line",
    [
        "from net.sibling import GAIN",
        "import net.sibling; GAIN = net.sibling.GAIN",
        "from net import sibling; GAIN = sibling.GAIN",
        "from sibling import GAIN",
    ],
)
def test_a_file_that_is_named_like_its_folder(line, marks):
    Path("c/net").mkdir(parents=True)
    Path("c/net/sibling.py").write_text("GAIN = 0.5")
    Path("c/net/net.py").write_text(f"{line}\ndef net(x): return GAIN * x")
    for mark in marks:
        Path("c", mark).touch()
    enhance = uieplug.load("c/net/net.py:net")
    assert enhance(np.full((4, 4, 3), 200, np.uint8)).max() == 100 and "net" not in sys.modules
    assert "sibling.py" in [file.name for file in enhance.method.files]


def test_results_are_stale_once_the_code_changes():
    words = "enhance", save(Path("in/1.png")).parent, "-o", "out", "--method", "a/nets/model.py:dim"
    cli(*words)
    Path("a/utils.py").write_text("GAIN = 1.0")
    cli(*words, "--overwrite")
    assert np.array_equal(pixels_of("out/1.png"), scene())
    described = [uieplug.load(f"{name}/nets/model.py:dim").describe() for name in "aab"]
    assert described[0] == described[1] != described[2]


def test_a_fixed_size_a_scale_and_a_stretch():
    picture = scene(200, 100) / np.float32(400)
    reddened = uieplug.enhance(picture, "a/nets/model.py:redden", size="32x24", resolution="native")
    np.testing.assert_allclose(reddened, picture + np.array([0.2, 0, 0]), atol=1e-5)
    doubled = uieplug.enhance(scene(), "a/nets/model.py:double", scale=2, tile=32)
    assert np.array_equal(doubled, scene().repeat(2, 0).repeat(2, 1))
    stretched = uieplug.enhance(scene(), "a/nets/model.py:dim", stretch=True)
    assert (stretched.min(), stretched.max()) == (0, 255)


@pytest.mark.parametrize(
    ("method", "settings", "kind", "cause"),
    [
        ("a/nets/none.py:Net", {}, FileError, "no file"),
        ("a/nets/model.py", {}, FileError, "name a class"),
        ("a/nets/model.py:net", {}, UsageError, "did you mean 'Net'"),
        (NET, {}, UsageError, "missing a required argument: 'width'"),
        (NET, {"arguments": "open('x')"}, UsageError, "plain values"),
        (NET, {"arguments": "4"}, UsageError, "no trained weights"),
        (NET, {"arguments": "4", "needs_weights": False}, UsageError, "output=stages.0"),
        (NET, {"arguments": "5", "weights": "w.pth"}, FileError, "do not fit"),
        ("a/nets/model.py:make", {}, UsageError, "no trained weights"),
        (
            "a/nets/model.py:halves",
            {},
            PluginError,
            r"model.py, line \d+.*96×64.*size_multiple",
        ),
        ("a/nets/model.py:configured", {"arguments": "opt={}"}, PluginError, "has no 'model'"),
        ("a/nets/model.py:dim", {"weights": "w.pth"}, UsageError, "takes no weights"),
        ("a/nets/model.py:dim", {"size": "big"}, UsageError, "WIDTHxHEIGHT"),
        ("a/nets/model.py:double", {}, PluginError, "its scale is 1"),
        ("a/nets/model.py:double", {"scale": 0}, PluginError, "scale must be"),
    ],
)
def test_slips_are_named(expected, method, settings, kind, cause):
    with pytest.raises(kind, match=cause):
        uieplug.enhance(scene(), method, **settings)


def test_a_function_that_loads_its_own_weights():
    torch.save({"weight": torch.zeros(3, 3, 3, 3), "bias": torch.full([3], 0.2)}, "conv.pth")
    assert (uieplug.enhance(scene(), "a/nets/model.py:load") == 51).all()


@pytest.mark.parametrize("arguments", [f"opt={SETTINGS}", {"opt": SETTINGS}])
def test_a_dict_serves_as_a_namespace(arguments):
    assert (uieplug.enhance(scene(), "a/nets/model.py:configured", arguments=arguments) == 51).all()


def test_code_for_a_gpu_runs_without_one():
    Path("gpu.py").write_text(FOR_A_GPU)
    assert (uieplug.enhance(scene(), "gpu.py:Net", needs_weights=False) == 51).all()


def test_a_result_in_another_range_is_pointed_out_once(caplog):
    uieplug.enhance(scene(), "a/nets/model.py:dim")
    uieplug.enhance(scene(), "a/nets/model.py:centred", tile=32)
    assert caplog.text.count("--option signed=true") == 1


def test_a_weight_file_cannot_name_a_script():
    Path("trap.py").write_text("open('sprung', 'w').close()\ndef Net(x): return x")
    save_weights(Path("w"), {"a": torch.ones(1)}, Record("trap.py:Net", None, {}, None, {}))
    assert (
        "add --method trap.py:Net"
        in cli("enhance", save(Path("1.png")), "--weights", "w", status=2).output
    )
    assert not Path("sprung").exists()
    uieplug.load("trap.py:Net")
    assert Path("sprung").exists()

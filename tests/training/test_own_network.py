"""One file and one config: training, resuming, averaging, validation and the log."""

import re
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import uieplug
from tests.support import cli, paired_set, pixels_of, psnr, run, save, scene
from uieplug.models.weights import read_record
from uieplug.plugin import Recipe
from uieplug.plugin.recipe import SETTINGS_HELP

pytestmark = pytest.mark.usefixtures("one_thread")

NET = """
import torch
from uieplug.plugin import Recipe

class Net(torch.nn.Module):
    def __init__(self, start=0.0, name=None):
        super().__init__()
        self.mix = torch.nn.Conv2d(3, 3, 1)
        torch.nn.init.constant_(self.mix.bias, start)

    def forward(self, x):
        return self.mix(x)

class Twice(Net):
    def forward(self, x):
        return self.mix(torch.nn.functional.interpolate(x, scale_factor=2))

class Watching(Recipe):
    defaults = {"note": "none"}

    def step(self, batch, update):
        torch.save(batch.raw, "raw.pt")
        return super().step(batch, update)

class Watched(Net):
    recipe = Watching

def dim(x):
    return x / 2

def darkness(picture):
    return picture.mean()
darkness.better = "lower"

def undecided(picture):
    return 0
"""
CONFIG = """
method = "net.py:Net"
data = "pairs"
val = "val"
out = "run"
steps = 8
batch_size = 2
size = 32

[settings]
rate = 0.05
"""


@pytest.fixture(autouse=True)
def project(here):
    paired_set(Path("lab/pairs")), paired_set(Path("lab/val"), 2, first=8)
    Path("lab/net.py").write_text(NET), Path("lab/train.toml").write_text(CONFIG)


def train(*words, status=0):
    return cli("train", "--config", "lab/train.toml", *words, status=status).output


def weights(folder="lab/run"):
    return load_file(f"{folder}/weights.safetensors")


def logged(name):
    lines = re.findall(rf"step (\d+) of .*{name} ([^,\n]+)", Path("lab/run/train.log").read_text())
    return {int(step): float(value) for step, value in lines}


def test_a_network_learns_even_from_outside_the_range():
    train("--steps", 120, "--option", "arguments=start=-2.0", "--option", "signed=true")
    enhance = uieplug.load("lab/net.py:Net", "lab/run/weights.safetensors")
    raw, reference = (pixels_of(f"lab/pairs/{part}/1.png") for part in ("raw", "reference"))
    assert psnr(enhance(raw), reference) > psnr(raw, reference) + 2
    assert enhance.method.options["signed"] and weights().keys() == {"mix.weight", "mix.bias"}
    said = cli("profile", "--weights", "lab/run/weights.safetensors", status=2).output
    assert "add --method net.py:Net" in said


def test_text_in_a_weight_file_never_reaches_the_code():
    train("--option", "arguments=name='a'")
    with pytest.raises(uieplug.UieplugError, match="never handed to code"):
        uieplug.load("lab/net.py:Net", "lab/run/weights.safetensors")
    uieplug.load("lab/net.py:Net", "lab/run/weights.safetensors", arguments="name='a'")


def test_fine_tuning_starts_from_any_checkpoint_and_resumes_without_it():
    start = torch.nn.ModuleDict({"mix": torch.nn.Conv2d(3, 3, 1)}).state_dict()
    torch.save({"params": start}, "start.pth")
    train("--weights", "start.pth", "--setting", "rate=0.001")
    assert 0 < (weights()["mix.weight"] - start["mix.weight"]).abs().max() < 0.01
    Path("start.pth").unlink()
    cli("train", "--resume", "lab/run", "--steps", 9)
    assert read_record(Path("lab/run/weights.safetensors")).training["started_from"] == "start.pth"


def test_a_network_that_enlarges():
    train("--method", "lab/net.py:Twice", "--option", "scale=2")
    enhance = uieplug.load("lab/net.py:Twice", "lab/run/weights.safetensors")
    assert enhance(scene(20, 10)).shape == (20, 40, 3)


def test_a_run_resumes_from_its_folder_alone_after_the_project_has_moved(monkeypatch):
    words = "--method", "lab/net.py:Watched", "--ema", 0.9, "--seed", 3  # its rate is constant
    train(*words, "--out", "whole"), train(*words, "--steps", 4)
    Path("lab/train.toml").unlink(), shutil.move("lab", "moved")
    monkeypatch.chdir("moved/run")
    assert "going on from step 4" in cli("train", "--resume", ".", "--steps", 8).output
    torch.testing.assert_close(weights("."), weights("../../whole"), rtol=0, atol=0)
    assert "going on from step 8" in cli("train", "--out", ".", "--resume").output
    assert "ema was 0.9, not 0.5" in cli("train", "--resume", ".", "--ema", 0.5, status=2).output
    stored = tomllib.loads(Path("run.toml").read_text())
    assert (stored["data"], stored["seed"], stored["ema"]) == (["../pairs"], 3, 0.9)
    cli("train", "--config", "run.toml", "--out", "../again")
    torch.testing.assert_close(weights("../again"), weights("."), rtol=0, atol=0)


def test_a_users_own_file_in_the_folder_is_not_replaced():
    Path("lab/run.toml").write_text(CONFIG)
    assert "is not uieplug's" in train("--out", "lab", status=1)
    assert Path("lab/run.toml").read_text() == CONFIG


def test_the_average_is_what_is_validated_and_saved():
    words, steps = ("--method", "lab/net.py:Watched"), []
    train(*words, "--out", "still", "--steps", 1, "--setting", "rate=0")
    for count in range(1, 5):
        train(*words, "--out", "plain", "--steps", count, "--resume")
        steps.append(weights("plain")["mix.weight"].clone())  # or the file stays mapped
    expected = weights("still")["mix.weight"]
    for step, weight in enumerate(steps):
        expected = weight.lerp(expected, min(0.2, (1 + step) / (10 + step)))
    train(*words, "--steps", 4, "--ema", 0.2)
    torch.testing.assert_close(weights()["mix.weight"], expected)
    assert not torch.allclose(expected, steps[-1], atol=1e-3)
    method = "lab/net.py:Watched=lab/run/weights.safetensors"
    scores = uieplug.evaluate("lab/val", method, "psnr", 256).to_dict()["methods"]["Watched"]
    assert logged("validation PSNR")[4] == pytest.approx(scores["mean"]["psnr"], abs=0.01)


def test_the_interval_and_metric_of_validation_and_the_log():
    words = "--val", "lab/val/raw", "--val-every", 3, "--log-every", 2, "--val-size", "40x32"
    train(*words, "--val-metric", "lab/net.py:darkness")
    scores = logged("validation DARKNESS")
    assert list(scores) == [3, 6, 8] and list(logged("loss")) == [2, 3, 4, 6, 8]
    best = read_record(Path("lab/run/best.safetensors")).training["step"]
    assert scores[best] == min(scores.values()) < max(scores.values())
    assert logged("rate")[2] > logged("rate")[8] > 0


@pytest.mark.parametrize("native", [True, False])
def test_native_crops_are_the_pictures_own_pixels(native):
    noise = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    save(Path("large/raw/a.png"), noise), save(Path("large/reference/a.png"), noise)
    words = "--method", "lab/net.py:Watched", "--data", "large", "--size", "48x32", "--steps", 1
    train(*words, "--setting", f"native_crop={native}")
    samples = (255 * torch.load("raw.pt")).round().permute(0, 2, 3, 1).numpy()
    windows = np.lib.stride_tricks.sliding_window_view(noise, (32, 48, 3))
    assert [(windows == each).all((3, 4, 5)).any() for each in samples] == [native] * 2


def test_spawned_workers_share_the_pictures_and_change_nothing():
    for part in "raw", "reference":
        save(Path(f"lab/pairs/{part}/large.png"), scene(600, 400))
    words = "--config", "lab/train.toml", "--setting", "native_crop=true"
    Path("spawning.py").write_text("""
import multiprocessing, pickle, sys
from uieplug.cli import main
from uieplug.training import workers

class Weighed(workers.DataLoader):
    def __iter__(self):
        print(len(pickle.dumps(self.dataset)))
        return super().__iter__()

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    workers.DataLoader = Weighed
    main()
""")
    sent = run(sys.executable, "spawning.py", "train", *words, "--workers", 1).stdout
    assert int(sent) < 20_000  # the large pair alone is 1,440,000 bytes
    cli("train", *words, "--out", "alone")
    torch.testing.assert_close(weights(), weights("alone"), rtol=0, atol=0)
    assert not list(Path("lab/run").glob(".pictures*"))


def test_help_lists_the_settings():
    assert SETTINGS_HELP.keys() == Recipe.defaults.keys()
    assert all(f"  {key}=" in cli("train", "--help").stdout for key in Recipe.defaults)
    assert 'note="none"' in cli("train", "--method", "lab/net.py:Watched", "--help").stdout
    assert "steps=80000" in cli("train", "--method", "mcfr", "--preset", "paper", "--help").stdout


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("val =", "vall =", "did you mean 'val'"),
        ("steps = 8", "steps = 8.5", "steps must be a whole number"),
        ("steps = 8", "ema = 1", "ema must be a number from 0 to below 1"),
        ("steps = 8", "seed = true", "seed must be a whole number"),
        ("steps = 8", 'precision = "half"', '"bfloat16" or "float16"'),
        ("[settings]", "", "goes under [settings]"),
        ("rate", "steps", "steps twice"),
        ("rate", "rte", "did you mean 'rate'"),
        ("size = 32", "size = [32, 32]", "N or WIDTHxHEIGHT"),
        ('"pairs"', r'"data\new"', "single quotes"),
        ('data = "pairs"', "", "needs --method and --data"),
        ('out = "run"', "", "with --out"),
        (":Net", ":dim", "cannot learn"),
        ("steps = 8", 'val_metric = "net.py:undecided"', "undecided.better"),
        ("steps = 8", 'val_metric = "niqe"\nval_size = 32', "gives no picture a score"),
    ],
)
def test_slips_in_a_config_are_named(old, new, cause):
    Path("lab/train.toml").write_text(CONFIG.replace(old, new, 1))
    assert cause in train(status=1 if cause == "cannot learn" else 2)
    assert not Path("lab/run").exists()

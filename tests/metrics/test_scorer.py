"""`uieplug.metric`, and users' own code as a metric."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch

import uieplug
from tests.support import cli, paired_set, pixels_of, psnr, scene
from uieplug.errors import PluginError, UsageError

OWN = """
import numpy as np
import torch

def gap(picture, reference):
    return np.abs(picture.astype(float) - reference).mean()
gap.better = "lower"

def red(picture, channel=0):
    return picture[..., channel].mean()

class Gap(torch.nn.Module):
    better = "lower"
    def forward(self, result, reference):
        return 255 * (result - reference).abs().mean()

def three(a, b, c):
    return 0
"""


def tensor(picture):
    return torch.tensor(picture).movedim(-1, -3)


def test_arrays_and_tensors_of_every_type_give_one_score():
    raw, clean, score = scene(), scene(water=None), uieplug.metric("psnr")
    forms = (
        lambda p: p,
        lambda p: p / 255,
        lambda p: p.astype(np.uint16) * 257,
        tensor,
        lambda p: (tensor(p) / 255).requires_grad_(),
        lambda p: (tensor(p) / 255).half(),
    )
    assert [score(form(raw), form(clean)) for form in forms] == [
        pytest.approx(psnr(raw, clean))
    ] * 6
    assert score(tensor(raw) / 255, clean) == score(raw, clean)


def test_a_batch_gives_a_score_for_each_picture():
    raw, clean = np.stack([scene(), scene(water=None)]), np.stack([scene(water=None)] * 2)
    expected = pytest.approx([psnr(raw[0], clean[0]), 100])
    assert uieplug.metric("psnr")(raw, clean).tolist() == expected
    scores = uieplug.metric("psnr")(tensor(raw) / 255, tensor(clean) / 255)
    assert torch.is_tensor(scores) and scores.tolist() == expected
    niqe = uieplug.metric("niqe")  # these pictures are too small for it
    assert niqe(raw[0]) is None and math.isnan(niqe(raw)[0]) and niqe.better == "lower"


@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        ([scene()], "needs a reference"),
        ([scene(), scene(20, 20)], "of one size"),
        ([scene() * 1.0] * 2, r"lie in \[0, 1\]"),
        ([torch.tensor(scene())] * 2, r"must be \(3, H, W\)"),
    ],
)
def test_slips_are_named(pictures, cause):
    with pytest.raises(UsageError, match=cause):
        uieplug.metric("psnr")(*pictures)


def test_a_files_functions_and_modules(here):
    Path("own.py").write_text(OWN), paired_set(Path("pairs"), 2)
    names = [f"own.py:{name}" for name in ("gap", "Gap", "red")]
    methods = "--method", "identity", "--results", "truth=pairs/reference"
    cli("evaluate", "pairs", *methods, *(f"--metric={n}" for n in names), "--markdown", "t.md")
    truth = Path("t.md").read_text().splitlines()[3].split(" | ")
    assert [cell.startswith("**0.0") for cell in truth[1:3]] == [True, True]
    assert "*" not in truth[3] and "red is not ranked" in Path("t.md").read_text()

    raw, reference = pixels_of("pairs/raw/0.png"), pixels_of("pairs/reference/0.png")
    gap = np.abs(raw.astype(int) - reference).mean()
    scores = uieplug.evaluate("pairs", "identity", names, costs=False).to_dict()
    assert scores["methods"]["identity"]["images"]["0.png"] == pytest.approx(
        {"gap": gap, "Gap": gap, "red": raw[..., 0].mean()}
    )
    assert uieplug.metric("own.py:gap")(raw, reference) == pytest.approx(gap)
    for name, cause in ("three", "at most its reference"), ("gpa", "did you mean 'gap'"):
        with pytest.raises(UsageError, match=cause):
            uieplug.metric(f"own.py:{name}")
    Path("own.py").write_text("import no_such_thing")
    with pytest.raises(PluginError, match=r"own\.py, line 1"):
        uieplug.metric("own.py:gap")

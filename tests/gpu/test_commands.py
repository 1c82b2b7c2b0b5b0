"""What a user runs on a card. With no card, the commands' imports and files are still tried."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file

import uieplug
from tests.gpu.card import IS_REAL, IS_REHEARSAL
from tests.gpu.learners import random_vgg
from uieplug import ops
from uieplug.cli import main
from uieplug.plugin import EnhancerSpec, Recipe
from uieplug.profiling.profile import murky_picture
from uieplug.training import loop

pytestmark = pytest.mark.filterwarnings("error:not using")


def run(*words, status=0):
    """tests/support.py has the usual one, but it needs scikit-image."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def psnr(a, b):
    return cv2.PSNR(np.float32(a), np.float32(b), 255)


@pytest.fixture
def pairs(here):
    (here / "clean").mkdir()
    for number, suffix in enumerate(["png", "jpg"]):
        cv2.imwrite(f"clean/{number}.{suffix}", murky_picture(90 + 9 * number, 64))
    run("synth", "clean", "-o", "pairs", "--water", "II")
    return "pairs"


@pytest.mark.skipif(not (IS_REAL or IS_REHEARSAL), reason="too slow to emulate each day")
@pytest.mark.parametrize(("name", "precision"), [("mcfr", "bfloat16"), ("utr", "float32")])
def test_training_a_paper_preset_then_scoring_and_using_it(card, pairs, here, name, precision):
    words = ["--method", name, "--preset", "paper", "--precision", precision, "--device", card]
    words += ["--option", "width=4", "--size", 32, "--batch-size", 2] * (card == "cpu")
    words += ["--setting", f"feature_weights={random_vgg(here / 'vgg.safetensors', 4)}"] * (
        name == "utr"
    )
    steps, weights = 12 if card == "cuda" else 1, "run/weights.safetensors"
    run("train", *words, "--data", pairs, "--out", "run", "--steps", steps, "--val-size", 32)
    assert f"going on from step {steps}" in run("train", "--resume", "run", "--steps", steps + 2)
    scoring = "--weights", weights, "--size", 32, "--device", card
    assert name in run("evaluate", pairs, *scoring)
    run("enhance", "clean", "-o", "enhanced", "--weights", weights, "--device", card)
    assert cv2.imread("enhanced/0.png").std() > 0


def train_tiny(add_plugin, card, recipe=Recipe, status=0):
    add_plugin(EnhancerSpec("tiny", "", lambda: torch.nn.Conv2d(3, 3, 1), recipe=recipe))
    words = "--steps", 100, "--size", 32, "--batch-size", 1, "--val-every", 25, "--device", card
    return run(
        "train", "--method", "tiny", "--data", "pairs", "--out", "run", *words, status=status
    )


def test_a_run_that_diverges_names_its_step_and_keeps_a_good_checkpoint(card, pairs, add_plugin):
    class Explodes(Recipe):
        calls = 0

        def loss(self, result, reference):
            Explodes.calls += 1
            return super().loss(result, reference) * (torch.nan if self.calls == 13 else 1)

    said = " ".join(train_tiny(add_plugin, card, Explodes, status=1).split())
    assert "step 13: the loss is not finite" in said and "holds step 10," in said
    assert Explodes.calls == 20


@pytest.mark.parametrize(("bytes_a_second", "every"), [(1, 10), (np.inf, 1)])
def test_a_checkpoints_size_sets_its_rate(
    card, pairs, add_plugin, monkeypatch, bytes_a_second, every
):
    def save(path, run, state):
        saved.append(state["step"])
        real(path, run, state)

    saved, real = [], loop.save_checkpoint
    monkeypatch.setattr(loop, "save_checkpoint", save)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_BYTES_A_SECOND", bytes_a_second)
    train_tiny(add_plugin, card)
    assert saved == [*range(0, 101, every)]


def test_a_module_applies_its_correction_with_the_kernel(exact_card):
    module = uieplug.load("utr", resolution=32, grade=uieplug.Grade(exposure=0.7)).to_module()
    batch = torch.from_numpy(murky_picture(64, 48)).permute(2, 0, 1)[None] / 255
    with ops.use_backend("plain"):
        expected = 255 * module(batch).detach()
    module, batch = module.to(exact_card), batch.to(exact_card)
    for has_gradients in True, False:
        with torch.set_grad_enabled(has_gradients), ops.use_backend("native"):
            assert psnr(255 * module(batch).detach().cpu(), expected) > 50
        assert bool(ops.pixels.grid.APPLY.chosen) != has_gradients


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["mcfr", "utr"])
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_a_compact_network_in_mixed_precision(pairs, name, precision):
    small = "--steps", 8, "--batch-size", 2, "--size", 32, "--precision", precision
    run("train", "--method", name, "--data", pairs, "--out", "run", "--device", "cuda", *small)
    assert load_file("run/weights.safetensors")["head.predict.conv.weight"].any()


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["mcfr", "utr", "balance"])
def test_a_card_gives_the_cpus_picture(exact_card, name):
    for picture in murky_picture(250, 170), murky_picture(900, 600):
        plain = uieplug.enhance(picture, name, backend="plain", device="cpu")
        assert psnr(uieplug.enhance(picture, name, backend="native", device="cuda"), plain) > 52


@pytest.mark.gpu
def test_a_card_that_is_not_there_is_named():
    with pytest.raises(uieplug.UieplugError, match="cuda:63 does not work"):
        uieplug.load(device="cuda:63")


@pytest.mark.gpu
def test_threads_share_a_card_from_their_first_call(card):
    photo, enhance = murky_picture(900, 600), uieplug.load(device="cuda")
    assert enhance.device == uieplug.load(backend="plain").device == "cuda"
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(enhance, [photo] * 12))
    expected = uieplug.load(device="cpu")(photo)
    assert min(psnr(result, expected) for result in results) > 45


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["auto", "plain"])
def test_27_megapixels_take_little_of_a_cards_memory(backend):
    photo = np.tile(murky_picture(600, 450), (10, 10, 1))
    enhance = uieplug.load(device="cuda", backend=backend)
    enhance(photo[:500, :500])
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    enhance(photo)
    assert torch.cuda.max_memory_allocated() - before < 500 << 20

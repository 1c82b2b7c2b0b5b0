"""A step of each paper's recipe, with its batch, and the whole loop round it."""

import time
from contextlib import suppress
from functools import partial

import cv2
import pytest
import torch

from benchmarks.contenders import running_as
from benchmarks.gpu.settings import SIDE, compiled, paper
from tests.gpu.card import IS_REAL
from tests.gpu.learners import learner_of, random_batch, random_vgg
from uieplug.profiling.profile import murky_picture
from uieplug.training import loop
from uieplug.training.config_file import TrainingConfig

pytestmark = pytest.mark.gpu

BATCHES = {"mcfr": 4, "utr": 16} if IS_REAL else {"mcfr": 2, "utr": 2}
FIRST, LAST = (20, 80) if IS_REAL else (1, 2)  # of the loop's steps that are timed
RATE = 1e-6  # so that noise does not make it diverge
each_network = pytest.mark.parametrize("name", BATCHES)


@pytest.fixture(scope="module")
def vgg(tmp_path_factory):
    return random_vgg(tmp_path_factory.mktemp("vgg") / "vgg.safetensors", 64 if IS_REAL else 4)


def step_of(contender, name, card, precision, vgg):
    learner = learner_of(paper(name), card, precision, vgg, rate=RATE)
    if contender == "torch.compile":
        recipe = learner.recipe
        recipe.network, recipe.loss = compiled(recipe.network), compiled(recipe.loss)
    step = torch.enable_grad()(partial(learner.learn, random_batch(BATCHES[name], SIDE, card), 0))
    with running_as(contender):
        return step, float(step()["loss"])


def race_steps(race, names, name, card, precision, vgg):
    steps, losses = zip(*(step_of(each, name, card, precision, vgg) for each in names), strict=True)
    assert losses == pytest.approx([losses[-1]] * len(names), rel=0.05)
    title = f"Training step of {name} (paper), {BATCHES[name]} × 256², {precision}"
    race(title, dict(zip(names, steps, strict=True)), rounds=3)


@each_network
def test_step_in_mixed_precision(race, card, vgg, name):
    race_steps(race, ["native", "eager channels-last"], name, card, "bfloat16", vgg)


@each_network
def test_whole_loop(record, card, vgg, name, tmp_path):
    """With loading and the log. It should take no longer than the step alone."""

    def report(step, *_):
        times[step] = time.perf_counter()  # the loop has just waited for the card
        if step == LAST:
            raise StopIteration

    for part in ("raw", "reference"):
        (tmp_path / part).mkdir()
        for number in range(16):
            cv2.imwrite(tmp_path / part / f"{number}.png", murky_picture(SIDE + number, SIDE))
    settings = {"batch_size": BATCHES[name], "size": SIDE, "rate": RATE}
    config = TrainingConfig(
        method=name,
        preset="paper",
        options=paper(name).changed_options,
        data=[str(tmp_path)],
        out=str(tmp_path / "run"),
        precision="bfloat16",
        settings=settings | ({"feature_weights": str(vgg)} if name == "utr" else {}),
    )
    times = {}
    with suppress(StopIteration):
        loop.train(config, False, torch.device(card), report)
    seconds = (times[LAST] - times[FIRST]) / (LAST - FIRST)
    record(f"A step of `uieplug train` for {name} (paper), bfloat16", {"native": seconds})


@pytest.mark.parametrize("name", ["utr", "mcfr"])
def test_step(race, card, vgg, name):
    """Last, since torch.compile takes minutes."""
    race_steps(race, ["native", "eager channels-last", "torch.compile"], name, card, "float32", vgg)

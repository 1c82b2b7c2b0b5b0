"""The whole networks, at 256×256, and a step of training."""

from functools import partial

import pytest
import torch

from benchmarks.contenders import HAS_AVX512, ON_CPU, agreeing, running_as
from uieplug.models.compact.recipe import CompactRecipe
from uieplug.models.weights import read_runner
from uieplug.pipeline.method import Method
from uieplug.plugin import Batch
from uieplug.profiling.profile import murky_picture
from uieplug.runtime import native
from uieplug.training.distributed import ProcessGroup
from uieplug.training.learner import Learner


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_compact_network(race, name, threads):
    """ONNX Runtime has no switch for AVX-512, so it keeps that where we do without."""
    picture = torch.from_numpy(murky_picture(256, 256)).permute(2, 0, 1).contiguous()[None] / 255
    torch.set_num_threads(threads)
    method = Method.choose(name, None, None, {})
    rivals = agreeing(ON_CPU[1:], method.build(), [picture], threads=threads, picture=True)
    ours = partial(read_runner(method.weights, None), picture[0].numpy())

    def enter(group, rivals):
        with running_as("eager"):
            error = ours() - method.build().eval()(picture)[0].numpy()
        assert abs(error).max() < 1e-3  # 60 dB at the worst pixel
        race(group, {"native": ours, **rivals}, threads=threads)

    enter(group := f"{name} (compact) at 256²", rivals)
    if HAS_AVX512:
        with native.use_instruction_set("avx2"):
            enter(f"{group}, ours without AVX-512", {"ONNX Runtime": rivals["ONNX Runtime"]})


@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_training_step(race, name):
    recipe = CompactRecipe(
        Method.choose(name, None, None, {}).build().train(), CompactRecipe.all_defaults()
    )
    learner = Learner(recipe, ProcessGroup(torch.device("cpu")), "float32", ema=0)
    batch = Batch(*torch.rand(2, 8, 3, 128, 128), torch.zeros(8), torch.rand(8, 2, 128, 128))

    def step():
        with torch.enable_grad():
            learner.learn(batch, 1500)

    contenders = dict.fromkeys(["native", "eager channels-last"], step)
    race(f"Training step of {name} (compact), 8 × 128²", contenders)

"""The whole networks, at 256×256, and a step of training."""

from functools import partial

import pytest
import torch

from benchmarks.contenders import ON_CPU, agreeing
from uieplug.models.compact.recipe import CompactRecipe
from uieplug.models.weights import read_runner
from uieplug.ops import use_backend
from uieplug.pipeline.method import Method
from uieplug.plugin import Batch
from uieplug.profiling.profile import murky_picture
from uieplug.runtime import native
from uieplug.training.distributed import ProcessGroup
from uieplug.training.learner import Learner


@pytest.mark.parametrize("contender", [*ON_CPU, "native, AVX2"])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_compact_network(race, name, threads, contender):
    picture = torch.from_numpy(murky_picture(256, 256)).permute(2, 0, 1).contiguous()[None] / 255
    torch.set_num_threads(threads)
    method, group = Method.choose(name, None, None, {}), f"{name} (compact) at 256²"
    if not contender.startswith("native"):
        run = agreeing(contender, method.build(), [picture], threads=threads, picture=True)
        return race(group, contender, run, threads=threads)

    sets = list(native.INSTRUCTION_SETS)
    if contender != "native" and sets[:2] != ["avx512", "avx2"]:
        pytest.skip("needs AVX-512, to compare with")
    with native.use_instruction_set(sets[contender != "native"]):
        run = partial(read_runner(method.weights, None), picture[0].numpy())
        with torch.no_grad(), use_backend("torch"):
            assert abs(run() - method.build().eval()(picture)[0].numpy()).max() < 1e-3
        return race(group, contender, run, threads=threads)


@pytest.mark.parametrize("contender", ["native", "eager channels-last"])
@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_training_step(race, name, contender):
    recipe = CompactRecipe(
        Method.choose(name, None, None, {}).build().train(), CompactRecipe.all_defaults()
    )
    learner = Learner(recipe, ProcessGroup(torch.device("cpu")), "float32")
    batch = Batch(*torch.rand(2, 8, 3, 128, 128), torch.zeros(8))

    def step():
        with torch.enable_grad():
            learner.learn(batch, 0.5)

    race(f"Training step of {name} (compact), 8 × 128²", contender, step)

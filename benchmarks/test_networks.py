"""The whole networks, at 256×256, and a step of training."""

import pytest
import torch

from benchmarks.contenders import ON_CPU, agreeing
from uieplug.models.compact.recipe import CompactRecipe
from uieplug.pipeline.method import Method
from uieplug.plugin import Batch
from uieplug.profiling.profile import murky_picture
from uieplug.training.distributed import ProcessGroup
from uieplug.training.learner import Learner


@pytest.mark.parametrize("contender", ON_CPU)
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_compact_network(race, name, threads, contender):
    picture = torch.from_numpy(murky_picture(256, 256)).permute(2, 0, 1).contiguous()[None] / 255
    torch.set_num_threads(threads)
    run = agreeing(
        contender,
        Method.choose(name, None, None, {}).build(),
        [picture],
        threads=threads,
        picture=True,
    )
    race(f"{name} (compact) at 256²", contender, run, threads=threads)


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

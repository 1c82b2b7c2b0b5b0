"""A network that is ready to train with no data and no download, for tests and benchmarks."""

from itertools import pairwise

import torch
from safetensors.torch import save_file

from uieplug.plugin import Batch
from uieplug.plugin.specs import resolve
from uieplug.training.distributed import ProcessGroup
from uieplug.training.learner import Learner

VGG_LAYERS = 0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34


def random_vgg(path, width=64):
    """VGG-19's convolutions. They take as long as the real ones."""
    widths = [3, *(width * n for n in (1, 1, 2, 2, *[4] * 4, *[8] * 8))]
    state = {}
    for index, (inputs, outputs) in zip(VGG_LAYERS, pairwise(widths), strict=True):
        state[f"features.{index}.weight"] = torch.randn(outputs, inputs, 3, 3) / (5 * inputs) ** 0.5
        state[f"features.{index}.bias"] = torch.zeros(outputs)
    save_file(state, path)
    return path


def learner_of(method, device, precision, vgg, **settings):
    torch.manual_seed(0)
    recipe, network = resolve(method.recipe), method.build(untrained_ok=True).to(device).train()
    settings = recipe.all_defaults() | {"feature_weights": str(vgg)} | settings
    return Learner(recipe(network, settings), ProcessGroup(torch.device(device)), precision, ema=0)


def random_batch(count, side, device):
    raw, reference = torch.rand(2, count, 3, side, side, device=device)
    source = torch.zeros(count, dtype=torch.int64, device=device)
    return Batch(raw, reference, source, torch.rand(count, 2, side, side, device=device))

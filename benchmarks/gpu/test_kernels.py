"""The fused operators at each width in the papers, at the size that a 256² picture gives it."""

from functools import partial

import pytest
import torch

from benchmarks.contenders import ON_CPU, agreeing, running_as
from benchmarks.gpu.settings import TYPES, compiled
from tests.gpu.card import IS_REAL
from uieplug import ops
from uieplug.ops.card import driver

pytestmark = pytest.mark.gpu

CALLS_A_GRAPH = 10
LAYERS = [
    *(("KFSA fusion", *size) for size in ((32, 256), (64, 128), (128, 64), (256, 32), (512, 32))),
    ("ConvGRU", 128, 64),
    ("Instance norm with PReLU", 64, 256),
    ("Instance norm with PReLU", 512, 32),
]
MAKERS = {
    "KFSA fusion": (ops.KernelFusion, 1, ops.kfsa.FUSE),
    "ConvGRU": (ops.SeparableConvGRU, 2, ops.gru.UPDATE),
    "Instance norm with PReLU": (ops.NormPReLU, 1, ops.norm.NORM),
}


def in_a_graph(name, run, device):
    with running_as(name):
        return driver.capture(lambda: [run() for _ in range(CALLS_A_GRAPH)][-1], device)[0].replay


@pytest.mark.parametrize(("name", "channels", "side"), LAYERS)
@pytest.mark.parametrize("kind", TYPES)
def test_layer(race, card, name, channels, side, kind):
    """Called from Python, and inside a graph, where only the card's time is left."""
    make, count, kernel = MAKERS[name]
    width, length = (channels, side) if IS_REAL else (4, 2)
    layer = make(width).to(card, TYPES[kind])
    inputs = [*torch.randn(count, 1, width, length, length, device=card, dtype=TYPES[kind])]
    contenders = agreeing(ON_CPU[:4], layer, inputs, compiler=partial(compiled, freezing=True))
    (way,) = kernel.chosen.values()
    title = f"{name}, {channels} channels at {side}², {kind} ({way})"
    race(title, contenders)
    graphs = {each: in_a_graph(each, run, inputs[0].device) for each, run in contenders.items()}
    race(f"{title}, in a graph", graphs, calls=CALLS_A_GRAPH)


def test_correction(race, card):
    frame = torch.randint(
        256, (2160, 3840, 3) if IS_REAL else (9, 9, 3), dtype=torch.uint8, device=card
    )
    run = partial(ops.apply_correction, frame, 0.1 * torch.randn(12, 192, 341, device=card))
    race("Correction on a 4K frame", dict.fromkeys(["native", "eager"], run))

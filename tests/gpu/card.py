"""The `card` fixture, for the tests and the benchmarks: a GPU if there is one, or its emulation."""

import os
import sys

import pytest
import torch

from tests.ops.emulation import card as emulation
from uieplug import ops

IS_REAL = torch.cuda.is_available() and "cuda" in ops.native.kernels
WHY_NOT_REAL = "needs a CUDA device and the CUDA kernels: " + ops.native.missing.get(
    "cuda", f"torch {torch.__version__} sees no card"
)
IS_REHEARSAL = os.environ.get("UIEPLUG_REHEARSAL") == "1"
KERNELS = (
    ops.activation.EPILOGUE,
    ops.attention.ATTEND,
    ops.gates.BLEND,
    ops.gates.RESET,
    ops.gru.UPDATE,
    ops.kfsa.FUSE,
    ops.kfsa.PAIR,
    ops.norm.NORM,
    ops.pixels.grid.APPLY,
)


@pytest.fixture(scope="session")
def emulated_kernels(tmp_path_factory):
    if os.environ.get("UIEPLUG_REQUIRE_GPU") == "1":
        pytest.fail(WHY_NOT_REAL)
    if sys.platform != "linux":
        pytest.skip("the emulation needs Linux")
    folder = tmp_path_factory.mktemp("card")
    return emulation.load(emulation.link(emulation.compile_sources(folder), folder / "card.so"))


@pytest.fixture
def card(request):
    """The device's name. No race has been held on it yet."""
    for kernel in KERNELS:
        kernel.chosen.clear()
    if IS_REAL:
        yield "cuda"
    else:
        torch.set_num_threads(1)
        with emulation.emulated_card(request.getfixturevalue("emulated_kernels")):
            yield "cpu"


@pytest.fixture
def exact_card(card):
    """Without TF32."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield card

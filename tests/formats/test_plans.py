"""A plan of version 1, as it was first stored. It must keep giving the same picture."""

from pathlib import Path

import pytest

import uieplug
from tests.support import pixels_of, psnr
from uieplug.pipeline.network import PlannedNetwork

V1 = Path(__file__).parent / "v1"


@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_plan(cpu_kernels, name):
    enhance = uieplug.load(weights=V1 / f"plans/{name}.safetensors")
    assert isinstance(enhance.network, PlannedNetwork)
    assert psnr(enhance(pixels_of(V1 / "photos/cup.png")), pixels_of(V1 / f"plans/{name}.png")) > 55

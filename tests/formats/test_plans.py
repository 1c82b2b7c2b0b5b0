"""Plans and labels as they were first stored. They must keep giving the same."""

from pathlib import Path

import pytest

import uieplug
from tests.support import pixels_of, psnr
from uieplug.data.labels import read_label
from uieplug.pipeline.networks.loading import PlannedNetwork

V1, V2 = Path(__file__).parent / "v1", Path(__file__).parent / "v2"


@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_plan(cpu_kernels, name):
    enhance = uieplug.load(weights=V1 / f"plans/{name}.safetensors")
    assert isinstance(enhance.network, PlannedNetwork)
    assert psnr(enhance(pixels_of(V1 / "photos/cup.png")), pixels_of(V1 / f"plans/{name}.png")) > 55


def test_plan_2_gives_its_scene(cpu_kernels):
    enhance = uieplug.load(weights=V2 / "plans/mcfr.safetensors")
    assert isinstance(enhance.network, PlannedNetwork)
    correction = enhance.estimate(cup := pixels_of(V1 / "photos/cup.png"))
    assert psnr(correction.apply(cup), pixels_of(V2 / "plans/mcfr.png")) > 55
    assert psnr(255 * correction.scene.water, pixels_of(V2 / "plans/water.png")) > 50


def test_label_1():
    label = read_label(V1 / "labels", V1 / "photos/cup.png")
    assert label.tolist() == [[[1, 0.5], [0.25, -0.5]]]

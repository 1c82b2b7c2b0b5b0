"""`estimate` and `apply`, as a program uses them."""

import numpy as np
import pytest

import uieplug
from tests.support import psnr, scene
from uieplug.errors import UsageError
from uieplug.media.pixels import convert


@pytest.mark.parametrize("backend", ["auto", "torch"])
@pytest.mark.parametrize("size", [(90, 60), (500, 300)], ids=["seen whole", "through a preview"])
def test_the_two_steps_give_the_pixels_of_one_call(backend, size):
    enhance = uieplug.load("balance", backend=backend, strength=0.8)
    for dtype in (np.uint8, np.uint16, np.float16, np.float32, np.float64):
        image = convert(scene(*size), dtype)
        correction = enhance.estimate(image)
        assert isinstance(correction, uieplug.Correction)
        assert not np.array_equal(correction.apply(image), image)
        assert np.array_equal(correction.apply(image), enhance(image))
        for strength in (0, 0.3, 1):
            assert np.array_equal(correction.apply(image, strength), enhance(image, strength))


@pytest.mark.parametrize(("seen", "size"), [((240, 160), (900, 600)), ((900, 600), (150, 100))])
def test_a_correction_goes_on_the_picture_at_another_size(seen, size):
    enhance, image = uieplug.load("balance"), scene(*size)
    result = enhance.estimate(scene(*seen)).apply(image)
    assert psnr(result, enhance(image)) > max(32, psnr(image, enhance(image)) + 10)


def test_both_steps_check_what_they_are_given():
    enhance = uieplug.load("balance")
    correction = enhance.estimate(scene())
    for step in (enhance.estimate, correction.apply):
        with pytest.raises(UsageError, match=r"\[0, 1\]"):
            step(scene().astype(float))
    with pytest.raises(UsageError, match="from 0 to 1"):
        correction.apply(scene(), strength=2)

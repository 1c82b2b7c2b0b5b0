"""`--crop` and `--straighten` on folders."""

from pathlib import Path

import numpy as np
import pytest

from tests.jobs.support import enhance
from tests.support import files_in, pixels_of, psnr, save, scene
from uieplug.media.pixels import resize
from uieplug.review.findings import results_in
from uieplug.review.pictures import measured, thumbnails

pytestmark = pytest.mark.usefixtures("here")

CROP, PART = ("--crop", "48x32+31+20"), np.s_[20:52, 31:79]


@pytest.mark.parametrize("together", ["--survey", "--consistent"])
def test_photos_are_fitted_whole_and_take_one_crop(together):
    for step in range(6):
        save(Path(f"in/{step}.png"), scene(200, 80)[:, 16 * step : 16 * step + 112])
    enhance("in", "-o", "whole", together, "--straighten", 2)
    enhance("in", "-o", "part", together, "--straighten", 2, *CROP)
    for name in files_in(Path("in")):
        assert np.array_equal(pixels_of(f"part/{name}"), pixels_of(f"whole/{name}")[PART])


def test_a_photo_that_is_too_small_fails_alone_and_another_crop_is_another_result():
    save(Path("in/a.png")), save(Path("in/b.png"), scene(64, 96))
    assert "b.png: the crop 48x32+31+20 does not fit" in enhance("in", *CROP, status=1)
    assert files_in(Path("enhanced")) == ["a.png"]
    assert "1 finished before" in enhance("in", *CROP, status=1)
    assert "crop was 48x32+31+20, and is now not set" in " ".join(enhance("in", status=1).split())
    assert "WxH+X+Y" in enhance("in", "--crop", "48x32", status=2)
    assert "-45 to 45" in enhance("in", "--straighten", 90, status=2)


def test_it_is_shrunk_after_the_crop():
    source = save(Path("a.png"))
    enhance(source, "-o", "whole.png")
    enhance(source, "-o", "fits.png", *CROP, "--max-size", 48)
    enhance(source, "-o", "half.png", *CROP, "--max-size", 24)
    assert np.array_equal(pixels_of("fits.png"), pixels_of("whole.png")[PART])
    assert psnr(pixels_of("half.png"), resize(pixels_of("fits.png"), 24, 16)) > 48


def test_comparisons_and_reviews_show_the_same_part_twice():
    save(Path("in/a.jpg"), scene(2600, 200))  # a comparison would decode it at half the size
    framing = "--crop", "300x100+900+20", "--straighten", 1
    enhance("in", "--format", "png", "--strength", 0, "--compare", *framing)
    (comparison,) = Path("enhanced").glob("*.compare.*")
    assert psnr(*np.hsplit(pixels_of(comparison), 2)) > 36
    (result,) = results_in(Path("enhanced"))
    before, after = thumbnails(Path("enhanced"), result)
    assert before == after is not None
    assert result.measures.change == measured(Path("enhanced"), result).measures.change < 0.01

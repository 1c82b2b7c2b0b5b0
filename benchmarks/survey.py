"""`enhance --survey` on tiles of real seabed photos: python -m benchmarks.survey DATA

Each photo becomes 36 overlapping tiles, flown up and down in lanes. The status is 1 if a figure is
past its limit.
"""

import argparse
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab

from uieplug.cli import main as uieplug
from uieplug.correction import srgb

ACROSS = 6
LEFT_A_METRE = np.array([0.75, 0.885, 0.875])  # Jerlov's coastal type 1
VEIL = np.array([0.004, 0.02, 0.018])
# The lamp, the metres of rise, how many stops the exposure varies by each way, and the most that
# overlaps may differ by.
CASES = {
    "lamp and rise": (True, 1.8, 0, 4),
    "lamp and exposure": (True, 0, 0.8, 4),
    "lamp": (True, 0, 0, 4),
    "none": (False, 0, 0, 2),
}


def lamp(height, width):
    """A pool of light off the centre. The corners get a quarter of it or less, and less red."""
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    away = ((x - 0.15) ** 2 + (y + 0.1) ** 2)[..., None]
    return 1.4 / (1 + away * [0.7, 0.6, 0.6]) ** 2


def flown(photo, has_lamp, rise, stops, share=0.4):
    """Each tile's top, left and pixels, in order of capture. It is `share` of the photo a side."""
    height, width = (round(share * side) for side in photo.shape[:2])
    light = srgb.to_linear(photo / np.float32(255))
    gain = lamp(height, width) if has_lamp else 1
    exposures = 2 ** np.random.default_rng(0).uniform(-stops, stops, ACROSS**2)
    for index, exposure in enumerate(exposures):
        lane, step = divmod(index, ACROSS)
        step = ACROSS - 1 - step if lane % 2 else step
        top = lane * (photo.shape[0] - height) // (ACROSS - 1)
        left = step * (photo.shape[1] - width) // (ACROSS - 1)
        kept = LEFT_A_METRE ** (rise * index / (ACROSS**2 - 1))
        tile = light[top : top + height, left : left + width] * gain * kept + VEIL * (1 - kept)
        values = srgb.from_linear((exposure * tile).clip(0, 1))
        yield top, left, (255 * values).round().astype(np.uint8)


def measured(tiles):
    """The mean ΔE over all pairs that overlap, and the contrast of L* within 20 pixels or so."""
    labs = [(top, left, rgb2lab(pixels / np.float32(255))) for top, left, pixels in tiles]
    height, width, _ = labs[0][2].shape
    apart = []
    for (top, left, one), (other_top, other_left, other) in combinations(labs, 2):
        down, across = other_top - top, other_left - left
        if abs(down) < height and abs(across) < width:
            ours = one[max(down, 0) : height + down : 3, max(across, 0) : width + across : 3]
            theirs = other[max(-down, 0) : height - down : 3, max(-across, 0) : width - across : 3]
            apart.append(np.linalg.norm(ours - theirs, axis=2).mean())
    small = [lab[::2, ::2, 0] for _, _, lab in labs]
    return np.mean(apart), np.mean([(each - gaussian_filter(each, 10)).std() for each in small])


def run(*words):
    try:
        uieplug.main(list(map(str, words)))
    except SystemExit as end:
        if end.code:
            raise


def enhanced(tiles, *options):
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name, "in"), Path(name, "out")
        folder.mkdir()
        for index, (_, _, pixels) in enumerate(tiles):
            Image.fromarray(pixels).save(folder / f"{index}.bmp")
        run("enhance", folder, "-o", out, *options)
        return [
            (top, left, np.array(Image.open(out / f"{index}.bmp")))
            for index, (top, left, _) in enumerate(tiles)
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", default="survey/*.jpg", help="a pattern within DATA")
    parser.add_argument("--share", type=float, default=0.4, help="a tile's side, of the photo's")
    parser.add_argument("--method", default="mcfr")
    given = parser.parse_args()
    photos = [Image.open(path).convert("RGB") for path in sorted(given.data.glob(given.photos))]
    photos = [np.array(photo.reduce(max(1, round(photo.width / 700)))) for photo in photos]
    is_met = True
    for name, (*flight, limit) in CASES.items():
        figures = []
        for photo in photos:
            tiles = list(flown(photo, *flight, given.share))
            runs = (
                enhanced(tiles, x, "--method", given.method) for x in ("--consistent", "--survey")
            )
            figures.append([measured(each) for each in (tiles, *runs)])
        (raw, _), (one, its_contrast), (ours, contrast) = np.mean(figures, axis=0)
        each = ", ".join(f"{figure[2][0]:.1f}" for figure in figures)
        print(
            f"{name}: ΔE raw {raw:.1f}, --consistent {one:.1f}, --survey {ours:.2f} ({each}; "
            f"at most {limit}); contrast {contrast:.2f} against {its_contrast:.2f}"
        )
        is_met &= ours <= limit and contrast >= 0.98 * its_contrast
    sys.exit(not is_met)


if __name__ == "__main__":
    main()

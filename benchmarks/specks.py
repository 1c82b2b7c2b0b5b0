"""What `--despeckle 1` takes out, and what it harms: python -m benchmarks.specks DATA LABELS

LABELS is what `uieplug label DATA/varied` makes. The photos are not the network's own, and the
specks are not drawn as its were.
"""

import argparse
from pathlib import Path

import av
import cv2
import numpy as np

import uieplug
from benchmarks.scene import at_size
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.data.labels import read_label
from uieplug.data.pairs import read_rgb

FINE = 8  # each speck is drawn so many times too large, and then shrunk
PIXELS_A_SPECK, RADII, OPACITIES = 3000, (1, 5), (0.2, 0.9)


def cover_of(rng, height, width):
    """From 0 to 1: sharp and soft discs, anywhere."""
    cover = np.zeros((height + 32, width + 32), np.float32)
    for _ in range(height * width // PIXELS_A_SPECK):
        large = np.zeros((32 * FINE, 32 * FINE), np.float32)
        middle = (16 * FINE + rng.integers(FINE, size=2)).tolist()
        cv2.circle(large, middle, round(FINE * rng.uniform(*RADII)), rng.uniform(*OPACITIES), -1)
        disc = cv2.resize(large, (32, 32), interpolation=cv2.INTER_AREA)
        part = cover[rng.integers(height) :, rng.integers(width) :][:32, :32]
        part += (1 - part) * cv2.GaussianBlur(disc, (0, 0), rng.uniform(0.3, 1))
    return cover[16:-16, 16:-16]


def with_specks(pixels, cover):
    return (pixels + cover[..., None] * (255.0 - pixels)).round().astype(np.uint8)


def energy(one, other):
    return np.square(one.astype(np.float32) - other).mean(2)


def on_photos(photos, waters):
    """The specks are drawn on enhanced photos, which is where finishing meets them."""
    rng, enhance = np.random.default_rng(0), uieplug.load()
    despeckle = uieplug.load("identity", despeckle=1)
    sums, harms = [], []
    for photo, water in zip(photos, waters, strict=True):
        clean, cover = enhance(photo), cover_of(rng, *water.shape)
        speckled = with_specks(clean, cover)
        left, drawn = energy(despeckle(speckled), clean), energy(speckled, clean)
        is_near = cv2.dilate(cover, np.ones((7, 7))) > 0.004
        places = water > 0.9, water < 0.5, abs(water - 0.7) <= 0.2
        sums.append([[x[where & is_near].sum() for where in places] for x in (left, drawn)])
        if (water < 0.5).mean() > 0.05:
            harms.append(energy(despeckle(clean), clean)[water < 0.5].mean())
    in_water, over_things, between = np.divide(*np.sum(sums, 0))
    usual = np.median([left[0] / drawn[0] for left, drawn in sums if drawn[0]])
    each = 10 * np.log10(255**2 / np.maximum(harms, 1e-4))
    return (
        f"{len(photos)} photos: {in_water:.1%} of the specks' energy is left in open water "
        f"({usual:.1%} in the median photo), "
        f"{over_things:.1%} over things, and {between:.1%} at the water's edge. "
        f"Without specks, things stay at "
        f"{10 * np.log10(255**2 / np.mean(harms)):.1f} dB in all; the median photo at "
        f"{np.median(each):.1f}, and {(each < 42).sum()} of {len(each)} under 42, the worst at "
        f"{each.min():.1f}"
    )


def in_a_clip(path, frames=30):
    """Specks drift by a pixel and a half a frame. Flicker is how what is left of them changes."""
    with av.open(path) as clip:
        decoded = zip(range(frames), clip.decode(video=0), strict=False)
        pictures = [frame.to_ndarray(format="rgb24") for _, frame in decoded]
    size = pictures[0].shape[1::-1]
    cover = cover_of(np.random.default_rng(0), *size[::-1])
    count, specks, stats, _ = cv2.connectedComponentsWithStats((cover > 0.05).astype(np.uint8))
    is_seen = (stats[:, :2] + stats[:, 2:4] < np.subtract(size, 2 * frames)).all(1)
    plain, speckled = (
        uieplug.LiveEnhancer("identity", despeckle=1, in_background=False) for _ in range(2)
    )
    shares, changes = [], []
    for number, picture in enumerate(pictures):
        way = np.array([[1, 0, 0.7 * number], [0, 1, 1.3 * number]])
        drawn = with_specks(picture, cv2.warpAffine(cover, way, size))
        own = cv2.warpAffine(specks.astype(np.float32), way, size, flags=cv2.INTER_NEAREST)
        left, all_of_it = (
            np.bincount(own.astype(int).ravel(), energy(each, picture).ravel(), count)[is_seen]
            for each in (speckled(drawn, number / 30), drawn)
        )
        shares.append(np.sqrt(left / (all_of_it + 1)))
        changes.append(picture @ LUMA - plain(picture, number / 30) @ LUMA)
    jumps = abs(np.diff(shares, axis=0))
    return (
        f"{path.name}: what is left of a speck changes by {jumps.mean():.1%} of its brightness "
        f"from frame to frame, and by over half in {(jumps > 0.5).mean():.2%} of the steps. "
        f"Without specks, the change moves by over 10 levels in "
        f"{(abs(np.diff(changes, axis=0)) > 10).mean():.4%} of the pixels"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("labels", type=Path)
    given = parser.parse_args()
    paths = sorted((given.data / "varied").iterdir())
    photos = [read_rgb(path) for path in paths]
    labels = (read_label(given.labels, path) for path in paths)
    print(on_photos(photos, [water for water, _ in map(at_size, labels, photos)]), flush=True)
    for name in ("reef-720p.mp4", "green-dive-720p.mp4"):
        print(in_a_clip(given.data / "video" / name), flush=True)


if __name__ == "__main__":
    main()

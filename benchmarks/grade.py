"""The Grade and --denoise on real photos and clips: python -m benchmarks.grade DATA

The status is 1 if a figure is past its limit.
"""

import argparse
import csv
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates
from skimage.color import rgb2lab

import uieplug
from benchmarks.steady import GREEN, REEF, decoded
from uieplug import Grade
from uieplug.jobs.run import Job, run
from uieplug.jobs.settings import Settings
from uieplug.media.video.settings import VideoSettings
from uieplug.outputs.tasks import list_tasks
from uieplug.pipeline.edit import Edit

BOLD = Grade(exposure=0.5, contrast=0.4, warmth=0.4, tint=0.2, saturation=0.4, water_blue=0.7)
FRAMES, SIZE = 20, (640, 360)
RADIUS = 16  # of a square of open water
KINDS = {"w": "water", "s": "sand", "d": "things"}
MOST_APART, MOST_NOISE_LEFT, LEAST_SLOPE = 4, 0.5, 0.9


def delta_e(one, other):
    return np.linalg.norm(rgb2lab(one) - rgb2lab(other), axis=2).mean()


def frames_of(path):
    return [frame.to_ndarray(format="gbrp16le") / np.float32(65535) for frame in decoded(path)]


def excerpt(source, first, target):
    with av.open(target, "w") as file:
        stream = file.add_stream("libx264", 25, {"crf": "0"}, width=SIZE[0], height=SIZE[1])
        for frame in islice(decoded(source), first, first + FRAMES):
            small = frame.to_ndarray(format="rgb24", width=SIZE[0], height=SIZE[1])
            file.mux(stream.encode(av.VideoFrame.from_ndarray(small, "rgb24")))
        file.mux(stream.encode())
    return target


def enhanced_clip(clip, cube=None):
    out = clip.with_stem("result")
    video = VideoSettings(crf=0, speed="ultrafast")
    settings = Settings(Edit(grade=BOLD), consistent=bool(cube), video=video)
    list(run(Job(list_tasks([clip], out, None, False), settings, True, save_correction=cube)))
    return frames_of(out)


def through_cube(path, pixels):
    table = np.loadtxt(path, skiprows=2).reshape(65, 65, 65, 3)
    at = 64 * pixels[..., ::-1].transpose(2, 0, 1)
    return np.dstack([map_coordinates(table[..., c], at, order=1) for c in range(3)])


def agreement(data, folder):
    """For each excerpt: its middle frame against the photo, and its .cube against --consistent."""
    for name, first in ((REEF, 40), (GREEN, 0), (GREEN, 495)):
        clip, cube = excerpt(data / name, first, folder / "clip.mp4"), folder / "clip.cube"
        raw, middle = frames_of(clip)[FRAMES // 2], FRAMES // 2
        as_photo = delta_e(enhanced_clip(clip)[middle], uieplug.enhance(raw, grade=BOLD))
        yield as_photo, delta_e(enhanced_clip(clip, cube)[middle], through_cube(cube, raw))


def colour_noise(square):
    """The deviation of a* and b* from a smooth surface."""
    colours = rgb2lab(square)[..., 1:].reshape(-1, 2)
    y, x = np.indices(square.shape[:2]).reshape(2, -1) / RADIUS
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    return np.linalg.norm(colours - terms @ np.linalg.lstsq(terms, colours)[0])


def slope_kept(before, after):
    """At the steepest thousandth of the steps in colour."""
    old, new = (
        np.linalg.norm(np.diff(rgb2lab(each)[..., 1:], axis=1), axis=2) for each in (before, after)
    )
    is_edge = old >= np.quantile(old, 0.999)
    return new[is_edge].mean() / old[is_edge].mean()


def on_photos(data):
    """For each labelled place of open water: noise left, slope kept, and b* before and after."""
    enhancer = uieplug.load()
    with Path(__file__).with_name("open_water.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if not row["frame"]]
    for row in rows:
        raw = np.array(Image.open(data / row["file"]).convert("RGB"))
        correction = enhancer.estimate(raw)
        plain, clean = (
            replace(correction, edit=Edit(denoise=amount)).apply(raw) for amount in (0, 1)
        )
        blue = correction.graded(Grade(water_blue=1)).apply(raw)
        y, x = (
            int(np.clip(float(row[axis]) * side, RADIUS, side - RADIUS))
            for axis, side in zip("yx", raw.shape, strict=False)
        )
        box = np.s_[y - RADIUS : y + RADIUS, x - RADIUS : x + RADIUS]
        blues = (rgb2lab(each[box])[..., 2].mean() for each in (plain, blue))
        yield colour_noise(clean[box]) / colour_noise(plain[box]), slope_kept(plain, clean), *blues


def moved_by_water_blue(data):
    """The mean ΔE at labelled places, by their kind.

    Each photo has five rows of five places, of which those marked with a dot are unsure.
    """
    enhancer, moved = uieplug.load(), defaultdict(list)
    with Path(__file__).with_name("water_places.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        raw = np.array(Image.open(data / row["file"]).convert("RGB"))
        correction = enhancer.estimate(raw)
        places = np.ix_(*(np.arange(1, 10, 2) * side // 10 for side in raw.shape[:2]))
        plain, blue = (correction.graded(Grade(water_blue=x)).apply(raw)[places] for x in (0, 1))
        apart = np.linalg.norm(rgb2lab(plain) - rgb2lab(blue), axis=2).ravel()
        for kind, each in zip(row["places"].replace(" ", ""), apart, strict=True):
            moved[kind].append(each)
    return {name: np.mean(moved[kind]) for kind, name in KINDS.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        apart = np.max(list(agreement(data, Path(folder))), axis=0)
    noise, slope, before, after = np.transpose(list(on_photos(data)))
    lines = [
        f"ΔE between a clip's frame and its photo, at worst: {apart[0]:.1f}",
        f"ΔE between the .cube and --consistent, at worst: {apart[1]:.1f}",
        f"b* of open water in {len(noise)} photos, median: {np.median(before):.0f}, and with "
        f"--water-blue 1 {np.median(after):.0f}; at worst {after.max():.0f}",
        *(
            f"ΔE that --water-blue 1 moves {k}: {v:.1f}"
            for k, v in moved_by_water_blue(data).items()
        ),
        f"Colour noise left in open water by --denoise 1: median {np.median(noise):.2f}, at worst "
        f"{noise.max():.2f}, over half in {np.count_nonzero(noise > MOST_NOISE_LEFT)}",
        f"Slope kept by the sharpest edges: median {np.median(slope):.3f}, "
        f"at worst {slope.min():.3f}",
    ]
    sys.stdout.write("\n".join([*lines, ""]))
    is_good = max(apart) < MOST_APART and np.median(noise) < MOST_NOISE_LEFT
    sys.exit(0 if is_good and slope.min() > LEAST_SLOPE else 1)


if __name__ == "__main__":
    main()

"""Does a method help, and does it do no harm?  python -m benchmarks.quality DATA METHOD[=FILE]...

Everything is at 256×256 unless its name says otherwise. `--held-out` adds the two test sets, which
are for reporting only and must play no part in choosing between runs.
"""

import argparse
from functools import cache, partial
from pathlib import Path

import av
import cv2
import numpy as np
from skimage.color import rgb2lab

import uieplug
from benchmarks import checks
from benchmarks.checks import correct_matches, noise
from benchmarks.tables import print_table
from uieplug.correction.srgb import from_linear
from uieplug.data.jerlov import WATER_TYPES
from uieplug.data.pairs import read_rgb
from uieplug.data.water import linear, submerge
from uieplug.media.photo.base import Photo
from uieplug.media.pixels import convert, resize
from uieplug.media.video.frames import FrameFormat
from uieplug.metrics.colour import entropy, uciqe
from uieplug.metrics.fidelity import psnr
from uieplug.metrics.niqe import niqe
from uieplug.metrics.uiqm import uiqm
from uieplug.pipeline.frames import FrameEnhancer
from uieplug.pipeline.photos import enhance_photo, srgb_preview
from uieplug.pipeline.uniform import fit_uniform

EMPTY_WATER = {
    "grey": (120, 124, 126),
    "blue": (10, 80, 160),
    "green": (30, 130, 90),
    "black": (6, 10, 14),
}


@cache
def pictures(folder, side=256):
    return [resize(read_rgb(path), side, side) for path in sorted(folder.iterdir())]


def mean_psnr(results, references):
    return np.mean([psnr(*pair) for pair in zip(results, references, strict=True)])


def median_psnr(results, references):
    return np.median([psnr(*pair) for pair in zip(results, references, strict=True)])


def purple_share(results):
    """The percentage of pixels whose red and blue are both more than 5 levels above their green."""
    return 100 * np.mean([(p[..., ::2].min(2).astype(int) - p[..., 1] > 5).mean() for p in results])


def red_wash_share(results, raws):
    """The percentage that lies in broad areas which were green or blue, and are now red."""

    def warmth(picture):
        return cv2.GaussianBlur(picture[..., 0] - picture[..., 1].astype(np.float32), (0, 0), 8)

    pairs = zip(results, raws, strict=True)
    return 100 * np.mean([(warmth(new) > 20) & (warmth(raw) < -20) for new, raw in pairs])


def underexposed(picture):
    """By three stops."""
    return convert(from_linear(linear(picture) / 8), np.uint8)


def through_red_filter(picture):
    """It passes about half the green and blue light; the exposure makes up for that."""
    light = linear(picture)
    filtered = light * [1, 0.4, 0.5] + light[..., 1:2] * [0.15, 0, 0]
    return convert(from_linear(filtered * light.mean() / filtered.mean()), np.uint8)


def empty_water(colour, side):
    slope = np.linspace(-6, 6, side)[:, None, None]
    return convert(
        (colour + slope + np.random.default_rng(0).normal(0, 2, (side, side, 3))) / 255, np.uint8
    )


def harm_to_empty_water(enhance, side=256):
    """The largest gain in noise, and the largest move in mean L*, over the four colours."""

    pairs = [
        (raw, enhance(raw))
        for raw in (empty_water(colour, side) for colour in EMPTY_WATER.values())
    ]
    lightness = (
        abs(rgb2lab(a[::4, ::4])[..., 0].mean() - rgb2lab(b[::4, ::4])[..., 0].mean())
        for a, b in pairs
    )
    return max(noise(result) / noise(raw) for raw, result in pairs), max(lightness)


def under_every_water(clean):
    dives = [(picture, kind) for picture in clean for kind in WATER_TYPES]
    return [
        (submerge(*dive, np.random.default_rng(seed)), dive[0]) for seed, dive in enumerate(dives)
    ]


def figures(enhance, data, held_out=False):
    def on_pairs(folder):
        return mean_psnr(
            map(enhance, pictures(data / folder / "raw")), pictures(data / folder / "reference")
        )

    u45, kodak = pictures(data / "u45/raw"), pictures(data / "clean/kodak")
    once, in_air = [enhance(p) for p in u45], [enhance(p) for p in kodak]
    dives, truths = zip(*under_every_water(kodak), strict=True)
    found = {
        f"{folder} PSNR": on_pairs(folder)
        for folder in ["lsui/val", *["lsui/test", "ufo120/test"] * held_out]
    }
    found |= {
        f"U45 {metric.__name__.upper()}": np.mean([metric(p) for p in once])
        for metric in (entropy, uciqe, niqe)
    }
    found["U45 UIQM, median"] = np.median([uiqm(p) for p in once])  # one block can swamp a mean
    found["U45 purple %"] = purple_share(once)
    found["U45 second pass PSNR"] = mean_psnr(map(enhance, once), once)
    gains = (
        correct_matches(p, enhance, seed) / max(1, correct_matches(p, np.asarray, seed))
        for seed, p in enumerate(u45)
    )
    found["U45 SIFT matches, median gain"] = np.median(list(gains))
    found["Kodak untouched PSNR, median"] = median_psnr(in_air, kodak)
    found["Kodak second pass PSNR"] = mean_psnr(map(enhance, in_air), in_air)
    found["Kodak under water PSNR"] = mean_psnr(map(enhance, dives), truths)
    found["Empty water, noise gain"], found["Empty water, move in L*"] = harm_to_empty_water(
        enhance
    )
    return (
        two_sided(enhance, data) | found | hard_cases(enhance, data) | harm_elsewhere(enhance, data)
    )


def two_sided(enhance, data):
    """benchmarks/checks.py has the definitions."""
    found = {}
    for name, folder in (("varied", data / "varied"), ("U45", data / "u45/raw")):
        small, whole = pictures(folder), [read_rgb(path) for path in sorted(folder.iterdir())]
        found[f"{name}, PSNR from the raw photos"] = mean_psnr(map(enhance, small), small)
        found[f"{name}, photos missed"] = checks.missed(enhance, small)
        found[f"{name}, step in ΔE"] = checks.step(enhance, small)
        found[f"{name}, photos clipped"] = checks.clipped(enhance, small)
        if whole[0].shape != small[0].shape:
            found[f"{name}, photos missed at full size"] = checks.missed(enhance, whole)
            found[f"{name}, step in ΔE at full size"] = checks.step(enhance, whole)
            found[f"{name}, photos clipped at full size"] = checks.clipped(enhance, whole)
    chroma, hue, gain = checks.change_in_open_water(enhance, checks.open_water(data)).T
    found["Open water, least share of chroma kept"] = chroma.min()
    found["Open water, largest turn of hue in degrees"] = hue.max()
    found["Open water, median noise gain"] = np.median(gain)
    found["Open water, largest noise gain"] = gain.max()
    names = "share of chroma kept", "turn of hue in degrees", "share burnt", "photo's gain in level"
    animal = checks.change_in_red_animal(enhance, data)
    found |= {f"Red animal, {name}": value for name, value in zip(names, animal, strict=True)}
    return found | {"Charts, CIEDE2000": checks.chart_errors(enhance, data).mean()}


def hard_cases(enhance, data):
    green, u45 = pictures(data / "unpaired/ruie")[::8], pictures(data / "u45/raw")
    usual = [enhance(p) for p in u45]
    return {
        "RUIE (trained on), red wash %": red_wash_share(map(enhance, green), green),
        "U45 underexposed, PSNR from the usual result": mean_psnr(
            (enhance(underexposed(p)) for p in u45), usual
        ),
        "U45 through a red filter, purple %": purple_share(
            enhance(through_red_filter(p)) for p in u45
        ),
    }


def as_video(enhancer, picture):
    """Through the path that clips take, short of the encoder."""
    frame = av.VideoFrame.from_ndarray(picture, "rgb24")
    result = FrameEnhancer(enhancer, FrameFormat.of(frame))(frame, 0)
    return convert(result.to_ndarray(format="gbrp16le"), np.uint8)


def with_one_correction(enhance, photos):
    uniform = fit_uniform((srgb_preview(Photo(p), enhance) for p in photos), enhance)
    return [enhance_photo(Photo(p), enhance, uniform)[0].pixels for p in photos]


def harm_elsewhere(enhance, data):
    """The limits on purple, noise and clean photos, beyond 256×256 photos."""
    found = {}
    for where, run, side in (
        ("2048×2048", enhance, 2048),
        ("video", partial(as_video, enhance), 512),
    ):
        u45, kodak = (
            [cv2.resize(p, (side, side)) for p in pictures(data / name)]
            for name in ("u45/raw", "clean/kodak")
        )
        found[f"U45 purple %, {where}"] = purple_share(map(run, u45))
        found[f"Kodak untouched PSNR, median, {where}"] = median_psnr(map(run, kodak), kodak)
        found[f"Empty water, noise gain, {where}"], found[f"Empty water, move in L*, {where}"] = (
            harm_to_empty_water(run, side)
        )

    u45 = pictures(data / "u45/raw")
    found["U45 purple %, `--consistent` on each photo"] = purple_share(
        with_one_correction(enhance, [p])[0] for p in u45
    )
    found["U45 purple %, `--consistent` on all 45"] = purple_share(
        with_one_correction(enhance, u45)
    )
    return found


def load(word):
    name, _, file = word.partition("=")
    return uieplug.load(name, file or None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--held-out", action="store_true")
    given = parser.parse_args()
    print_table({word: figures(load(word), given.data, given.held_out) for word in given.methods})

"""What each stage of finishing gains: python -m benchmarks.finishing DATA LABELS

LABELS is what `uieplug label DATA/varied DATA/u45/raw` makes. benchmarks/specks.py is for
`--despeckle`.
"""

import argparse
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image
from skimage.color import rgb2lab

import uieplug
from benchmarks.scene import at_size, check_photos, near_to_far, water_is_spoilt
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.data.labels import read_label

NOISE, SIDE = 8, 1024
SMOOTH = 2  # levels: a clean photo's local deviation, where it counts as smooth


def read(path):
    return np.array(Image.open(path).convert("RGB"))


def photos(data, folder):
    return [read(path) for path in sorted((data / folder).glob("*.[jp]*g"))]


def frames(data):
    for name in ("reef-720p.mp4", "green-dive-720p.mp4"):
        with av.open(data / "video" / name) as clip:
            every_50th = (f for i, f in enumerate(clip.decode(video=0)) if i % 50 == 0)
            yield from (frame.to_ndarray(format="rgb24") for frame in every_50th)


def finished(pixels, **controls):
    return uieplug.enhance(pixels, "identity", **controls)


def gain(clean, before, after, where=...):
    """In dB."""
    old, new = (np.square(each.astype(float) - clean)[where].mean() for each in (before, after))
    return 10 * np.log10(old / new)


def deviation(pixels, side=9):
    luma = pixels @ LUMA
    return np.sqrt(cv2.blur(np.square(luma - cv2.blur(luma, (side, side))), (side, side)))


def slope_kept(before, after):
    """At the steepest hundredth of the steps in brightness."""
    old, new = (abs(np.diff(each @ LUMA, axis=1)) for each in (before, after))
    is_edge = old >= np.quantile(old, 0.99)
    return new[is_edge].mean() / old[is_edge].mean()


def luma_noise(data, _):
    rng = np.random.default_rng(0)
    cameras = [read(path)[1500:, 2000:][:SIDE, :SIDE] for path in data.glob("camera/2024_*")]
    sets = {"video frames": frames(data), "27-megapixel crops": cameras}
    sets |= {"varied": photos(data, "varied"), "Kodak": photos(data, "clean/kodak")}
    for name, pictures in sets.items():
        rows = []
        for clean in pictures:
            noise = rng.normal(0, NOISE, (*clean.shape[:2], 1))
            noisy = (clean + noise).round().clip(0, 255).astype(np.uint8)
            ours, is_smooth = finished(noisy, denoise_luma=1), deviation(clean) < SMOOTH
            planes = cv2.cvtColor(noisy, cv2.COLOR_RGB2YCrCb)
            planes[..., 0] = cv2.fastNlMeansDenoising(planes[..., 0].copy(), None, 7, 5, 11)
            theirs = cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB)
            smooth = gain(clean, noisy, ours, is_smooth) if is_smooth.mean() > 0.01 else np.nan
            kept = slope_kept(clean, finished(clean, denoise_luma=1))
            rows.append((gain(clean, noisy, ours), gain(clean, noisy, theirs), smooth, kept))
        whole, rival, smooth, kept = np.transpose(rows)
        yield (
            f"--denoise-luma 1 on {len(rows)} of {name}: {whole.mean():.1f} dB (OpenCV's non-local "
            f"means {rival.mean():.1f}), {np.nanmean(smooth):.1f} dB in smooth places; clean edges "
            f"keep {kept.mean():.1%} of their slope, at worst {kept.min():.1%}"
        )


def shadows(data, _):
    """On enhanced photos, as a user would lift them."""
    enhancer, rows = uieplug.load(), []
    for raw in photos(data, "varied"):
        correction = enhancer.estimate(raw)
        before, after = (
            rgb2lab(correction.graded(uieplug.Grade(shadows=x)).apply(raw)) for x in (0, 1)
        )
        lift = after[..., 0] - before[..., 0]
        dark, light = before[..., 0] < 15, before[..., 0] > 70
        hues = [each[..., 1] + 1j * each[..., 2] for each in (before, after)]
        turn = np.degrees(abs(np.angle(hues[1] * hues[0].conj())))[abs(hues[0]) > 10]
        means = (x.mean() if x.size > 100 else np.nan for x in (lift[dark], abs(lift[light]), turn))
        rows.append(tuple(means))
    dark, light, turn = np.transpose(rows)
    yield (
        f"--shadows 1 on varied: L* under 15 rises by {np.nanmean(dark):.1f} (by 10 or more in "
        f"{np.sum(dark >= 10)} of {np.isfinite(dark).sum()}, least {np.nanmin(dark):.1f}), "
        f"L* over 70 moves by {np.nanmean(light):.1f} (most {np.nanmax(light):.1f}), "
        f"hue by {np.nanmean(turn):.1f}°"
    )


def sharpening(data, labels):
    rows = []
    for clean in photos(data, "clean/kodak"):
        blurred = cv2.GaussianBlur(clean, (0, 0), 1)
        rows.append([gain(clean, blurred, finished(blurred, sharpen=x)) for x in (0.5, 1)])
    (half, whole), least = np.mean(rows, 0), np.min(rows, 0)[0]
    yield f"--sharpen 0.5 on blurred Kodak: {half:.2f} dB, least {least:.2f}; at 1, {whole:.2f} dB"
    rng, enhancer = np.random.default_rng(0), uieplug.load()
    for noise in (0, 3, 8):
        ratios = []
        for path in sorted((data / "varied").iterdir()):
            raw = read(path)
            is_water = at_size(read_label(labels, path), raw)[0] > 0.9
            if is_water.mean() > 0.05:
                grain = rng.normal(0, noise, (*raw.shape[:2], 1))
                before = (enhancer(raw) + grain).round().clip(0, 255).astype(np.uint8)
                old, new = (
                    deviation(x, 5)[is_water] for x in (before, finished(before, sharpen=0.5))
                )
                ratios.append(np.median(new) / np.median(old))
        yield (
            f"--sharpen 0.5 on {len(ratios)} of varied, with noise of {noise} added: open water's "
            f"noise is {np.mean(ratios):.3f} times what it was, and at most {max(ratios):.3f}"
        )


def dehazing(data, labels):
    enhancer, rows = uieplug.load(), []
    for path in check_photos(data):
        raw, maps = read(path), read_label(labels, path)
        correction, is_water = enhancer.estimate(raw), at_size(maps, raw)[0] > 0.9
        results = [correction.graded(uieplug.Grade(dehaze=x)).apply(raw) for x in (-1, 0, 1)]
        before, after = map(rgb2lab, results[1:])
        moved = np.linalg.norm(after - before, axis=2)[is_water]
        turned = (before[..., 1] < 0) & (after[..., 1] > 3)
        gaps = (near_to_far(each, maps) for each in (raw, *results))
        spoilt = (bool(water_is_spoilt(each, raw, maps)) for each in results[1:])
        rows.append((*gaps, *spoilt, moved.mean() if moved.size else np.nan, turned.mean()))
    *gaps, spoilt_before, spoilt, moved, turned = np.transpose(rows)
    deeper, plain, clearer = np.median(gaps[1:], 1) / np.median(gaps[0])
    yield (
        f"Near to far, against {len(rows)} raw photos': {deeper:.2f} at --dehaze -1, {plain:.2f} "
        f"at 0 and {clearer:.2f} at 1. At 1 open water moves by ΔE {np.nanmean(moved):.1f}, and is "
        f"spoilt in {spoilt.sum():.0f} photos ({spoilt_before.sum():.0f} at 0). At most "
        f"{turned.max():.3%} of a photo turns from green to red"
    )


MEASURES = {
    "shadows": shadows,
    "dehaze": dehazing,
    "denoise-luma": luma_noise,
    "sharpen": sharpening,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--only", choices=MEASURES)
    given = parser.parse_args()
    for name, measure in MEASURES.items():
        if given.only in (None, name):
            print(*measure(given.data, given.labels), sep="\n", flush=True)


if __name__ == "__main__":
    main()

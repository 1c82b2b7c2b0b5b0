"""What each stage of finishing gains, and what it costs: python -m benchmarks.finishing DATA

The stages' rules were chosen on other photos than these.
"""

import argparse
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image
from skimage.color import rgb2lab

import uieplug
from uieplug.correction.operators.grade_curves import LUMA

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


def luma_noise(data):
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


def shadows(data):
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


MEASURES = {"shadows": shadows, "denoise-luma": luma_noise}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=MEASURES)
    given = parser.parse_args()
    for name, measure in MEASURES.items():
        if given.only in (None, name):
            print(*measure(given.data), sep="\n", flush=True)


if __name__ == "__main__":
    main()

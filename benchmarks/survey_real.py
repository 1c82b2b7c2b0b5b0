"""`enhance --survey` on a real sequence: python -m benchmarks.survey_real PHOTOS

It finds its own matches, with SIFT, so that the survey does not mark its own work. The status is 1
if a figure is past its limit.
"""

import argparse
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from skimage.color import rgb2lab

from benchmarks.survey import run
from uieplug.media.folders import natural_order
from uieplug.media.photo.formats import read_photo
from uieplug.media.suffixes import PHOTO_SUFFIXES

WIDTH, PATCH = 700, 9
TAPE = 70  # the L* in the original, from which on something is taken for the white tape
MOST_TURN = 15  # degrees of hue


def photos_in(folder):
    found = (path for path in folder.iterdir() if path.suffix.lower() in PHOTO_SUFFIXES)
    return sorted(found, key=lambda path: natural_order(path.name))


def read(path):
    """Single pixels, since averages would hide what is burnt or black."""
    pixels = read_photo(path).pixels
    step = max(1, round(pixels.shape[1] / WIDTH))
    return np.float32(pixels[::step, ::step] / np.iinfo(pixels.dtype).max)


def matches_of(pictures):
    """For each two neighbours, the rows and columns of the same points in both."""
    finder, equalise = cv2.SIFT.create(3000), cv2.createCLAHE(4).apply
    features = [
        finder.detectAndCompute(equalise(np.uint8(255 * x[..., 1])), None) for x in pictures
    ]
    for (points, ours), (other_points, theirs) in pairwise(features):
        nearest = cv2.BFMatcher().knnMatch(ours, theirs, 2)
        good = [best for best, second in nearest if best.distance < 0.8 * second.distance]
        ends = np.array([(points[x.queryIdx].pt, other_points[x.trainIdx].pt) for x in good])
        agree = cv2.findHomography(*ends.swapaxes(0, 1), cv2.RANSAC, 8)[1] if good[15:] else None
        is_found = agree is not None and agree.sum() >= 15
        yield ends[agree.ravel() > 0].astype(int).transpose(1, 2, 0)[:, ::-1] if is_found else None


def figures(raws, results, matches):
    before, after = ([rgb2lab(each) for each in side] for side in (raws, results))
    smooth = [[cv2.blur(lab, (PATCH, PATCH)) for lab in side] for side in (before, after)]
    apart = [
        np.linalg.norm(one[tuple(found[0])] - other[tuple(found[1])], axis=1).mean()
        for (one, other), found in zip(pairwise(smooth[1]), matches, strict=True)
        if found is not None
    ]
    lightness, contrast = np.array(after)[..., 0], np.mean([lab[..., 0].std() for lab in after])
    is_tape = [cv2.dilate(np.uint8(lab[..., 0] > TAPE), np.ones((5, 5))) for lab in before]
    is_burnt = ((np.array(results) >= 250 / 255).sum(3) >= 2) & (np.array(is_tape) == 0)
    # Kelp is what is dark, and brown or olive, in the original.
    old, new = (np.array(side)[:, ::4, ::4] for side in smooth)
    was, now = (lab[..., 1] + 1j * lab[..., 2] for lab in (old, new))
    is_kelp = (old[..., 0] < 25) & (abs(was) > 4) & (abs(np.angle(was, deg=True) - 95) < 40)
    ratios = now[is_kelp] / was[is_kelp] if is_kelp.mean() > 0.01 else [np.nan]
    return {
        "mean L*": lightness.mean(),
        "% under L* 15": 100 * (lightness < 15).mean(),
        "% burnt": 100 * is_burnt.mean(),
        "kelp's turn of hue": np.median(abs(np.angle(ratios, deg=True))),
        "kelp's chroma": np.median(np.abs(ratios)),
        "ΔE of matches": np.mean(apart or np.nan),
        "contrast": contrast,
        "% of contrast": 100 * np.mean(apart or np.nan) / contrast,
    }


def registered(folder):
    """The photos and the points of COLMAP's largest model."""
    import pycolmap

    pycolmap.logging.minloglevel = 3
    pycolmap.set_random_seed(0)
    with tempfile.TemporaryDirectory() as name:
        database, names = Path(name, "features.db"), [path.name for path in photos_in(folder)]
        options = pycolmap.FeatureExtractionOptions()
        options.max_image_size, options.sift.max_num_features = 1000, 3000
        one_camera = pycolmap.CameraMode.SINGLE
        pycolmap.extract_features(database, folder, names, one_camera, extraction_options=options)
        pairing = {"overlap": 3, "quadratic_overlap": False}
        pycolmap.match_sequential(database, pairing_options=pairing)
        mapping = {"num_threads": 1, "random_seed": 0, "min_model_size": 3}
        models = pycolmap.incremental_mapping(database, folder, name, mapping).values()
        return max(((x.num_reg_images(), x.num_points3D()) for x in models), default=(0, 0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--against", type=Path, help="results to agree no worse than, else the raw")
    parser.add_argument("--colmap", action="store_true", help="also reconstruct, which is slow")
    parser.add_argument("--keep", type=Path, help="a folder for the results")
    given = parser.parse_args()
    raws = [read(path) for path in photos_in(given.photos)]
    matches = list(matches_of(raws))
    print(f"{sum(each is not None for each in matches)} of {len(matches)} neighbours match")
    with tempfile.TemporaryDirectory() as name:
        out = given.keep or Path(name)
        run("enhance", given.photos, "-o", out, "--survey")
        folders = {"raw": given.photos, "against": given.against, "--survey": out}
        rows = {
            label: figures(raws, [read(path) for path in photos_in(folder)], matches)
            for label, folder in folders.items()
            if folder
        }
        for label, row in rows.items():
            print(f"{label}: " + ", ".join(f"{key} {value:.2f}" for key, value in row.items()))
        ours, theirs = rows["--survey"], rows.get("against", rows["raw"])
        missed = {
            "lightness": not 42 <= ours["mean L*"] <= 60,
            "shadows": ours["% under L* 15"] >= 10,
            "highlights": ours["% burnt"] >= 1,
            "kelp": ours["kelp's turn of hue"] > MOST_TURN or ours["kelp's chroma"] < 1,
            "agreement": ours["% of contrast"] > theirs["% of contrast"],
        }
        if given.colmap:
            before, after = registered(given.photos), registered(out)
            print(f"COLMAP's photos and points: raw {before}, --survey {after}")
            missed["COLMAP"] = after[0] < before[0]
    print("Missed:", ", ".join(key for key in missed if missed[key]) or "nothing")
    sys.exit(any(missed.values()))


if __name__ == "__main__":
    main()

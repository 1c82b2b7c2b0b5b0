"""Do the networks know water, distance and overlays, and do their results show it?

python -m benchmarks.scene DATA LABELS METHOD[=FILE]...

LABELS is what `uieplug label DATA/varied DATA/u45/raw` makes. Results come from the command itself,
at full size. The first method is the one from which the others' PSNR is taken.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.checks import lab
from benchmarks.marks import MARKS
from benchmarks.quality import load
from benchmarks.tables import print_table
from uieplug.data.labels import read_label
from uieplug.data.pairs import read_rgb
from uieplug.metrics.fidelity import psnr
from uieplug.review.findings import judged, results_in
from uieplug.review.flags import MOST_LOST, MOST_SPOILT
from uieplug.review.harm import lost_shadows, spoilt_water

MARKED_SIZE = 960, 720


def at_size(maps, picture):
    """Water and distance, from (h, w, 2)."""
    return np.moveaxis(cv2.resize(maps, picture.shape[1::-1]), 2, 0)


def colours(picture):
    """a* + i b*, without the noise."""
    values = cv2.blur(lab(picture), (5, 5))
    return values[..., 1] + 1j * values[..., 2]


def water_is_spoilt(result, raw, maps):
    """None for a photo without blue or green open water."""
    before, after = (cv2.blur(lab(picture), (5, 5)).transpose(2, 0, 1) for picture in (raw, result))
    share = spoilt_water(before, after, at_size(maps, raw)[0])
    return None if share is None else share > MOST_SPOILT


def shadows_are_crushed(result, raw):
    return lost_shadows(lab(raw).T, lab(result).T) > MOST_LOST


def near_to_far(picture, maps):
    """The distance in a* and b* between the nearest and the farthest third of things."""
    water, distance = at_size(maps, picture)
    colour, distance = colours(picture)[water < 0.5], distance[water < 0.5]
    near, far = np.quantile(distance, [1 / 3, 2 / 3])
    return abs(colour[distance <= near].mean() - colour[distance >= far].mean())


def check_photos(data):
    return [*sorted((data / "varied").iterdir()), *sorted((data / "u45/raw").iterdir())]


def water_overlap(enhancer, data):
    """The IoU over all pixels of the SUIM masks that nothing was fitted to."""
    folders = (sorted((data / name).iterdir())[1::2] for name in ("unpaired/suim", "scene/water"))
    both = either = 0
    for photo, mask in zip(*folders, strict=True):
        wanted = cv2.imread(str(mask), cv2.IMREAD_GRAYSCALE) > 127
        found = cv2.resize(enhancer.estimate(read_rgb(photo)).scene.water, wanted.shape[::-1]) > 0.5
        both, either = both + (wanted & found).sum(), either + (wanted | found).sum()
    return both / either


def distance_correlation(enhancer, photos, labels):
    """With the teacher's, over things; the mean over the photos."""
    found = []
    for photo, maps in zip(photos, labels, strict=True):
        things = maps[..., 0] < 0.5
        distance = cv2.resize(enhancer.estimate(photo).scene.distance, things.shape[::-1])
        found.append(np.corrcoef(distance[things], maps[things, 1])[0, 1])
    return np.mean(found)


def through_command(word, pictures):
    """The results, and each one's flags."""
    name, _, weights = word.partition("=")
    with tempfile.TemporaryDirectory() as folder:
        dive, out = Path(folder, "dive"), Path(folder, "out")
        dive.mkdir()
        names = [f"{number:04}.bmp" for number in range(len(pictures))]
        for file, picture in zip(names, pictures, strict=True):
            cv2.imwrite(str(dive / file), picture[..., ::-1])
        command = [sys.executable, "-m", "uieplug", "enhance", dive, "-o", out, "--method", name]
        subprocess.run([*command, *["--weights", weights] * bool(weights)], check=True)
        flags = {each.result.entry.result: each.flags for each in judged(results_in(out))}
        return [read_rgb(out / file) for file in names], [flags[file] for file in names]


def moved_by_marks(word, photos):
    """For each kind of mark, each photo's mean ΔE from its unmarked result, in the middle."""
    plain = [cv2.resize(photo, MARKED_SIZE, interpolation=cv2.INTER_CUBIC) for photo in photos]
    wanted = [lab(result[100:620:2, 100:860:2]) for result in through_command(word, plain)[0]]
    for name, mark in MARKS.items():
        marked, places = zip(*map(mark, plain), strict=True)
        results = (x[at] for x, at in zip(through_command(word, marked)[0], places, strict=True))
        pairs = zip(results, wanted, strict=True)
        yield (
            name,
            [np.linalg.norm(lab(a[100:620:2, 100:860:2]) - b, axis=2).mean() for a, b in pairs],
        )


def figures(word, data, photos, labels, results, flags, first):
    spoilt = [water_is_spoilt(*each) for each in zip(results, photos, labels, strict=True)]
    crushed = [shadows_are_crushed(*each) for each in zip(results, photos, strict=True)]
    gaps = (np.median(list(map(near_to_far, each, labels))) for each in (results, photos))
    is_harmed = np.array([bool(a or b) for a, b in zip(spoilt, crushed, strict=True)])
    is_flagged = np.array([bool({"water", "shadows"} & {*each}) for each in flags])
    found = {
        "Water, IoU": water_overlap(load(word), data),
        "Distance, correlation": distance_correlation(load(word), photos, labels),
        "Photos with blue or green water": sum(each is not None for each in spoilt),
        "Water spoilt, photos": sum(map(bool, spoilt)),
        "Shadows crushed, photos": sum(crushed),
        "Of these, flagged by `review`": (is_harmed & is_flagged).sum(),
        "Others flagged for water or shadows": (~is_harmed & is_flagged).sum(),
        "Near to far, against the raw photos'": np.divide(*gaps),
        "PSNR from the first method": np.mean(list(map(psnr, results, first))),
    }
    for name, apart in moved_by_marks(word, photos[::2]):
        found[f"{name}, ΔE that nine in ten stay within"] = np.quantile(apart, 0.9)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("methods", nargs="+")
    given = parser.parse_args()
    paths = check_photos(given.data)
    photos, labels = [read_rgb(p) for p in paths], [read_label(given.labels, p) for p in paths]
    made = {word: through_command(word, photos) for word in given.methods}
    first, _ = made[given.methods[0]]
    print_table(
        {word: figures(word, given.data, photos, labels, *made[word], first) for word in made}
    )


if __name__ == "__main__":
    main()

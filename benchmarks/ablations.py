"""Scores what tools/ablations.sh has trained: python -m benchmarks.ablations DATA LABELS RUNS"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch

import uieplug
from benchmarks import scene
from uieplug.data.labels import read_label
from uieplug.data.pairs import read_rgb
from uieplug.metrics.fidelity import psnr
from uieplug.models.compact.cues import Cues
from uieplug.models.compact.targets import vivid

SIDE = 128


def target_of(photo, maps):
    raw, labels = (
        torch.tensor(x)[None] for x in (photo.transpose(2, 0, 1), scene.at_size(maps, photo))
    )
    return (255 * vivid(Cues(raw / 255, labels))[0].permute(1, 2, 0)).round().byte().numpy()


data, folder, runs = map(Path, sys.argv[1:])
paths = scene.check_photos(data)
photos = [cv2.resize(read_rgb(p), (SIDE, SIDE), interpolation=cv2.INTER_AREA) for p in paths]
labels = [read_label(folder, path) for path in paths]
targets = list(map(target_of, photos, labels))

print("| Network | PSNR from the target | Water, IoU | Distance, correlation |")
print("| --- | --- | --- | --- |")
for variant in sorted(path for path in runs.iterdir() if path.name.startswith(("mcfr", "utr"))):
    enhancers = [uieplug.load(weights=file) for file in variant.glob("*/weights.safetensors")]
    scores = [
        [
            np.mean(list(map(psnr, map(enhance, photos), targets))),
            scene.water_overlap(enhance, data),
            scene.distance_correlation(enhance, photos, labels),
        ]
        for enhance in enhancers
    ]
    figures = zip(np.mean(scores, 0), np.std(scores, 0, ddof=1), (2, 3, 3), strict=True)
    cells = (f"{mean:.{digits}f} ± {spread:.{digits}f}" for mean, spread, digits in figures)
    print("|", variant.name, "|", " | ".join(cells), "|")

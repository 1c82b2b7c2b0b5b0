"""Fits the teacher's probe, and checks it: python tools/fit_teacher.py DATA

It is fitted to the 1st, 3rd, 5th... of the labelled photos, and checked on the others.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file

from uieplug.data.pairs import read_rgb
from uieplug.media.pixels import resize
from uieplug.models.teacher import PATCHES, PROBE, SIDE, Teacher

RIDGE = 0.1


def labelled(photos, labels):
    for photo, label in zip(sorted(photos.iterdir()), sorted(labels.iterdir()), strict=True):
        yield read_rgb(photo), cv2.imread(str(label), cv2.IMREAD_ANYDEPTH).astype(np.float32)


def as_batch(photo):
    return torch.from_numpy(resize(photo, SIDE, SIDE)).permute(2, 0, 1)[None] / 255


def by_patch(label):
    return torch.from_numpy(cv2.resize(label, (PATCHES,) * 2, interpolation=cv2.INTER_AREA)).ravel()


def views(pairs, count):
    """Each photo whole and in random crops, with every other one mirrored."""
    rng = np.random.default_rng(0)
    for photo, label in pairs:
        for number in range(count):
            size = np.array(label.shape) * (rng.uniform(0.55, 1, 2) if number else 1)
            top, left = rng.uniform(0, label.shape - size).astype(int)
            crop = np.s_[top : top + int(size[0]), left : left + int(size[1])]
            seen, known = (x[crop][:, :: (-1) ** number].copy() for x in (photo, label))
            yield teacher.features(as_batch(seen))[0], known


def ridge(samples):
    features, targets = (torch.cat(each).double() for each in zip(*samples, strict=True))
    centred = features - features.mean(0)
    covariance = centred.T @ centred / len(centred) + RIDGE * torch.eye(centred.shape[1])
    weight = torch.linalg.solve(covariance, centred.T @ targets / len(centred))
    return weight, targets.mean() - features.mean(0) @ weight


def centred_distances(features, millimetres):
    """A photo cannot tell its scale, so only differences within one count."""
    share = by_patch(np.float32(millimetres > 0))
    logs = (by_patch(np.log(millimetres.clip(min=1))) / share)[share > 0.5]
    return features[share > 0.5] - features[share > 0.5].mean(0), logs - logs.mean()


def found(photo, label, channel):
    return cv2.resize(teacher(as_batch(photo))[0, channel].numpy(), label.shape[::-1])


data, teacher = Path(sys.argv[1]), Teacher(torch.device("cpu"))
waters = list(labelled(data / "unpaired/suim", data / "scene/water"))
distances = list(labelled(data / "unpaired/flsea", data / "scene/distance"))
fits = (
    ridge((features, by_patch(mask / 255)) for features, mask in views(waters[::2], 4)),
    ridge(centred_distances(*view) for view in views(distances[::2], 6)),
)
weights, biases = (torch.stack(each).float() for each in zip(*fits, strict=True))
save_file({"weight": weights, "bias": biases}, PROBE)

masks = [(found(photo, mask, 0) > 0.5, mask > 127) for photo, mask in waters[1::2]]
both, either = (sum(op(*pair).sum() for pair in masks) for op in (np.logical_and, np.logical_or))
correlations = [
    np.corrcoef(found(photo, depth, 1)[depth > 0], np.log(depth[depth > 0]))[0, 1]
    for photo, depth in distances[1::2]
]
print(f"Water: IoU {both / either:.3f}. Distance: correlation {np.mean(correlations):.3f}.")

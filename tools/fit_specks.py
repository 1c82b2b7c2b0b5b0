"""Trains the network that tells specks from things: python tools/fit_specks.py DATA

It takes about ten minutes on one core, and writes the weights that ship.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from draw_specks import Canvas, spread
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

import uieplug
from uieplug.data.pairs import read_rgb
from uieplug.finishing.peaks import FAR, NEAR, RING, peaks_in
from uieplug.finishing.samples import Samples
from uieplug.finishing.specks import HIDDEN, WEIGHTS, WIDEST

# Not the sets by torch or in lakes, which are full of real backscatter.
SETS = "animals basin corals divers kelp macro pacific pelagic reef seagrass sharks suim-train"
LEVELS, LARGEST, ROUNDS, EPOCHS, BATCH = 4, 18, 3, 16, 1024
OFTEN_KEPT = 0.15
TEXTURE = slice(-7 - len(RING), -7)  # among the features


def photos(data):
    """Each enhanced, with its open water."""
    enhancer = uieplug.load()
    for folder in [*(data / "unpaired" / name for name in SETS.split()), data / "clean/cid22"]:
        for path in sorted(folder.glob("*.[jp]*g")):
            correction = enhancer.estimate(raw := read_rgb(path))
            yield correction.apply(raw), correction.scene.water


def labelled(peaks, canvas):
    """For each peak: whether it is a speck, how much that matters, and its middle and reach."""
    place, radius, reach = np.transpose(canvas.specks) / 2**peaks.level
    apart = abs(peaks.places[:, None] - place)
    own = (apart / (reach.real + 1)).argmin(1)
    place, radius, reach = place[own], radius.real[own], reach.real[own]
    apart = abs(peaks.places - place)
    # Two levels up, a small fish is as round as a speck. So each level leaves what is small alone.
    least = 1.15 if peaks.level else 0
    is_speck = (apart < 0.5 + radius / 2) & (radius > least) & (reach < WIDEST + 0.3)
    is_unsure = (apart < reach + 1) & (radius > 0.8 * least) & ~is_speck
    at = peaks.places * 2**peaks.level
    rows, columns = (x.round().astype(int) for x in (at.imag, at.real))
    cells = np.ravel_multi_index((rows, columns), canvas.care.shape, "clip")
    care = canvas.care.take(cells) * (is_clear := apart > reach + 1)
    # What lies all alone on a smooth ground may be real backscatter.
    is_unsure |= (care == 0) & is_clear & is_alone(peaks.features) & (peaks.level < 2)
    matters = ~is_unsure * (0.01 + peaks.heights) * 2**peaks.level * np.where(care, care, 1)
    way = (place - peaks.places) * is_speck
    return np.stack([is_speck, matters, way.real, way.imag, reach], 1, dtype=np.float32)


def is_alone(features):
    side = 2 * NEAR + 1
    away = np.hypot(*np.mgrid[-NEAR : NEAR + 1, -NEAR : NEAR + 1]).ravel()
    is_small = abs(features[:, : side**2][:, away > 3.8]).max(1) < 0.3
    is_white = abs(features[:, TEXTURE.start - 2 * len(RING) - 2 : TEXTURE.start]).max(1) < 0.4
    return is_small & is_white & (np.median(features[:, TEXTURE], 1) < 0.2)


def lessons(photos, rng):
    for photo, water in photos:
        if rng.random() < 0.25:  # a camera's own file is softer than a small copy
            zoom = rng.uniform(1.2, 2)
            photo = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        canvas = Canvas(rng, photo, water)
        if rng.random() < 0.6:
            canvas.look_alikes()
        canvas.backscatter(int(3 + photo[..., 0].size * spread(rng, 1.5e-4, 2.5e-3)), LARGEST)
        for peaks in peaks_in(Samples([canvas.photographed()]).opponents(), water, LEVELS):
            labels = labelled(peaks, canvas)
            # Most peaks are faint, so only some of those are kept, and count for the others.
            chance = (labels[:, 1] * (1 + 4 * labels[:, 0]) / OFTEN_KEPT).clip(max=1)
            kept = rng.random(len(chance)) < chance
            labels[kept, 1] /= chance[kept]
            yield peaks.features[kept].astype(np.float16), labels[kept]


def symmetries(inputs):
    """The features' order for each turn and mirror image, and what that does to x and y."""
    grids = (np.mgrid[-reach : reach + 1, -reach : reach + 1] for reach in (NEAR, FAR))
    groups = [*((x + 1j * y).ravel() for y, x in grids), *[np.append(RING, 0)] * 2, RING]
    for turn in 1j ** np.arange(4):
        for mirror in (np.positive, np.conj):
            order = []
            for places in groups:
                order += [*len(order) + abs(places[:, None] - turn * mirror(places)).argmin(1)]
            axes = turn * mirror(np.array([1, 1j]))
            moves = torch.tensor(np.stack([axes.real, axes.imag], 1), dtype=torch.float32)
            yield torch.tensor([*order, *range(len(order), inputs)]), moves


def trained(features, labels, hidden=HIDDEN, epochs=EPOCHS):
    torch.manual_seed(0)
    inputs, (first, second) = features.shape[1], hidden
    layers = nn.Linear(inputs, first), nn.Linear(first, second), nn.Linear(second, 4)
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    steps = epochs * -(-len(features) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps)
    turns, usual = list(symmetries(inputs)), labels[:, 1].mean()
    for _ in range(epochs):
        for index, batch in enumerate(torch.randperm(len(features)).split(BATCH)):
            (order, moves), (is_speck, matters, *_) = turns[index % 8], (own := labels[batch]).T
            turned = layers[0].weight[:, order.argsort()]  # quicker than turning the batch
            found = network[1:](functional.linear(features[batch].float(), turned, layers[0].bias))
            wanted = torch.cat([own[:, 2:4] @ moves, own[:, 4:]], 1)
            missed = functional.smooth_l1_loss(found[:, 1:], wanted, reduction="none", beta=0.3)
            doubt = functional.binary_cross_entropy_with_logits(
                found[:, 0], is_speck, reduction="none"
            )
            optimiser.zero_grad()
            (matters / usual * (doubt + 0.15 * is_speck * missed.sum(1))).mean().backward()
            optimiser.step()
            schedule.step()
    return layers


def save(layers, path):
    """Each layer as one matrix of inputs by outputs, with its bias as the last row."""
    matrices = (torch.cat([each.weight.T, each.bias[None]]).detach().half() for each in layers)
    save_file({str(number): matrix for number, matrix in enumerate(matrices)}, path)


def main():
    made = lessons(ROUNDS * list(photos(Path(sys.argv[1]))), np.random.default_rng(0))
    features, labels = (torch.from_numpy(np.concatenate(x)) for x in zip(*made, strict=True))
    print(f"{len(labels)} peaks, of which {int(labels[:, 0].sum())} are specks")
    save(trained(features, labels), WEIGHTS)


if __name__ == "__main__":
    main()

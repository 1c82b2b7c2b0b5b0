"""Finding specks. A tiny network says which peaks are specks, and how far each reaches."""

from functools import cache
from pathlib import Path

import numpy as np

from uieplug.correction.operators.arrays import Floats, dense_floats
from uieplug.finishing.peaks import RING, Peaks, Places, peaks_in
from uieplug.finishing.samples import Samples
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels

WEIGHTS, HIDDEN = Path(__file__).with_name("specks.safetensors"), (64, 32)
NARROWEST, WIDEST, FEATHER = 1.0, 4.6, 0.8
"""A speck's reach, and the rim beyond that in which its patch fades out; in pixels of its level."""
LARGEST = 1 / 30  # a speck's reach, against the picture's shorter side
LEAST_LEVELS, MOST_LEVELS = 2, 6
IN_WATER = 2.2  # added to the log-odds: there, a speck that stays is worse than a patch too many
FAINT, OPAQUE = 0.04, 16.0
"""A speck is large only when it is out of focus, and then it is faint. So from FIRST_LARGE on, a
peak of this height has lost that benefit, since it may be a hand or a cloud of bubbles. Over
things, where it may be a marking or a buckle, each level takes so many times its height off."""
DOUBT = 3.0
"""Over so much of the log-odds a speck fades out. With a threshold it would flicker in a clip."""
KNOTS, FIRST_LARGE, SLACK = 5, 2, 1.3
COLUMNS = 15 + KNOTS
"""Of a speck: x, y, radius, feather and how far it is covered; for each of brightness, blue and
red the ground's value, and its slopes across and down; and then the least brightness that it
adds, and the most at KNOTS distances from its middle to its rim."""


def specks_in(samples: Samples, water: Floats, bias: float) -> Floats:
    """(N, COLUMNS), the finest level first. `bias` is added to the network's log-odds."""
    levels = int(np.log2(LARGEST * min(samples.size) / WIDEST).round().clip(0, 9)) + 1
    levels = min(max(levels, LEAST_LEVELS), MOST_LEVELS)
    if not takes_kernels():
        each_level = peaks_in(samples.opponents(), water, levels)
        return np.concatenate([_judged(peaks, bias) for peaks in each_level])
    water = dense_floats("the water", water, None, None)
    known = water, (1, 1, *water.shape), np.concatenate(_layers(), axis=None), levels, bias
    most, count = 0, np.array(1 + samples.size[0] * samples.size[1] // 200, np.int64)
    while count > most:  # only a blizzard needs a second try
        most = int(count)
        specks, order = np.empty((most, COLUMNS), np.float32), np.empty(most, np.int64)
        native.call("find_specks", *samples.arguments, *known, most, specks, order, count)
    return specks[order[:count].argsort()]


@cache
def _layers() -> list[Floats]:
    from safetensors.numpy import load_file

    return [matrix.astype(np.float32) for _, matrix in sorted(load_file(WEIGHTS).items())]


def _judged(peaks: Peaks, bias: float) -> Floats:
    values = peaks.features
    for number, matrix in enumerate(_layers()):
        values = (values.clip(min=0) if number else values) @ matrix[:-1] + matrix[-1]
    cover = (0.5 + (values[:, 0] + bias + _prior(peaks)) / DOUBT).clip(0, 1)
    cover *= (4 * (peaks.prominence - 1)).clip(0, 1)
    _, across, down, reach = values[cover > 0].T
    places = peaks.places[cover > 0] + across.clip(-2, 2) + 1j * down.clip(-2, 2)
    radii = reach.clip(NARROWEST, WIDEST) + FEATHER
    ring = peaks.ring(places, radii)
    # Where the ring is bright it may cross another speck, and has little say.
    above = (ring[0] - ring[0].mean(1, keepdims=True)).clip(min=0)
    say = 1 / (1 + np.square(above / (0.4 * peaks.heights[cover > 0, None])))
    ground = (say * ring).sum(2) / say.sum(1)
    across, down = (
        (say * (ring - ground[..., None])) @ way / (say @ way**2) for way in (RING.real, RING.imag)
    )
    scale = 2**peaks.level
    sizes = scale * np.stack([places.real, places.imag, radii, np.full_like(radii, FEATHER)])
    planes = np.stack([ground, across / sizes[2], down / sizes[2]], 1).reshape(9, -1)
    tilt = across[0, :, None] * RING.real + down[0, :, None] * RING.imag
    bounds = _bounds(peaks, places, radii, ground[0, :, None], tilt)
    return np.vstack([sizes, cover[cover > 0], planes, bounds], dtype=np.float32).T


def _prior(peaks: Peaks) -> Floats:
    if peaks.level < FIRST_LARGE:
        return IN_WATER * peaks.water
    in_water = IN_WATER * (1 - peaks.heights / FAINT).clip(min=0)
    over_things = -OPAQUE * peaks.heights * (1 + peaks.level - FIRST_LARGE)
    return np.add(over_things, peaks.water**2 * (in_water - over_things))


def _bounds(peaks: Peaks, places: Places, radii: Floats, ground: Floats, tilt: Floats) -> Floats:
    """(1 + KNOTS, N). A flat patch would show, if it were large. So there only what the speck can
    have added is taken off, and the texture beside it and the dark half of that behind it stay.

    The level is blurred, so each knot's bound comes from the ring one knot further in.
    """
    if peaks.level < FIRST_LARGE:
        return np.repeat([[-1.0]] + [[1.0]] * KNOTS, len(radii), 1)
    inner = np.arange(-1, KNOTS - 1, dtype=np.float32).clip(min=0) / (KNOTS - 1)
    added = np.stack([peaks.ring(places, x * radii)[0] - x * tilt for x in inner]) - ground
    return np.vstack([0 * radii, SLACK * added.max(2).clip(min=0)])

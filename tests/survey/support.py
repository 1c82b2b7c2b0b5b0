"""Flying a camera over a drawn seabed, and measuring what a survey makes of it."""

from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from tests.jobs.support import enhance
from tests.support import delta_e, pixels_of, save
from uieplug.correction import srgb
from uieplug.correction.flat_field import fall_off_of
from uieplug.metrics.colour import cielab
from uieplug.review.findings import judged, results_in
from uieplug.survey.record import SurveyRecord

HEIGHT, WIDTH, STEP = 96, 128, 24
RECORD = Path("out/.uieplug/survey.safetensors")


@cache
def ground(length, seed=0):
    """Pebbles of several sizes under green water, as light."""
    rng, size = np.random.default_rng(seed), (length, HEIGHT)

    def layer(grain):
        cells = rng.normal(128, 40, (HEIGHT // grain, length // grain, 1))
        cells = (cells + rng.normal(0, 8, (*cells.shape[:2], 3))).clip(0, 255).astype(np.uint8)
        return np.array(Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)) / 255

    pebbles = 0.5 + 0.6 * (layer(3) + layer(7) + layer(24) - 1.5)
    return srgb.to_linear(pebbles.clip(0.08, 0.9) * [0.7, 0.95, 0.85])


def lamp(centre=0.2):
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    return (1.3 / (1 + 0.6 * ((x - centre) ** 2 + y**2)) ** 2)[..., None]


def tags(seconds, model="A", iso=None):
    exif = Image.Exif()
    exif[0x110] = model
    exif[0x8769] = {0x9003: f"{datetime(2024, 1, 1) + timedelta(seconds=seconds):%Y:%m:%d %T}"}
    exif[0x8769] |= {0x8827: iso} if iso else {}
    return exif


def fly(folder="in", which=range(12), light=None, step=STEP, water=lambda _: 1, exif=None):
    floor = ground(WIDTH + 100 * step)
    for index in which:
        lit = floor[:, index * step :][:, :WIDTH] * (lamp() if light is None else light)
        pixels = 255 * srgb.from_linear((lit * water(index)).clip(0, 1))
        settings = {"exif": exif(index)} if exif else {}
        save(Path(folder, f"{index}.png"), pixels.round().astype(np.uint8), **settings)


def survey(*words, out="out", status=0):
    return enhance("in", "-o", out, "--survey", *words, status=status)


def seam(folder, first, steps=2):
    one, other = (pixels_of(f"{folder}/{first + more}.png") for more in (0, steps))
    return delta_e(one[:, steps * STEP :], other[:, : -steps * STEP])


def results(folder="out"):
    return {path.name: pixels_of(path).tobytes() for path in Path(folder).glob("*.png")}


def lab(path, part=np.s_[:]):
    return cielab(pixels_of(path)[part].reshape(-1, 3) / 255).mean(1)


def flags():
    """Apart from `blurred`, which the made-up ground is."""
    found = {
        x.result.entry.result: {*x.flags} - {"blurred"} for x in judged(results_in(Path("out")))
    }
    return {name: each for name, each in found.items() if each}


def fall_offs():
    return [fall_off_of(batch.flat_field) for batch in SurveyRecord.read(RECORD).batches]

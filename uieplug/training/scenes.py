"""Simulated training samples. Beyond plain water, they show what an enhancer must leave alone."""

import cv2
import numpy as np
from numpy.random import Generator

from uieplug.media.photo import Pixels, convert
from uieplug.media.srgb import from_linear
from uieplug.training.jerlov import WATER_TYPES
from uieplug.training.water import Water, exposure, linear, record, smooth_field, submerge


def simulated(clean: Pixels, rng: Generator) -> tuple[Pixels, Pixels]:
    """A raw picture and its reference."""
    kind, scene = rng.choice(list(WATER_TYPES)), rng.random()
    if scene < 0.25:
        return _before_open_water(clean, rng.choice(list(WATER_TYPES)[:8]), rng)
    if scene < 0.35:
        return _by_torch(clean, kind, rng)
    return submerge(clean, kind, rng), clean


def needing_nothing(clean: Pixels, rng: Generator) -> Pixels:
    """Empty water, or the photo with the shifts of exposure and warmth that cameras make."""
    if rng.random() < 0.4:
        return empty_water(clean.shape, rng)
    warmth = np.exp(rng.normal(0.03, 0.08) * np.array([1, 0, -1], np.float32))
    return convert(from_linear(linear(clean) * warmth * rng.uniform(0.75, 1.1)), np.uint8)


def empty_water(shape: tuple[int, ...], rng: Generator) -> Pixels:
    hsv = [[[rng.uniform(90, 235), rng.uniform(-0.25, 1.1), rng.uniform(0.15, 0.95) ** 2]]]
    hsv[0][0][1] = min(max(hsv[0][0][1], 0), 1)
    colour = cv2.cvtColor(np.array(hsv, np.float32), cv2.COLOR_HSV2RGB)
    slope = (smooth_field(shape, rng)[..., None] - 0.5) * rng.uniform(0, 0.2)
    shaded = colour + slope * (colour / colour.max() if rng.random() < 0.5 else 1)
    grain = rng.standard_normal((*shape[:2], rng.choice([1, 3])), np.float32)
    return convert(shaded + grain * rng.uniform(0, 5 / 255), np.uint8)


def _before_open_water(clean: Pixels, kind: str, rng: Generator) -> tuple[Pixels, Pixels]:
    """The photo is a reef with water behind it, which keeps its colour in the reference."""
    water, nearness, light = Water.random(kind, rng), smooth_field(clean.shape, rng), linear(clean)
    ragged = nearness + 0.3 * cv2.GaussianBlur(clean[..., 1] / np.float32(255), (0, 0), 2)
    edge = np.quantile(ragged[::4, ::4], rng.uniform(0.2, 0.85))
    reef = np.clip((ragged - edge) * rng.uniform(8, 60), 0, 1)[..., None].astype(np.float32)
    behind = water.colour * (1 + (smooth_field(clean.shape, rng)[..., None] - 0.5) * rng.random())

    seen = behind + reef * (water.veil(light, nearness) - behind)
    gains = exposure(seen, light, rng)
    kept = 0.7 * behind * gains
    return record(seen * gains, rng), convert(from_linear(kept + reef * (light - kept)), np.uint8)


def _by_torch(clean: Pixels, kind: str, rng: Generator) -> tuple[Pixels, Pixels]:
    """A pool of light, whose black surroundings stay black."""
    y, x = np.ogrid[0 : 1 : clean.shape[0] * 1j, 0 : 1 : clean.shape[1] * 1j]
    off_centre = np.hypot(x - rng.uniform(0.2, 0.8), y - rng.uniform(0.2, 0.8))
    beam = np.exp(-((off_centre / rng.uniform(0.2, 0.5)) ** 2))[..., None].astype(np.float32)
    water, light = Water.random(kind, rng), linear(clean)
    seen = water.veil(light, smooth_field(clean.shape, rng))
    lit = seen * exposure(seen, light, rng) * beam * rng.uniform(0.8, 2)
    return record(lit, rng), convert(from_linear(light * beam**0.8), np.uint8)

"""The targets that give the shipped networks their looks, made from a picture and its labels.

Published references are pale, with pink sand and purple water. These are the colour balance, with
its faults mended, in a dose that follows how much the picture needs.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.models.compact import colour_fixes
from uieplug.models.compact.cues import Cues, lightness, mean, quantiles, ramp
from uieplug.ops.balance import TAIL

MAX_GAIN, SHOULDER, MID_GREY, DIM_SEABED = 3.2, 0.12, 0.465, 0.38
FIXES = (
    colour_fixes.natural_hues,
    colour_fixes.no_washes,
    colour_fixes.cast_by_distance,
    colour_fixes.pale_things,
    colour_fixes.true_greys,
    colour_fixes.open_shadows,
    colour_fixes.kept_water,
)


def vivid(cues: Cues) -> Tensor:
    raw, things = cues.raw, cues.things + 0.02
    picture = _lend_green(raw, things)
    picture = _seabed_lit(_centred(_stretch(picture), things), cues)
    # In step with the contrast that was lost, so that a second pass adds no more.
    lost = ramp(_contrast(picture) / _contrast(raw), 1, 1.4)
    picture = picture + lost * _lift(picture)
    for mend in FIXES:
        picture = mend(picture.clamp(0, 1), cues)
    return raw.lerp(picture.clamp(0, 1), 0.97 * need(cues))


def gentle(cues: Cues) -> Tensor:
    """With the vivid look's contrast, but more of the colour that the camera saw."""
    target = vivid(cues)
    cast = (cues.raw - target).mean((2, 3), keepdim=True)
    return (target + 0.5 * target * (1 - target) * (cast - lightness(cast))).clamp(0, 1)


LOOKS = {"vivid": vivid, "gentle": gentle}


def need(cues: Cues) -> Tensor:
    """From 0 to 1: the worst of a cast, a veil and dimness. Empty water needs nothing."""
    red, green, blue = cues.raw.split(1, dim=1)
    # An orange subject only partly makes up for the cast around it.
    lack = F.leaky_relu(torch.maximum(green, blue) - red, 0.5).mean((2, 3), keepdim=True)
    cast = lack / (lightness(cues.raw).mean((2, 3), keepdim=True) + 0.05)
    darkest, bright, brightest = quantiles(lightness(cues.raw), 0.005, 0.9, 0.995)
    dimness = torch.maximum(ramp(1 - brightest, 0.1, 0.3), ramp(1 - bright, 0.55, 0.7))
    faults = ramp(cast, 0, 0.2), ramp(darkest, 0.08, 0.25), dimness
    return torch.stack([*faults, cues.pinkish]).amax(0) * cues.content


def _lend_green(raw: Tensor, things: Tensor) -> Tensor:
    """As the balance does, but to blue only where the water is yellowish or pea-green."""
    red, green, blue = mean(raw, things).split(1, dim=1)
    murky = torch.maximum(ramp(red - blue, 0, 0.15), ramp(1 - blue / (green + 0.02), 0.3, 0.75))
    lack = torch.cat([1.1 * (green - red), 0 * green, (0.2 + 0.6 * murky) * (green - blue)], dim=1)
    return raw + lack.relu() * (1 - raw) * raw[:, 1:2]


def _stretch(picture: Tensor) -> Tensor:
    """Each channel to its own range or, where that would bleach the highlights, to a common top."""
    low, high = quantiles(picture, TAIL, 1 - TAIL)
    low = low.lerp(lightness(low), 0.07)
    # In a dark picture, a brightest thing that is red or orange is an animal, and not white.
    warm = ramp(high[:, :1] / (high[:, 1:].amax(1, keepdim=True) + 0.02), 1, 1.15)
    dark = 1 - ramp(lightness(high), 0.5, 0.75)
    high = high.lerp(1.05 * high.amax(1, keepdim=True), 0.7 * warm * dark)
    gain, middle = 1 / (high - low).clamp(min=1 / MAX_GAIN), (low + high) / 2
    centre = middle + (high - low) * gain * (0.5 - middle)
    spread = centre + (picture - middle) * gain
    over = (spread - (1 - SHOULDER)).relu()
    return (spread - over + SHOULDER * (over / SHOULDER).tanh()).relu()


def _centred(picture: Tensor, things: Tensor) -> Tensor:
    """Bends each channel, so that its mean moves towards grey, and the level towards mid-grey."""
    means = mean(picture, things).clamp(0.02, 0.98)
    level = lightness(means)
    return picture * _bend(
        picture, means, means + 0.25 * (level - means) + 0.15 * (MID_GREY - level)
    )


def _seabed_lit(picture: Tensor, cues: Cues) -> Tensor:
    """Lifts a seabed that a white tape or slate has kept dark through the stretch.

    The channels share one gain, or the few bright animals on it would be bleached.
    """
    lit = cues.things * ramp(lightness(cues.raw), 0.015, 0.045)  # not the night beyond a lamp
    is_seabed = ramp(lit.mean((2, 3), keepdim=True), 0.65, 0.9)
    top = picture.amax(1, keepdim=True)
    level = mean(top, lit * (1 - ramp(top, 0.75, 0.9))).clamp(0.04, 0.98)
    return picture * _bend(top, level, level + 0.8 * (DIM_SEABED - level).relu() * is_seabed)


def _bend(values: Tensor, level: Tensor, wanted: Tensor) -> Tensor:
    """The gains of a curve that takes `level` to `wanted`, and leaves black and white alone."""
    odds = wanted / (1 - wanted) * (1 - level) / level
    return odds / (1 + (odds - 1) * values)


def _lift(picture: Tensor) -> Tensor:
    """A little more contrast, above all local contrast, and more colour."""
    level = lightness(picture)
    broad = F.avg_pool2d(F.adaptive_avg_pool2d(level, 16), 5, 1, 2, count_include_pad=False)
    broad = F.interpolate(broad, level.shape[2:], mode="bilinear")
    uneven = broad - broad.mean((2, 3), keepdim=True)
    lift = 0.24 * (level - broad) + 0.03 * uneven + 0.26 * (picture - level)
    return lift * ramp(1 - picture, 0, SHOULDER)


def _contrast(picture: Tensor) -> Tensor:
    return lightness(picture).std((2, 3), keepdim=True) + 0.01

"""A dive's look: the method's white balance and veil, at an exposure that suits the seabed.

A method makes each photo grey on average and stretches it to its brightest pixels. So it would
drain a kelp forest, and leave the ground beside a white tape dark. Only two things are taken from
it: the colour that it gives to dark and to bright ground, and how much haze it takes away.
"""

from typing import NamedTuple

import numpy as np

from uieplug.correction import moments
from uieplug.correction.flat_field import TOE
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.correction.survey import TonedCorrection
from uieplug.metrics.colour import cielab

# The mean L* is brought just into this range. Its lower end falls as the brightness varies more
# about its mean, so that sand among dark kelp is not washed out.
LEAST_LIGHTNESS, MOST_LIGHTNESS = ((0.3, 0.6), (52, 45)), 58
STRONGEST_FIRST = [(1, 0.8), (1, 0.6), (1, 0.4), (1, 0.2), *((x / 4, 0) for x in (4, 3, 2, 1, 0))]
LEAST_SHADOW = 19  # the L* of the darkest twentieth
HIGHLIGHT = 0.7  # gain takes all but the brightest 3% no further; the rest is the curve's to do
MOST_LIFT, MOST_SLOPE = 2.0, 5.0
SPARE = 0.12  # in the logarithm: how far blue may be moved where no red is missing
MOST_VEIL = 0.45  # of the mean brightness
STRONG_CAST, MOST_DAMPED = 0.3, 0.6
WATER_SAY = 0.1
DRAWN = 4096


class Look(NamedTuple):
    matrix: Floats
    """3×4, or one for each photo."""
    curve: tuple[float, float] = 0, 0
    ground: tuple[float, float, float] | None = None


def like_water(balance: Floats) -> Floats:
    """(..., 2) logarithms of red's and blue's gain over green's, as far as they can undo water.

    Water takes red first. So red is never lowered, and blue is moved no further than red is raised.
    What is left, such as olive, brown and pink, is the seabed's own colour.
    """
    red = balance[..., 0].clip(min=0)
    return np.stack([red, balance[..., 1].clip(-red - SPARE, red + SPARE)], axis=-1)


def fit_look(samples: Floats, darkest: float) -> Look:
    """From evened photos' samples, as `dive` takes them, and the least of their `darkest_of`."""
    rows = np.concatenate(samples, axis=1).astype(float)
    if abs(rows[3:6]).max() < 1e-3:  # the method is to change nothing
        return Look(np.zeros((3, 4), np.float32))
    # Drawn by their say and sorted by brightness, so that all the rest needs no weights.
    rows = rows[:, (LUMA @ rows[:3]).argsort()]
    say = np.cumsum(1 + (WATER_SAY - 1) * rows[6])
    rows = rows[:, np.searchsorted(say, (np.arange(DRAWN) + 0.5) / DRAWN * say[-1])]
    colours, results = rows[:3], rows[:3] + rows[3:6]

    levels, their_levels = LUMA @ colours, LUMA @ results
    least = np.interp(levels.std() / (levels.mean() + 1e-6), *LEAST_LIGHTNESS)
    goal = float(np.clip(cielab(colours.T)[0].mean(), least, MOST_LIGHTNESS))
    veil, their_spread = _veil(levels, their_levels, darkest), cielab(results.T)[0].std()
    # As much of the method's contrast as leaves the shadows readable.
    for share, contrast in STRONGEST_FIRST:
        cleared = _cleared(colours, results, share * veil)
        look = _exposed(cleared, contrast, colours, goal, is_barred=rows[7].any())
        lightness = _lightness(look, colours)
        is_harsh = contrast and lightness.std() > 1.05 * their_spread
        if np.quantile(lightness, 0.05) >= LEAST_SHADOW and not is_harsh:
            break
    red, green, blue = colours.mean(1).clip(0.01, 1).round(3).tolist()
    return look._replace(ground=(red, green, blue))


def darkest_of(colours: Floats) -> float:
    """No veil is brighter than the green or the blue of the darkest thing, among (3, N) colours."""
    return float(np.quantile(colours[1:].min(0), 0.0005))


def _cleared(colours: Floats, results: Floats, veil: float) -> Floats:
    """A 3×4 matrix that takes the veil off, and gives dark and bright ground the method's colour.

    Whatever differs from the ground goes on differing in the same way, so a red starfish stays red.
    """
    ends = np.s_[:, : DRAWN // 5], np.s_[:, DRAWN // 2 : -DRAWN // 30]
    have, want = (np.array([each[end].mean(1) for end in ends]) for each in (colours, results))
    levels = have @ LUMA
    wanted = np.log((want + TOE) / (have + TOE))
    wanted -= wanted[:, 1:2]
    # So that brown ground does not turn pink, red is raised only as far as it is missing, and
    # where there is more than enough it falls in step as blue rises.
    red_lack, _, blue_lack = np.log((have[:, 1:2] + TOE) / (have + TOE)).T
    wanted[:, 0] = np.minimum(wanted[:, 0], red_lack)
    wanted[:, ::2] = like_water(wanted[:, ::2])
    wanted[:, 0] += red_lack.clip(max=0) * (wanted[:, 2] / blue_lack.clip(min=SPARE)).clip(0, 1)
    balanced = (have + TOE) * np.exp(wanted)
    balanced *= ((levels + TOE) / (balanced @ LUMA))[:, None]

    def by_brightness(tints: Floats) -> Floats:
        """The matrix that gives each end its tint. On bare mud they are too near for a slope."""
        rise = levels[1] - levels[0]
        slope = (tints[1] - tints[0]) * rise / (rise**2 + TOE**2)
        return np.column_stack([np.outer(slope, LUMA), tints[1] - slope * levels[1]])

    grey = np.tile(np.append(LUMA, 0), (3, 1))
    own = np.eye(3, 4) - grey - by_brightness(have - levels[:, None])
    tint = by_brightness(balanced - TOE - levels[:, None])
    # Under a strong cast, ground that has less of it is mostly nearer, and must not turn pink.
    cast = have[1] + TOE - balanced[1]
    share = np.clip(2 * (np.linalg.norm(cast) / (levels[1] + TOE) - STRONG_CAST), 0, MOST_DAMPED)
    own -= share * np.outer(cast, cast) / (cast @ cast + 1e-9) @ own
    # The gain that makes up for the veil would amplify a remaining cast, and colour noise.
    left = 1 - veil / (LUMA @ colours.mean(1) + 1e-6)
    return np.asarray(grey - [0, 0, 0, veil] + left * tint + np.sqrt(left) * own)


def _veil(levels: Floats, results: Floats, darkest: float) -> float:
    """The brightness that the method takes to black, as far as that can be haze.

    On bare mud the method takes the mud itself for haze, and a rare dark animal would go black.
    """
    theirs = levels.mean() - results.mean() * levels.std() / (results.std() + 1e-6)
    return float(np.clip(theirs, 0, min(0.8 * darkest, MOST_VEIL * levels.mean())))


def _exposed(
    matrix: Floats, contrast: float, colours: Floats, goal: float, is_barred: bool
) -> Look:
    """With the gain, and then the curve, that bring the mean L* to `goal`."""
    values = matrix[:, :3] @ colours + matrix[:, 3:]
    free = HIGHLIGHT / max(np.quantile(values.max(0), 0.97), 1e-3)

    def brightened(stops: float) -> Look:
        gain = min(2 ** (stops / 2.2), free, MOST_SLOPE)
        lift = min(stops - 2.2 * np.log2(gain), MOST_LIFT)
        gain = min(2 ** ((stops - lift) / 2.2), MOST_SLOPE)
        changes = gain * matrix - np.eye(3, 4)
        if is_barred:
            changes = moments.keeping_black(changes, colours.mean(1, keepdims=True))
        return Look(changes.astype(np.float32), (round(max(0.0, float(lift)), 2), contrast))

    low, high = -2.0, 8.0
    for _ in range(9):
        middle = (low + high) / 2
        is_dark = _lightness(brightened(middle), colours).mean() < goal
        low, high = (middle, high) if is_dark else (low, middle)
    return brightened(high)


def _lightness(look: Look, colours: Floats) -> Floats:
    pixels = np.ascontiguousarray(colours.T[None], np.float32)
    return cielab(TonedCorrection(look.matrix, curve=look.curve).apply(pixels)[0])[0]

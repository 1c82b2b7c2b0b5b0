"""A correction that takes a chart's patches, or a photo's colours, to what they should be.

Colours are (N, 3) in sRGB.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uieplug.calibration.chart import PUBLISHED, Chart
from uieplug.correction import dive, srgb
from uieplug.correction.moments import MAX_GAIN
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.correction.uniform import CHART, UniformCorrection, lattice
from uieplug.metrics.colour import differences

# Near the eye's own measure: an error in a colour difference shows more than one in brightness.
SEEN_AS = np.array([[0.25, 0.65, 0.1], [1, -1.3, 0.3], [0.25, 0.65, -0.9]]) * [[1], [1.3], [1.3]]
CLIPPED_SAY = 0.02
RIDGE = 2e-5  # where colours vary by less, the gains are those of a plain white balance
OUTLIER = 2.5  # times the median error: a patch that is so far out has a quarter of its say
MOST_BALANCE = 3
TABLE_SIDE = 25
DARK = 0.06  # so that the way to black is never steeper than the table can follow
BLACKS_SAY = 4  # a fit draws all colours towards their mean, and black that is grey looks milky
STEEPEST = 8  # of the toe
GLARE = 0.8  # where even the weakest channel is brighter, the camera may have clipped the others


class _Affine(NamedTuple):
    gains: Floats
    offsets: Floats
    in_light: bool

    def __call__(self, colours: Floats) -> Floats:
        mixed = (
            srgb.to_linear(colours) if self.in_light else colours
        ) @ self.gains.T + self.offsets
        return srgb.from_linear(mixed) if self.in_light else np.asarray(mixed)


class DarkParts(NamedTuple):
    """The darkest parts of the charts' photos, of which no patch tells."""

    colours: Floats
    level: float
    """How light they may come out."""


def fit_to_charts(
    charts: Sequence[Chart], shadows: DarkParts, without: int | None = None
) -> UniformCorrection:
    """`without` is a patch that is to have no say, in any of them."""
    kept = np.arange(len(PUBLISHED)) != without
    colours = np.concatenate([chart.colours[kept] for chart in charts])
    clipped = np.concatenate([chart.clipped[kept] for chart in charts])
    wanted = np.tile(PUBLISHED[kept], (len(charts), 1))
    # The same error is harder to see in a vivid colour.
    weights = np.where(clipped, CLIPPED_SAY, 1) / (1 + 2 * np.ptp(wanted, axis=1)) ** 2
    weights[wanted.max(1) < 0.25] *= BLACKS_SAY
    # Water is a matrix in light, which a RAW file keeps. A camera's own curves often suit one in
    # the file's values better.
    fits = (
        _robust_fit(colours, wanted, weights, in_light, dive.LEAST_SLOPE)
        for in_light in (False, True)
    )
    best = min(fits, key=lambda fit: weights @ _errors(fit(colours), wanted))
    table = _table_of(best, colours[~clipped])
    fitted = UniformCorrection(np.zeros((3, 4), np.float32), table, _origin(CHART))
    return replace(fitted, table=_deepened(fitted, table, colours, shadows))


def _deepened(
    fitted: UniformCorrection, table: Floats, patches: Floats, shadows: DarkParts
) -> Floats:
    """With a toe that takes the haze out of what is darker than any patch."""
    start = float(np.clip((corrected(fitted, patches) @ LUMA).min(), DARK, 0.5))
    darkest = float((corrected(fitted, shadows.colours) @ LUMA).mean())
    if not shadows.level < darkest < start:
        return table
    level = max(shadows.level, start - STEEPEST * (start - darkest))
    points = lattice(TABLE_SIDE)
    levels = ((points + table) @ LUMA).clip(1e-6, 1)
    kept = np.interp(levels, [0, darkest, start, 1], [0, level, start, 1]) / levels
    return np.asarray((points + table) * kept[..., None] - points, np.float32)


def fit_to_edit(colours: Floats, edited: Floats) -> UniformCorrection:
    """With a table, which can follow curves and changes to single hues."""
    fit = _robust_fit(colours, edited, np.ones(len(colours)), in_light=False, least_slope=0)
    matrix = np.column_stack([fit.gains - np.eye(3), fit.offsets]).astype(np.float32)
    missed, kept = edited - fit(colours), np.ones(len(colours), bool)
    for _ in range(2):  # the second time without what was retouched
        table = dive.fit_table(colours[kept].T, missed[kept].T)
        fitted = UniformCorrection(matrix, table.astype(np.float32), _origin("edited photo"))
        errors = differences(corrected(fitted, colours), edited)
        kept = errors < 2 + 4 * np.median(errors)
    return fitted


def corrected(correction: UniformCorrection, colours: Floats) -> Floats:
    return correction.apply(colours[None].astype(np.float32))[0]


def left_out_errors(charts: Sequence[Chart], shadows: DarkParts) -> Floats:
    """(charts, 24): each patch's CIEDE2000 under a correction that was fitted to the others."""
    results = [
        corrected(
            fit_to_charts(charts, shadows, patch),
            np.array([each.colours[patch] for each in charts]),
        )
        for patch in range(len(PUBLISHED))
    ]
    return np.array([differences(each, PUBLISHED) for each in np.swapaxes(results, 0, 1)])


def _robust_fit(
    colours: Floats, wanted: Floats, weights: Floats, in_light: bool, least_slope: float
) -> _Affine:
    """Samples that disagree with the rest lose their say."""
    have, want = (srgb.to_linear(each) if in_light else each for each in (colours, wanted))
    if in_light:  # the same error shows more in a dark colour
        weights = weights / (want.mean(1) + 0.03)
    balance = (want.std(0) / (have.std(0) + 1e-3)).clip(0.5, MOST_BALANCE ** (1 + in_light))
    ridges = RIDGE * (0.03 if in_light else 1) * 1.5 ** np.arange(40)[:, None, None]
    say = weights
    for _ in range(6):
        mean, goal = (np.average(each, 0, say) for each in (have, want))
        weighted = (have - mean).T * say / say.sum()
        spread, pull = weighted @ (have - mean), weighted @ (want - goal)
        # Each row is drawn towards the balance until it is no longer mostly noise's, or backwards.
        tried = np.linalg.solve(spread + ridges * np.eye(3), pull + ridges * np.diag(balance))
        is_short = np.linalg.norm(tried - np.eye(3), axis=1) <= MAX_GAIN * (1 + 2 * in_light)
        first = (is_short & (tried.diagonal(axis1=1, axis2=2) >= least_slope)).argmax(0)
        gains = tried[first, :, np.arange(3)]
        fit = _Affine(gains, goal - gains @ mean, in_light)
        errors = _errors(fit(colours), wanted)
        say = weights / (1 + (errors / (OUTLIER * np.median(errors) + 0.01)) ** 2) ** 2
    return fit


def _errors(colours: Floats, wanted: Floats) -> Floats:
    return np.asarray(np.linalg.norm((colours.clip(0, 1) - wanted) @ SEEN_AS.T, axis=1))


def _table_of(fit: _Affine, patches: Floats) -> Floats:
    """Of the change. Towards black and white it departs from the fit, which has not seen them.

    A colour darker than any patch changes as it would at that patch's brightness, in proportion,
    or the offsets would turn dark water purple. White stays white, or glints would turn pink.
    """
    points = lattice(TABLE_SIDE)
    dimmed = (points.mean(3, keepdims=True) / max(patches.mean(1).min(), DARK)).clip(1e-6, 1)
    results = fit(points / dimmed)
    # Below black it falls gently, so that the roll-off can keep the colours there apart.
    results = dimmed * np.where(results < 0, results * dimmed / 4, results)
    start = np.clip(patches.min(1).max(), GLARE, 0.95)
    glare = ((points.min(3, keepdims=True) - start) / (1 - start)).clip(0, 1)
    return np.asarray((1 - glare) * (results - points), np.float32)


def _origin(what: str) -> dict[str, Any]:
    """In a manifest, these take the place of the method's, which plays no part."""
    return {"method": what, "preset": None, "options": {}, "weights": None, "working_size": None}

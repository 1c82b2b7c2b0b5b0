"""From photos to a correction, its errors and its picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from uieplug.calibration import pictures
from uieplug.calibration.chart import PATCHES, PUBLISHED, Chart, chart_at
from uieplug.calibration.edits import paired_colours
from uieplug.calibration.finding import find_chart
from uieplug.calibration.fitting import (
    DarkParts,
    corrected,
    fit_to_charts,
    fit_to_edit,
    left_out_errors,
)
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError, UsageError
from uieplug.metrics.colour import differences
from uieplug.pipeline import load

MOST_CLIPPED = 16
LEAST_LIKENESS_BY_HAND = 0.7
ASTRAY = 3  # times the median error, and more than 10: such a patch shines or is covered
DARKEST_SHARE = 0.03
ROUNDED_TOE = 0.6  # the table is too coarse for a sharp toe, and falls short of its aim
LEAST_AREA = 24 * 4**2


@dataclass(frozen=True)
class Errors:
    """One photo's, as the mean CIEDE2000."""

    photo: Path
    before: float
    after: float
    left_out: float
    """Of colours that had no say in the fit."""
    clipped: tuple[str, ...] = ()
    astray: tuple[str, ...] = ()


@dataclass(frozen=True)
class Calibration:
    correction: UniformCorrection
    errors: list[Errors]
    picture: bytes


@dataclass(frozen=True)
class Found:
    photo: Path
    chart: Chart
    small: Pixels
    scale: float


def chart_in(photo: Path, corners: Sequence[float] | None = None) -> Found:
    """Raises FileError with the cause, but not the name. `corners` is x, y four times."""
    picture = pictures.read_upright(photo)
    if corners is None:
        if (chart := find_chart(picture)) is None:
            raise FileError(
                "no 24-patch colour chart was found; if there is one, give its --corners"
            )
    else:
        chart = chart_at(picture, _checked(np.reshape(corners, (4, 2)), photo, picture))
        if chart.likeness < LEAST_LIKENESS_BY_HAND:
            raise FileError("what lies within those corners is not a 24-patch colour chart")
    if (count := chart.clipped.sum()) > MOST_CLIPPED:
        raise FileError(f"its chart is overexposed: {count} of the 24 patches are clipped")
    return Found(photo, chart, *pictures.small_copy(picture))


def to_charts(found: Sequence[Found]) -> Calibration:
    charts = [each.chart for each in found]
    shadows = _shadows_of(found)
    correction, names = fit_to_charts(charts, shadows), np.array(list(PATCHES))
    errors, rows = [], []
    for each, chart, left_out in zip(found, charts, left_out_errors(charts, shadows), strict=True):
        before = differences(chart.colours, PUBLISHED)
        after = differences(corrected(correction, chart.colours), PUBLISHED)
        astray = (after > max(10, ASTRAY * np.median(after))) & ~chart.clipped
        means = before.mean(), after.mean(), left_out.mean()
        named = (tuple(names[which].tolist()) for which in (chart.clipped, astray))
        errors.append(Errors(each.photo, *means, *named))
        doubtful = list(chart.clipped | astray)
        rows.append(pictures.chart_panels(each.small, each.scale, chart, correction, doubtful))
    return Calibration(correction, errors, pictures.sheet(rows))


def to_edits(photos: Sequence[Path], edits: Sequence[Path]) -> Calibration:
    pairs, smalls = [], []
    for photo, edit in zip(photos, edits, strict=True):
        both = _named(photo), _named(edit)
        try:
            pairs.append(paired_colours(*both))
        except FileError as error:
            raise FileError(f"{photo} and {edit}: {error}") from error
        smalls.append([pictures.small_copy(each)[0] for each in both])
    # One place in five is kept out of the fit, to be measured.
    every = [np.concatenate(side) for side in zip(*pairs, strict=True)]
    is_kept_out = np.concatenate([np.arange(len(before)) % 5 == 0 for before, _ in pairs])
    correction, errors = fit_to_edit(*(side[~is_kept_out] for side in every)), []
    for photo, (before, wanted) in zip(photos, pairs, strict=True):
        after = differences(corrected(correction, before), wanted)
        errors.append(
            Errors(photo, differences(before, wanted).mean(), after.mean(), after[::5].mean())
        )
    rows = [[photo, correction.apply(photo), edit] for photo, edit in smalls]
    return Calibration(correction, errors, pictures.sheet(rows))


def _shadows_of(found: Sequence[Found]) -> DarkParts:
    """They are to be no milkier than the default method leaves them."""
    enhance, colours, levels = load(), [], []
    for each in found:
        raw, usual = (x[::4, ::4].reshape(-1, 3) / 255 for x in (each.small, enhance(each.small)))
        darkest = (raw @ LUMA).argsort()[: max(1, round(DARKEST_SHARE * len(raw)))]
        colours.append(raw[darkest])
        levels.append(np.sort(usual @ LUMA)[: len(darkest)].mean())
    return DarkParts(np.concatenate(colours), ROUNDED_TOE * float(np.mean(levels)))


def _named(path: Path) -> Floats:
    try:
        return pictures.read_upright(path)
    except FileError as error:
        raise FileError(f"{path}: {error}") from error


def _checked(corners: Floats, photo: Path, picture: Floats) -> Floats:
    height, width, _ = picture.shape
    if not (abs(corners / (width, height) - 0.5) <= 0.55).all():
        raise UsageError(f"--corners must lie within {photo}, which is {width}×{height} pixels")
    hull = cv2.convexHull(corners.astype(np.float32))
    if len(hull) < 4 or cv2.contourArea(hull) < LEAST_AREA:
        raise UsageError("--corners must be the four corners of a chart at least 24 pixels wide")
    return corners

"""Estimating a dive's flat field from its photos.

There are two kinds of evidence, and each counts by how well it agrees with itself. Where
neighbours overlap, the same ground is seen in two parts of the frame, which tells the fall-off
whatever the ground is like. And the mean of many photos is the fall-off plus what is left of the
ground. Without either, the field is flat.
"""

from collections.abc import Sequence

import numpy as np

from uieplug.correction.flat_field import POWERS, TERMS, terms_at
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.preview import Mask
from uieplug.survey.overlaps import CENTRES, Overlap
from uieplug.survey.track import SurveyTrack

# Brightness and two colour differences, which vary far less with the ground.
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, -1 / 2, 0], [0, -1 / 2, 1 / 2]])
DEGREES = POWERS.sum(1)
# A term's size. Colour changes only gently across a frame, and higher terms would show as bands.
USUAL = np.array([[0.1], [0.02], [0.02]]) * np.minimum(1, (2 / DEGREES) ** [[3], [6], [6]])
LEAST_VIEWS, PARTS = 6, 3
SAME_GROUND = 0.8  # the correlation of two photos' detail
LEAST_PAIRS, ATTEMPTS = 3, 8
CELLS_ALIKE = 8  # so many cells of an overlap share their errors, of parallax and of shadows
MEANS_SAY = 0.12  # beside overlaps: ground that all parts of a survey share passes for fall-off
LEAST_TRAVEL = 1.5  # frames, for the mean to be of different ground
LEAST_ERROR = 0.002
AS_WELL = 1.1

Evidence = tuple[Floats, Floats]
"""Normal equations: (TERMS, TERMS) and (TERMS,)."""


def estimate_flat_field(track: SurveyTrack) -> Floats:
    shapes, overlaps = _shapes(track.views), track.overlaps
    rows, brighter = _rows(overlaps), [each.brighter(track.toe) for each in overlaps]
    found, have_pairs = np.zeros((3, TERMS)), len(overlaps) >= LEAST_PAIRS
    say = MEANS_SAY * min(1, track.travel / LEAST_TRAVEL) ** 2 if have_pairs else 1
    for channel, mix in enumerate(OPPONENTS):
        normal, target = (say * each for each in _of_means(shapes[:, channel]))
        normal = normal + np.diag(USUAL[channel] ** -2.0)
        found[channel] = np.linalg.solve(normal, target)
        equations = _equations(rows, [each @ mix for each in brighter]) if have_pairs else ()
        for attempt in range(ATTEMPTS if have_pairs else 0):
            more = _of_overlaps(equations, found[channel] if attempt else None)
            found[channel] = np.linalg.solve(normal + more[0], target + more[1])
    return np.linalg.solve(OPPONENTS, found).astype(np.float32)


def fits_as_well(other: Floats, own: Floats, track: SurveyTrack) -> bool:
    """Whether another dive's flat field evens these photos out about as well as their own does.

    A lamp that has moved along the track shows in the overlaps, and one that has moved across it
    only in the photos themselves.
    """
    rows, terms = _rows(track.overlaps), terms_at(*CENTRES)
    brighter = [each.brighter(track.toe) for each in track.overlaps]

    def misfits(flat_field: Floats) -> Floats:
        pairs = [x - row @ flat_field.T for row, x in zip(rows, brighter, strict=True)]
        views = [(x - terms @ flat_field.T)[usable] for x, usable in track.views if usable.any()]
        within, between = (np.sum([abs(f(x, 0)) for x in pairs]) for f in (np.std, np.mean))
        return np.array([within, between, np.sum([x.std(0) for x in views])])

    # Without overlaps the ground is part of all that is compared, and could hide a wrong lamp.
    allowed = AS_WELL * misfits(own) + 3 * LEAST_ERROR * len(rows) if rows else misfits(own)
    return bool((misfits(other) <= allowed).all())


def _rows(overlaps: Sequence[Overlap]) -> list[Floats]:
    return [np.subtract(*terms_at(*x.places.swapaxes(0, 1)), dtype=np.float32) for x in overlaps]


def _shapes(cells: Sequence[tuple[Floats, Mask]]) -> Floats:
    """(photos, 3, TERMS). A camera that stays put shows its ground just once."""
    terms = terms_at(*CENTRES)
    terms = np.column_stack([np.ones(len(terms)), terms])
    shapes, details = [], np.zeros((0, len(terms)))
    for logarithms, usable in cells:
        if usable.mean() < 0.4:
            continue
        seen, values = terms[usable], logarithms[usable] @ OPPONENTS.T
        # Where part of the frame is missing, this keeps the polynomial from swinging there.
        damping = np.diag([0, *DEGREES**2]) * (1 - usable.mean())
        shape = np.linalg.solve(seen.T @ seen + damping, seen.T @ values)
        detail = np.zeros(len(terms))
        detail[usable] = (values - seen @ shape)[:, 0]
        detail /= np.linalg.norm(detail) + 0.04  # bare mud has none to tell by
        if (details @ detail).max(initial=0) < SAME_GROUND:
            shapes.append(shape[1:].T)
            details = np.vstack([details, detail])
    return np.reshape(shapes, (-1, 3, TERMS))


def _of_means(shapes: Floats) -> Evidence:
    if len(shapes) < LEAST_VIEWS:
        return np.zeros((TERMS, TERMS)), np.zeros(TERMS)
    # The boat's deck and a diver's slate are left out.
    apart = np.linalg.norm(shapes - np.median(shapes, 0), axis=1)
    shapes = shapes[apart <= 3 * np.median(apart)]
    # Neighbours show the same ground, so the error shows only between the survey's parts.
    parts = np.array([part.mean(0) for part in np.array_split(shapes, PARTS)])
    errors = np.maximum(parts.var(0, ddof=1) / PARTS, shapes.var(0, ddof=1) / len(shapes))
    errors = np.array([errors[degree == DEGREES].mean() for degree in DEGREES]) + LEAST_ERROR**2
    mean = shapes.mean(0)
    trust = max(0, 1 - 2 * errors.sum() / (mean @ mean + 1e-12))
    return np.diag(1 / errors), trust * mean / errors


def _equations(rows: Sequence[Floats], differences: Sequence[Floats]) -> tuple[Floats, ...]:
    """Each row of terms beside its difference: those within the pairs, and those between them.

    A pair's mean difference also holds any change of exposure, so it is weighed apart.
    """
    pairs = [
        np.column_stack([x, y.astype(x.dtype)]) for x, y in zip(rows, differences, strict=True)
    ]
    between = np.array([each.mean(0) for each in pairs])
    within = np.concatenate([each - each.mean(0) for each in pairs])
    # A slope shows within a pair only as far as the camera has turned. It would be fitted to
    # whatever else is left there, and the gains would follow it ever further along the track.
    within[:, np.flatnonzero(DEGREES == 1)] = 0
    return within, between


def _of_overlaps(equations: tuple[Floats, ...], so_far: Floats | None) -> Evidence:
    """Weighted by what `so_far` leaves unexplained, so that fish and wrong matches drop out."""
    normal = np.zeros((TERMS + 1, TERMS + 1))
    for both, alike in zip(equations, (CELLS_ALIKE, 2), strict=True):
        left = both[:, -1] - (0 if so_far is None else both[:, :-1] @ so_far)
        usual = 1.5 * np.median(abs(left)) + LEAST_ERROR
        weights = 1 / (alike * (usual**2 + left**2 / 4))
        for part, say in zip(*(np.array_split(x, 8) for x in (both, weights)), strict=True):
            normal += (part.T * say.astype(float)) @ part  # in parts, to keep the copies small
    return normal[:-1, :-1], normal[:-1, -1]

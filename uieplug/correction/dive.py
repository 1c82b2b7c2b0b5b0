"""Fitting one correction to samples of a dive's previews: a matrix, and perhaps a table.

Samples are (previews, 8, N): colours, what the method added to each, each one's share of open
water, and 1 throughout a preview that has black bars.
"""

from functools import cache
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from uieplug.correction import moments
from uieplug.correction.operators.arrays import Floats

RESERVE = 0.2
"""The share of a picture's own contrast that is kept, however far its colours are from the fit."""
LEAST_SLOPE = 0.3  # of a difference between two colours, along itself; below 0 they would swap
MOST_SPILT = 0.01  # of a preview: how much more may reach the reserve than in its own result
MOST_PURPLE = 0.005  # of the dive: how much more may be purple than in its own results
LESS_RED = np.linspace(0, 0.3, 31)[:, None] * [-0.7, 0.3, 0]
GAIN_SHARES = np.linspace(1, 0.6, 9)
TABLE_SIDE = 9
USUAL_SMOOTHNESS = 2e-4  # the price of a bend in the table, against the mean squared error
SMOOTHNESSES = USUAL_SMOOTHNESS * 3.0 ** np.arange(-1, 6)
WORTHWHILE = 0.9  # a table must bring the matrix's squared error down to this share
LEAST_MINOR = 0.1
LEAST_WATER = 0.05  # of a dive, for its things and its water to be fitted in turn
WATER_ALONE, WATER_BEFORE_TABLE, WATER_IN_TABLE = 0.5, 0.02, 0.15  # its say, where a thing has 1


def fit_matrix(samples: Floats, weights: Floats | None = None) -> Floats:
    """The 3×4 matrix alone. `weights` are the previews', and sum to 1."""
    return _matrix(samples, _say(samples, WATER_ALONE), weights)


def fit(samples: Floats) -> tuple[Floats, Floats | None]:
    """A 3×4 matrix, and a (S, S, S, 3) table where the matrix alone cannot follow the method.

    Things come first and water second. A matrix cannot serve both, so where there is open water
    it is fitted to the things, and the table then gives the water its own colour back.
    """
    alone = fit_matrix(samples)
    has_water = samples[:, 6].mean() > LEAST_WATER
    matrix = _matrix(samples, _say(samples, WATER_BEFORE_TABLE), None) if has_water else alone
    colours, changes = samples[:, :3].astype(float), samples[:, 3:6]
    say, fitted = _say(samples, WATER_IN_TABLE), _changes(matrix, colours)

    def error(made: Floats) -> float:
        return float(np.average(np.square(changes - made).mean(1), weights=say))

    corners, shares = _corners(colours)
    normal, target = _equations(corners, shares, _evened(changes - fitted, samples[:, 6]), say)
    by_matrix, everything = _changes(alone, colours), np.ones_like(say)
    allowed, most_purple = _limits(samples, everything, None)
    allowed = np.maximum(allowed, _spilt(colours, by_matrix, everything)) + MOST_SPILT
    for smoothness in SMOOTHNESSES:
        table = _solved(normal, target, smoothness)
        if samples[:, 7].any():
            table[0, 0, 0] = np.minimum(table[0, 0, 0], -matrix[:, 3])
        made = fitted + np.einsum("pnk,pnkc->pcn", shares, table.reshape(-1, 3)[corners])
        if error(made) > WORTHWHILE * error(by_matrix) - 1e-7:
            break
        is_safe = not _folds(matrix, table) and _purple(colours + made) <= most_purple
        if is_safe and (_spilt(colours, made, say) <= allowed).all():
            return matrix, table
    return alone, None


def fit_table(colours: Floats, missed: Floats) -> Floats:
    """A smooth table for what a matrix has missed of (3, N) colours."""
    say = np.ones((1, colours.shape[1]))
    return _solved(*_equations(*_corners(colours[None]), missed[None], say), USUAL_SMOOTHNESS)


def _say(samples: Floats, of_water: float) -> Floats:
    """(previews, N): each sample's weight."""
    return np.asarray(1 + (of_water - 1) * samples[:, 6], float)


def _matrix(samples: Floats, say: Floats, weights: Floats | None) -> Floats:
    colours = samples[:, :3].astype(float)
    each = moments.of_samples(np.concatenate([samples[:, :6], say[:, None]], axis=1))
    shares = say.mean(1) * (1 if weights is None else weights)
    mean = np.average(each, 0, shares)
    casts = each[:, :3, 3] - mean[:3, 3]
    # Gains that suit each preview would widen the differences between them. So those count as
    # colours that are to stay as they are, which can draw the gains to no change but not past it.
    mean[:3, :3] += np.average(casts[:, :, None] * casts[:, None], 0, shares)
    gains = _without_swaps(moments.solve_gains(mean))
    # The gains can also be too much for the dive's brightest and darkest previews. One that
    # even the gentlest cannot save is of the boat or of a slate, and has no say.
    matrices = [moments.with_offsets(share * gains, mean) for share in GAIN_SHARES]
    spills = np.array([_spilt(colours, _changes(matrix, colours), say) for matrix in matrices])
    allowed, most_purple = _limits(samples, say, weights)
    allowed[spills[-1] > allowed] = 1
    matrix = matrices[(spills <= allowed).all(1).argmax()]
    # The red that the deepest previews need would turn the shallowest purple, so they get less.
    results, counted = colours + _changes(matrix, colours), _counted(say, weights)
    shifts = (x for x in LESS_RED if _purple(results + x[:, None], counted) <= most_purple)
    matrix[:, 3] += next(shifts, 0)
    return moments.keeping_black(matrix, mean[:3, 3:]) if samples[:, 7].any() else matrix


def _limits(samples: Floats, say: Floats, weights: Floats | None) -> tuple[Floats, float]:
    """How much of each preview may be spilt, and how much of the dive may be purple."""
    colours, changes = samples[:, :3], samples[:, 3:6]
    slack = MOST_SPILT if weights is None else MOST_SPILT * weights.max() / weights
    purple = _purple(colours + changes, _counted(say, weights))
    return _spilt(colours, changes, say) + slack, purple + MOST_PURPLE


def _counted(say: Floats, weights: Floats | None) -> Floats:
    return say if weights is None else say * weights[:, None]


def _evened(missed: Floats, water: Floats) -> Floats:
    """As with the matrix, what sets one preview's changes apart from the others' is not followed.

    Things and water are evened out apart, each as far as it fills the preview: a lone fish says
    more of its own colour than of its preview's.
    """
    for part in (water[:, None], 1 - water[:, None]):
        sums, counts = (missed * part).sum(2, keepdims=True), part.sum(2, keepdims=True) + 1e-6
        apart = sums / counts - sums.sum(0) / counts.sum()
        missed = missed - apart * part * part.mean(2, keepdims=True)
    return missed


def _changes(matrix: Floats, colours: Floats) -> Floats:
    return np.asarray(np.einsum("ci,pin->pcn", matrix[:, :3], colours) + matrix[:, 3:])


def _without_swaps(gains: Floats) -> Floats:
    slopes, directions = np.linalg.eigh(np.eye(3) + (gains + gains.T) / 2)
    return np.asarray(gains + directions * (LEAST_SLOPE - slopes).clip(min=0) @ directions.T)


def _spilt(colours: Floats, changes: Floats, say: Floats) -> Floats:
    """The share of each preview that the changes would take into the reserve."""
    is_spilt = (abs(colours + changes / (1 - RESERVE) - 0.5) > 0.51).any(1)
    return np.asarray((is_spilt * say).mean(1))


def _purple(colours: Floats, weights: Floats | None = None) -> float:
    """The share whose red and blue are both over 5 levels above their green."""
    return float(np.average(colours[:, ::2].min(1) - colours[:, 1] > 5 / 255, weights=weights))


def _folds(matrix: Floats, table: Floats) -> bool:
    """Whether two colours could come out as one, or noise would be amplified too much.

    A map cannot fold while all principal minors of its slopes are positive (Gale and Nikaido 1965).
    That allows red to be rebuilt from green and blue as steeply as sand beside water needs.
    """
    slopes = np.stack([np.gradient(table, 1 / (TABLE_SIDE - 1), axis=a) for a in range(3)], -1)
    slopes += matrix[:, :3] + np.eye(3)
    kept = (list(each) for count in (1, 2, 3) for each in combinations(range(3), count))
    least = min(np.linalg.det(slopes[..., each, :][..., each]).min() for each in kept)
    return bool(least < LEAST_MINOR or np.linalg.norm(slopes, axis=-1).max() > moments.MAX_GAIN)


def _corners(colours: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The eight points of the table around each colour, and their weights: (previews, N, 8)."""
    at = colours.swapaxes(1, 2).clip(0, 1)[:, :, None] * (TABLE_SIDE - 1)
    cell = np.floor(at).clip(max=TABLE_SIDE - 2) + list(product((0, 1), repeat=3))
    return cell.astype(int) @ [TABLE_SIDE**2, TABLE_SIDE, 1], (1 - abs(cell - at)).prod(3)


def _equations(
    corners: NDArray[np.intp], shares: Floats, missed: Floats, say: Floats
) -> tuple[Floats, Floats]:
    """The normal equations for a table that explains `missed`."""
    points = TABLE_SIDE**3
    normal, target = np.zeros(points**2), np.zeros((points, 3))
    for at, share, wanted, weight in zip(corners, shares, missed, say / say.sum(), strict=True):
        weighted = share * weight[:, None]
        pairs = at[:, :, None] * points + at[:, None]
        products = weighted[:, :, None] * share[:, None]
        normal += np.bincount(pairs.ravel(), products.ravel(), points**2)
        np.add.at(target, at, weighted[..., None] * wanted.T[:, None])
    return normal.reshape(points, points), target


def _solved(normal: Floats, target: Floats, smoothness: float) -> Floats:
    return np.linalg.solve(normal + smoothness * _bends(), target).reshape(*[TABLE_SIDE] * 3, 3)


@cache
def _bends() -> Floats:
    """The price of a table's bends. With it, the table fades to nothing far from any sample."""
    points = TABLE_SIDE**3
    basis, price = np.eye(points).reshape(*[TABLE_SIDE] * 3, points), np.eye(points) / 100
    for a, b in product(range(3), repeat=2):
        bends = np.diff(np.diff(basis, axis=a), axis=b).reshape(-1, points)
        price += bends.T @ bends
    return price

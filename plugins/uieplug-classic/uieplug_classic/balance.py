"""Global colour balances."""

import numpy as np

from uieplug_classic.filters import TINY, Array


def white_balance(picture: Array, lend_red: bool) -> Array:
    """Grey world; with `lend_red`, after Ancuti's compensation of red from green."""
    if lend_red:
        red, green, blue = np.moveaxis(picture, 2, 0)
        red = red + (green.mean() - red.mean()) * (1 - red) * green
        picture = np.dstack([red.clip(0, 1), green, blue])
    means = picture.mean((0, 1))
    return (picture * means.mean() / np.maximum(means, TINY)).clip(0, 1)


def simplest_balance(picture: Array, tail: float = 0.005) -> Array:
    """Limare's stretch of each channel between two quantiles. A flat channel stays as it is."""
    low, high = np.quantile(picture, [tail, 1 - tail], axis=(0, 1))
    return np.where(
        high - low > TINY, (picture - low) / np.maximum(high - low, TINY), picture
    ).clip(0, 1)

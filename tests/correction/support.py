import numpy as np

from uieplug.correction.operators.arrays import WHITE
from uieplug.runtime.backend import use_backend

TYPES = list(WHITE)


def random_pixels(rng, height, width, dtype):
    return (rng.random((height, width, 3)) * WHITE[np.dtype(dtype)]).astype(dtype)


def twin(operator, *arguments):
    with use_backend("torch"):
        return operator(*arguments)


def assert_same_to_rounding(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    error = abs(actual.astype(float) - expected)
    if actual.dtype.kind == "f":
        assert error.max() <= 3e-5
    else:
        assert error.max() <= 1 and np.count_nonzero(error) <= 1 + 0.05 * error.size

"""A Grade as arithmetic on sRGB, which is quicker than any table."""

import numpy as np

from uieplug.correction.operators.arrays import Floats, dense_floats
from uieplug.values import frozen

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@frozen(eq=False)
class GradeCurves:
    """In the order of their steps. None takes a colour past black or white."""

    water_blue: float
    ramps: Floats
    """(3, 5): for each channel of the water's new colour, a polynomial in its luma, 0 at 0."""
    gains: Floats
    """(3,): what each channel gains in the shadows. White gains nothing."""
    further: Floats
    """(3,): one more than each then multiplies its channel's odds x / (1 - x)."""
    odds: Floats
    """(4,): a polynomial in x. One more than that multiplies the odds x / (1 - x)."""
    top: float
    """Where white lands."""
    contrast: float
    pivot: float
    saturation: float

    def packed(self, white: int) -> tuple[Floats, None]:
        """For csrc/cpu/kernels/grade_curves.h, on samples that run up to `white`."""
        scales = float(white) ** np.arange(-4, 1)  # of a polynomial's terms
        contrast, pivot, top = self.contrast, self.pivot, self.top
        bend = [-contrast * top**3, contrast * (1 + pivot) * top**2, (1 - contrast * pivot) * top]
        parts = (
            self.water_blue,
            self.ramps[:, :-1] * scales[1:],
            np.column_stack([-self.gains / white**2, 1 + self.gains]),
            np.column_stack([self.further / white, 1 + self.further]),
            np.append(self.odds, 1) * scales,
            bend * scales[2:],
            self.saturation,
            LUMA,
        )
        return dense_floats("the curves", np.concatenate(parts, axis=None), 37), None

    def graded(self, colours: Floats, water: Floats | float) -> Floats:
        """The twin, on (3, ...) colours of which the share `water` is open water."""
        x = shown = colours.clip(0, 1)
        if self.water_blue:
            level = _grey(x)
            goal = np.stack([_polynomial(ramp, level) for ramp in self.ramps])
            # Water that is past its new colour's blue stays there.
            goal[2] = (np.maximum if self.water_blue > 0 else np.minimum)(goal[2], x[2])
            x = x + abs(self.water_blue) * water * (goal - x)
        if self.gains.any():
            x = np.stack(
                [v + k * v * (1 - v * v) for v, k in zip(x, self.gains.tolist(), strict=True)]
            )
        if self.further.any():
            more = self.further.astype(np.float32).reshape(3, *[1] * (x.ndim - 1))
            x = x * (1 + more) / (1 + more * x)
        if self.odds.any() or self.contrast:
            # The curve moves the largest and the smallest channel, and the third keeps its place
            # between them. So the hue stays, and highlights pale as they do on film.
            low, high = x.min(0), x.max(0)
            start = self._toned(low)
            x = start + (x - low) * ((self._toned(high) - start) / (high - low + 1e-9))
        if self.saturation:
            # Dull colours gain most, and those at the edge of sRGB nothing.
            level = _grey(x)
            room = level * (1 - level) + 1e-6
            used = np.maximum((x.max(0) - level) * level, (level - x.min(0)) * (1 - level))
            factor = (1 + self.saturation) * room / (room + max(self.saturation, 0) * used)
            x = level + factor * (x - level)
        return colours - shown + x.clip(0, 1)

    def _toned(self, x: Floats) -> Floats:
        more = x * _polynomial(self.odds, x)
        x = self.top * (x + more) / (1 + more)
        return x + self.contrast * x * (1 - x) * (x - self.pivot)


def _grey(colours: Floats) -> Floats:
    return np.einsum("c,c...", LUMA, colours)


def _polynomial(terms: Floats, x: Floats) -> Floats:
    return np.polyval(terms.astype(np.float32), x)

"""Keeping a Correction steady from frame to frame."""

import math

import torch
from torch import Tensor

from uieplug.correction.local import Correction

SECONDS_TO_SETTLE = 0.5
FASTEST_DRIFT = 20 / 255  # a second: enough for a change of depth, too slow to see as flicker
LARGEST_STEP = 0.8 / 255  # a frame, at any frame rate
CUT_FLOOR, CUT_FACTOR = 3 / 255, 2.5


class CutDetector:
    """Unlike a fish, a cut changes most of the picture, and far more than recent frames did."""

    def __init__(self) -> None:
        self._previous: Tensor | None = None
        self._usual: float | None = None

    def starts_scene(self, thumbnail: Tensor) -> bool:
        """From (3, h, w) colours."""
        previous, self._previous = self._previous, thumbnail
        if previous is None or previous.shape != thumbnail.shape:
            return True
        change = float((thumbnail - previous).abs().amax(0).quantile(0.4))
        usual = min(change, CUT_FLOOR) if self._usual is None else self._usual
        limit = CUT_FLOOR + CUT_FACTOR * usual
        self._usual = usual + 0.3 * (min(change, limit) - usual)
        return change > limit


class Smoother:
    """Follows a target Correction, no faster than the eye would notice."""

    def __init__(self, correction: Correction) -> None:
        self.current = self.target = correction

    def advance(self, seconds: float, thumbnail: Tensor) -> Correction:
        gap = self.target.grid - self.current.grid
        # The gap is measured where it shows: on the colours that are in the picture now.
        at_pixels = torch.nn.functional.interpolate(gap[None], thumbnail.shape[1:], mode="bilinear")
        matrices = at_pixels.view(3, 4, *thumbnail.shape[1:])
        distance = float(((matrices[:, :3] * thumbnail).sum(1) + matrices[:, 3]).abs().max())
        allowed = min(FASTEST_DRIFT * seconds, LARGEST_STEP)
        share = min(1 - math.exp(-seconds / SECONDS_TO_SETTLE), allowed / max(distance, 1e-9))
        self.current = Correction(self.current.grid + share * gap)
        return self.current

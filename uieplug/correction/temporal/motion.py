"""What each frame's thumbnail tells: cuts, the camera's movement, and when the method must run.

A fish changes part of the picture and the camera changes all of it, so cuts and movement are
measured on the part that has changed least.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from uieplug.correction.operators.arrays import Floats
from uieplug.correction.preview import Mask

THUMBNAIL = 9, 16
LEVEL = 1 / 255
USUAL_STEP, SHORTEST_STEP = 1 / 25, 1 / 240  # seconds from frame to frame
STILLEST_SHARE = 0.4
CUT_FLOOR, CUT_FACTOR = 3 * LEVEL, 2.5
SECONDS_OF_MOVEMENT, FRAMES_OF_MOVEMENT = 0.24, 6  # over less, a slow pan is lost in noise
MOST_NOISE = 1.5 * LEVEL
MOVEMENT_FLOOR, SECONDS_MOVING = 8 * LEVEL, 1.0
SECONDS_BETWEEN_ESTIMATES = 0.25
NOVELTY = 0.08  # colours that have moved by this share of their range double the rate of estimates
FAST_PACE = 80  # and so does this


@dataclass(frozen=True)
class Motion:
    """What has changed up to one frame."""

    thumbnail: Floats
    """(h, w, 3) colours."""
    seconds: float
    """On a clock that never stops or runs backwards."""
    step: float
    """Seconds since the frame before."""
    starts_shot: bool
    moving: Mask
    """(h, w): where something has moved of late, and much more than the rest."""
    pace: float = 1.0
    """How many times as fast as in a still scene the correction may change."""
    novelty: float = 0.0
    """How far the colours are from those of the last estimate, in units of NOVELTY."""
    wants_estimate: bool = True


class MotionWatcher:
    """Watches the frames of one stream, in order."""

    def __init__(self) -> None:
        self._recent: deque[Motion] = deque()
        self._changes: deque[float] = deque(maxlen=4 * FRAMES_OF_MOVEMENT)
        self._usual: float | None = None
        self._movement: Floats = np.zeros(THUMBNAIL)
        self._shape: tuple[int, ...] = ()
        self._stated, self._seconds = np.inf, 0.0
        self._estimated = self._last_novelty = 0.0
        self._colours: Floats = np.zeros((1, 3))
        self.overlaid: Mask | None = None
        """The thumbnail's bars and panels, which stay put whatever the camera does."""

    def watch(self, stated: float, thumbnail: Floats, shape: tuple[int, ...]) -> Motion:
        """For a frame of `shape`, whose timestamp is `stated`."""
        step = stated - self._stated
        step = min(max(step, SHORTEST_STEP), 1.0) if step > 0 else USUAL_STEP
        self._stated, self._seconds = stated, self._seconds + step
        if shape != self._shape or self._is_cut(thumbnail):
            self._shape = shape
            self._recent.clear()
            self._changes.clear()
            self._movement = np.zeros(thumbnail.shape[:2])
            motion = Motion(thumbnail, self._seconds, step, True, self._movement > 0)
        else:
            moved = abs(_sorted(thumbnail) - self._colours).max(0)
            novelty = float((moved / (np.ptp(self._colours, axis=0) + 0.2)).max()) / NOVELTY
            pace, moving = self._pace(thumbnail), self._moving(thumbnail, step)
            # A method's result leaps just as something has come into view, or has left it.
            rate = 1 + max(novelty, self._last_novelty) ** 3 + pace / FAST_PACE
            is_due = (self._seconds - self._estimated) * rate > SECONDS_BETWEEN_ESTIMATES
            motion = Motion(thumbnail, self._seconds, step, False, moving, pace, novelty, is_due)
        self._recent.append(motion)
        return motion

    def estimated(self, motion: Motion) -> None:
        self._estimated, self._last_novelty = motion.seconds, motion.novelty
        self._colours = _sorted(motion.thumbnail)

    def _is_cut(self, thumbnail: Floats) -> bool:
        """A cut changes far more than recent frames did."""
        change = self._least_change(thumbnail, self._recent[-1].thumbnail)
        self._changes.append(change)
        usual = min(change, CUT_FLOOR) if self._usual is None else self._usual
        limit = CUT_FLOOR + CUT_FACTOR * usual
        self._usual = usual + 0.3 * (min(change, limit) - usual)
        return change > limit

    def _pace(self, thumbnail: Floats) -> float:
        recent = self._recent
        while (
            len(recent) > FRAMES_OF_MOVEMENT
            and recent[0].seconds < self._seconds - SECONDS_OF_MOVEMENT - 1e-6
        ):
            recent.popleft()
        # Noise changes a picture as much in one frame as in several; movement adds up.
        noise = min(1.1 * sorted(self._changes)[len(self._changes) // 4], MOST_NOISE)
        change = max(self._changes[-1], self._least_change(thumbnail, recent[0].thumbnail)) - noise
        # The same turn of the camera changes a reef more than it does open water.
        texture = self._quantile(abs(np.diff(thumbnail, axis=1)), 0.5) + 3 * LEVEL
        return 1 + max(0.0, 6 * change / texture - 0.5) ** 2

    def _moving(self, thumbnail: Floats, step: float) -> Mask:
        change = abs(thumbnail - self._recent[0].thumbnail).max(2)
        self._movement = np.maximum(change, self._movement * np.exp(-step / SECONDS_MOVING))
        still = self._quantile(self._movement[..., None], STILLEST_SHARE)
        return self._movement > MOVEMENT_FLOOR + 3 * still

    def _least_change(self, thumbnail: Floats, earlier: Floats) -> float:
        return self._quantile(abs(thumbnail - earlier), STILLEST_SHARE)

    def _quantile(self, colours: Floats, share: float) -> float:
        """Of each pixel's largest channel. `np.quantile` takes ten times as long."""
        values = colours.max(2)
        if self.overlaid is not None:
            values = values[~self.overlaid[:, : values.shape[1]]]
        return float(np.sort(values, axis=None)[int(share * values.size)]) if values.size else 0.0


def _sorted(thumbnail: Floats) -> Floats:
    """Each channel's values, wherever they are in the picture."""
    return np.sort(thumbnail.reshape(-1, 3), axis=0)

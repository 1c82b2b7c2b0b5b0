"""From the estimates of one shot to a correction for each frame, steady and up to date."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from uieplug.correction.local import PhotoCorrection
from uieplug.correction.moments import as_grid, keeping_black, of_cells, solve_cells
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.overlays import has_black
from uieplug.correction.scene import Scene
from uieplug.correction.temporal.motion import LEVEL, SECONDS_OF_MOVEMENT, USUAL_STEP, Motion
from uieplug.correction.temporal.rate_limit import towards

SECONDS_TO_SETTLE = 0.3  # the window's standard deviation while the camera is still
SECONDS_AHEAD = 0.5
RECORDED_DRIFT, LIVE_DRIFT = LEVEL, 2 * LEVEL  # in USUAL_STEP, while the camera is still


class FrameEstimate(NamedTuple):
    moments: Floats
    """Of the frame's cells."""
    scene: Scene | None
    """If the method gave one, or anything needs it."""
    has_black: bool
    """Whether it has black bars, which must stay so."""

    @classmethod
    def of(cls, correction: PhotoCorrection, white: float, with_scene: bool) -> Self:
        planes = correction.preview.planes
        samples = np.concatenate(
            [planes, correction.change, correction.visible[None]], dtype=np.float32
        )
        scene = correction.scene if with_scene or isinstance(correction.found, Scene) else None
        is_black = has_black(planes, correction.overlaid)
        return cls(of_cells(samples, white), scene, is_black)

    def solved(self, moments: Floats) -> Floats:
        """Each cell's matrix, for these moments or a mean that they are part of."""
        matrices = solve_cells(moments)
        return keeping_black(matrices, moments[:, :, 0, :3, 3:]) if self.has_black else matrices


@dataclass
class _Frame:
    motion: Motion
    moments: Floats
    pace: float
    latest: FrameEstimate


class Timeline:
    """For one shot. `add` each frame, and `take` its correction at once or some frames later."""

    def __init__(self, drift: float) -> None:
        self._drift = drift
        self._past: deque[_Frame] = deque()
        self._waiting: deque[_Frame] = deque()
        self._between: list[_Frame] = []  # the frames since the last estimate
        self._latest: FrameEstimate | None = None
        self._shown: Floats | None = None

    def add(self, motion: Motion, estimate: FrameEstimate | None) -> None:
        """The first frame must have an estimate."""
        for frame in reversed(self._waiting):  # movement is known only after it has begun
            if frame.motion.seconds < motion.seconds - SECONDS_OF_MOVEMENT:
                break
            frame.pace = max(frame.pace, motion.pace)
        if estimate is not None:
            # A frame between two estimates lies as far along as its colours do.
            for frame in self._between:
                share = min(1.0, frame.motion.novelty / (motion.novelty + 0.1))
                frame.moments = frame.moments + share * (estimate.moments - frame.moments)
            self._latest, self._between = estimate, []
        assert self._latest is not None
        self._waiting.append(_Frame(motion, self._latest.moments, motion.pace, self._latest))
        if estimate is None:
            self._between.append(self._waiting[-1])

    @property
    def seconds_ahead(self) -> float:
        """How far the frames that have been added reach past the next one to be taken."""
        waiting = self._waiting
        return waiting[-1].motion.seconds - waiting[0].motion.seconds if waiting else 0.0

    def take(self) -> Floats:
        """The next frame's grid: float32 (12, h, w)."""
        frame = self._waiting.popleft()
        self._past.append(frame)
        window = [*self._past, *self._waiting]
        # Time runs faster while the camera moves, which narrows the window.
        clock = np.cumsum([each.motion.step * each.pace for each in window])
        apart = (clock - clock[len(self._past) - 1]) / SECONDS_TO_SETTLE
        weights = np.exp(-0.5 * apart**2)
        stack = np.array([each.moments for each in window])
        matrices = frame.latest.solved(np.einsum("f,f...", weights / weights.sum(), stack))
        for _ in range(np.count_nonzero(apart < -3)):
            self._past.popleft()
        if self._shown is not None:
            allowed = self._drift * frame.pace * min(1.0, frame.motion.step / USUAL_STEP)
            matrices = towards(self._shown, matrices, frame.motion, allowed)
        self._shown = matrices
        return as_grid(matrices)

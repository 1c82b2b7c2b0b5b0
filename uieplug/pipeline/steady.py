"""Enhancing a sequence of frames: the method runs a few times a second, and colour stays steady."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from uieplug.correction import Correction, FrameCorrection, Preview, moments
from uieplug.correction.base import checked_image
from uieplug.correction.grade.water import WaterWatcher
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.temporal.motion import THUMBNAIL, USUAL_STEP, Motion, MotionWatcher
from uieplug.correction.temporal.timeline import LIVE_DRIFT, RECORDED_DRIFT, SECONDS_AHEAD, Timeline
from uieplug.media.colour.space import ColourSpace
from uieplug.pipeline.enhancer import Enhancer, load

T = TypeVar("T")

PATIENCE = 0.75  # the share of the stream's own time for which a live frame waits for a look


class FrameView(NamedTuple):
    """What is seen of a frame."""

    seconds: float
    thumbnail: Floats
    """(h, w, 3) RGB."""
    shape: tuple[int, ...]
    preview: Callable[[], Preview]


def look(enhancer: Enhancer, space: ColourSpace | None, preview: Preview) -> Floats:
    """Runs the method, for the moments of a frame's cells."""
    both = np.concatenate([preview.planes, enhancer.estimate_from(preview, space).change])
    return moments.of_cells(both, space.white if space else 1)


class ClipSteadier(Generic[T]):
    """Holds up to `most` frames back, so that each Correction knows what comes next.

    It adds the time of each look to `looks`. Those that are there already are an earlier run's, and
    it looks just then again, so that it soon gives the same Corrections wherever it begins.
    """

    def __init__(
        self, enhancer: Enhancer, space: ColourSpace | None, most: int, looks: list[float]
    ) -> None:
        self.enhancer, self.space, self.most = enhancer, space, most
        self._watcher, self._timeline = MotionWatcher(), Timeline(RECORDED_DRIFT)
        self._water = WaterWatcher(space)
        self._held: deque[tuple[T, Floats | None]] = deque()
        self._looks, self._earlier = looks, set(looks)

    def push(self, frame: T, view: FrameView) -> Iterator[tuple[T, Correction]]:
        """Gives the earlier frames that are now ready."""
        motion = self._watcher.watch(view.seconds, view.thumbnail, view.shape)
        if motion.starts_shot:
            yield from self.flush()
            self._timeline = Timeline(RECORDED_DRIFT)
        seen, is_repeat = None, bool(self._earlier) and view.seconds <= self._looks[-1]
        is_due = view.seconds in self._earlier if is_repeat else motion.wants_estimate
        if is_due or motion.starts_shot:
            self._looks += [] if is_repeat else [view.seconds]
            self._watcher.estimated(motion)
            seen = look(self.enhancer, self.space, view.preview())
        self._timeline.add(motion, seen)
        water = self._water(view.preview(), motion) if self.enhancer.grade.water_blue else None
        self._held.append((frame, water))
        while len(self._held) > self.most or self._timeline.seconds_ahead >= SECONDS_AHEAD:
            yield self._release()

    def flush(self) -> Iterator[tuple[T, Correction]]:
        while self._held:
            yield self._release()

    def _release(self) -> tuple[T, Correction]:
        frame, water = self._held.popleft()
        correction = FrameCorrection(self._timeline.take(), water, space=self.space)
        return frame, self.enhancer.adopt(correction)


class LiveSteadier:
    """Gives each frame its Correction at once. With `in_background`, the method has a thread."""

    def __init__(
        self, enhancer: Enhancer, space: ColourSpace | None = None, *, in_background: bool
    ) -> None:
        self.enhancer, self.space, self.in_background = enhancer, space, in_background
        self._watcher, self._timeline = MotionWatcher(), Timeline(LIVE_DRIFT)
        self._water = WaterWatcher(space)
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: no thread survives a fork
        self._pending: Future[Floats] | None = None
        self._origin = -np.inf  # the clock's time less the stream's times PATIENCE, at its latest

    def correction(self, view: FrameView) -> Correction:
        motion = self._watcher.watch(view.seconds, view.thumbnail, view.shape)
        if motion.starts_shot:
            self._timeline, self._pending = Timeline(LIVE_DRIFT), None
        seen = None
        if self.in_background and not motion.starts_shot:
            seen = self._look_aside(motion, view)
        elif motion.wants_estimate:
            self._watcher.estimated(motion)
            seen = look(self.enhancer, self.space, view.preview())
        self._timeline.add(motion, seen)
        water = self._water(view.preview(), motion) if self.enhancer.grade.water_blue else None
        return self.enhancer.adopt(FrameCorrection(self._timeline.take(), water, space=self.space))

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown()

    def _look_aside(self, motion: Motion, view: FrameView) -> Floats | None:
        """The newest look that has ended since the last frame."""
        if os.getpid() not in self._pools:
            self._pools[os.getpid()], self._pending = ThreadPoolExecutor(1), None
        seen = self._collect(motion.seconds)
        if motion.wants_estimate and not self._pending:
            self._watcher.estimated(motion)
            self._pending = self._pools[os.getpid()].submit(
                look, self.enhancer, self.space, view.preview()
            )
            self._origin = max(self._origin, time.monotonic() - PATIENCE * motion.seconds)
            # New colours are worth most of a frame's time: the old correction may burn them.
            if motion.novelty > 1 and motion.pace > 1:
                newer = self._collect(motion.seconds + min(motion.step, USUAL_STEP))
                seen = seen if newer is None else newer
        return seen

    def _collect(self, seconds: float) -> Floats | None:
        """Frames that come faster than their timestamps wait here, lest they outrun the look."""
        future, spare = self._pending, self._origin + PATIENCE * seconds - time.monotonic()
        if future is None or not wait([future], max(0.0, spare)).done:
            return None
        self._pending = None
        return future.result()


class LiveEnhancer:
    """Enhances a camera's frames one by one. It takes the arguments of `uieplug.load`.

    The method runs on a thread of its own, so a call costs little more than copying the frame.
    With `in_background=False` it runs in the call, and a recording always gives the same result.
    """

    def __init__(self, *arguments: Any, in_background: bool = True, **settings: Any) -> None:
        self.enhancer = load(*arguments, **settings)
        self._steadier = LiveSteadier(self.enhancer, in_background=in_background)

    def __call__(self, frame: ArrayLike, timestamp: float | None = None) -> Pixels:
        """An RGB (H, W, 3) array in, and the same out. `timestamp`, in seconds, defaults to now."""
        pixels, enhancer = checked_image(frame), self.enhancer
        if enhancer.working_size is None:
            return enhancer(pixels)
        step = max(1, len(pixels) // (8 * THUMBNAIL[0]))
        with enhancer.running():
            thumbnail = Preview.of(pixels[::step, ::step], THUMBNAIL).planes.transpose(1, 2, 0)
            now = time.monotonic() if timestamp is None else timestamp
            view = FrameView(now, thumbnail, pixels.shape, lambda: enhancer.preview(pixels))
            return self._steadier.correction(view).apply_to_pixels(pixels)

    def close(self) -> None:
        self._steadier.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

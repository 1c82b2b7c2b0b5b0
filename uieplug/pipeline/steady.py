"""Enhancing a sequence of frames: the method runs a few times a second, and colour stays steady."""

import math
import os
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from uieplug.correction import Correction, FrameCorrection, Preview, Scene, moments
from uieplug.correction.grade.outlines import WaterOutline
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.temporal.motion import THUMBNAIL, USUAL_STEP, Motion, MotionWatcher
from uieplug.correction.temporal.timeline import (
    LIVE_DRIFT,
    RECORDED_DRIFT,
    SECONDS_AHEAD,
    FrameEstimate,
    Timeline,
)
from uieplug.media.colour.space import ColourSpace
from uieplug.media.pixels import checked_image
from uieplug.pipeline.enhancer import Enhancer, load

T = TypeVar("T")

SECONDS_FOR_SCENE = 0.3  # in which the Scene goes most of the way, while the camera is still
PATIENCE = 0.75  # the share of the stream's own time for which a live frame waits for an estimate


class FrameView(NamedTuple):
    """What a steadier sees of a frame, whether that is RGB or YUV."""

    seconds: float
    shape: tuple[int, ...]
    thumbnail: Preview
    preview: Callable[[], Preview]


def estimate_of(enhancer: Enhancer, space: ColourSpace | None, preview: Preview) -> FrameEstimate:
    """Runs the method."""
    with enhancer.running():
        correction, white = enhancer.estimate_from(preview, space), space.white if space else 1
        return FrameEstimate.of(correction, white, enhancer.edit.needs_scene)


def estimate_frame(
    enhancer: Enhancer, space: ColourSpace | None, pixels: Pixels, orientation: int = 1
) -> Correction:
    """For any Grade, as for a clip of this one frame. In a longer clip it would be smoothed."""
    correction = enhancer.estimate_from(enhancer.preview(pixels, None, orientation), space)
    estimate = FrameEstimate.of(correction, space.white if space else 1, with_scene=True)
    grid = moments.as_grid(estimate.solved(estimate.moments))
    return FrameCorrection(grid, correction.water, estimate.scene, space=space)


class Steadier(ABC, Generic[T]):
    """Gives each frame its Correction. It holds up to `most` back, to know what comes next."""

    def __init__(
        self, enhancer: Enhancer, space: ColourSpace | None, drift: float, most: int
    ) -> None:
        self.enhancer, self.space, self._drift, self._most = enhancer, space, drift, most
        self._watcher, self._timeline = MotionWatcher(), Timeline(drift)
        self._found: Scene | None = None
        self._scene: Scene | None = None
        self._held: deque[tuple[T, Floats | None, Scene | None]] = deque()

    def push(self, frame: T, view: FrameView) -> Iterator[tuple[T, Correction]]:
        """Gives the frames that are now ready."""
        motion = self._watcher.watch(
            view.seconds, np.dstack(tuple(view.thumbnail.planes)), view.shape
        )
        if motion.starts_shot:
            yield from self.flush()
            self._timeline = Timeline(self._drift)
        estimate = self._new_estimate(motion, view)
        self._timeline.add(motion, estimate)
        scene, water = self._steadied(estimate, motion), None
        if scene and self.enhancer.edit.grade.water_blue:
            water = WaterOutline.of(view.preview(), self.space, scene).grid()
        self._held.append((frame, water, scene))
        while len(self._held) > self._most or self._timeline.seconds_ahead >= SECONDS_AHEAD:
            yield self._release()

    def flush(self) -> Iterator[tuple[T, Correction]]:
        while self._held:
            yield self._release()

    @abstractmethod
    def _new_estimate(self, motion: Motion, view: FrameView) -> FrameEstimate | None:
        """Decides when the method runs. A shot's first frame must get an estimate."""

    def _estimate(self, motion: Motion, view: FrameView) -> FrameEstimate:
        self._watcher.estimated(motion)
        return estimate_of(self.enhancer, self.space, view.preview())

    def _steadied(self, estimate: FrameEstimate | None, motion: Motion) -> Scene | None:
        """The Scene glides towards the latest one that was found, faster as the camera moves."""
        if estimate:
            self._found = estimate.scene
            self._watcher.overlaid = self._found.overlaid(*THUMBNAIL) if self._found else None
        if motion.starts_shot or not (self._scene and self._found):
            self._scene = self._found
        else:
            share = 1 - math.exp(-motion.step * min(motion.pace, 3) / SECONDS_FOR_SCENE)
            self._scene = self._scene.towards(self._found, share)
        return self._scene

    def _release(self) -> tuple[T, Correction]:
        frame, water, scene = self._held.popleft()
        return frame, FrameCorrection(self._timeline.take(), water, scene, space=self.space)


class ClipSteadier(Steadier[T]):
    """It adds the time of each estimate to `times`.

    Those that are there already are an earlier run's. It estimates just then again, so that it soon
    gives the same Corrections wherever it begins.
    """

    def __init__(
        self, enhancer: Enhancer, space: ColourSpace | None, most: int, times: list[float]
    ) -> None:
        super().__init__(enhancer, space, RECORDED_DRIFT, most)
        self._times, self._earlier = times, set(times)

    def _new_estimate(self, motion: Motion, view: FrameView) -> FrameEstimate | None:
        is_repeat = bool(self._earlier) and view.seconds <= self._times[-1]
        is_due = view.seconds in self._earlier if is_repeat else motion.wants_estimate
        if not (is_due or motion.starts_shot):
            return None
        self._times += [] if is_repeat else [view.seconds]
        return self._estimate(motion, view)


class LiveSteadier(Steadier[None]):
    """Holds no frame back. With `in_background`, the method has a thread."""

    def __init__(
        self, enhancer: Enhancer, space: ColourSpace | None = None, *, in_background: bool
    ) -> None:
        super().__init__(enhancer, space, LIVE_DRIFT, most=0)
        self.in_background = in_background
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: no thread survives a fork
        self._pending: Future[FrameEstimate] | None = None
        self._origin = -np.inf  # the clock's time less the stream's times PATIENCE, at its latest

    def correction(self, view: FrameView) -> Correction:
        ((_, correction),) = self.push(None, view)
        return correction

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown()

    def _new_estimate(self, motion: Motion, view: FrameView) -> FrameEstimate | None:
        if self.in_background and not motion.starts_shot:
            return self._estimate_aside(motion, view)
        self._pending = None
        return self._estimate(motion, view) if motion.wants_estimate else None

    def _estimate_aside(self, motion: Motion, view: FrameView) -> FrameEstimate | None:
        """The newest estimate that has ended since the last frame."""
        if os.getpid() not in self._pools:
            self._pools[os.getpid()], self._pending = ThreadPoolExecutor(1), None
        seen = self._collect(motion.seconds)
        if motion.wants_estimate and not self._pending:
            self._watcher.estimated(motion)
            self._pending = self._pools[os.getpid()].submit(
                estimate_of, self.enhancer, self.space, view.preview()
            )
            self._origin = max(self._origin, time.monotonic() - PATIENCE * motion.seconds)
            # New colours are worth most of a frame's time: the old correction may burn them.
            if motion.novelty > 1 and motion.pace > 1:
                newer = self._collect(motion.seconds + min(motion.step, USUAL_STEP))
                seen = seen if newer is None else newer
        return seen

    def _collect(self, seconds: float) -> FrameEstimate | None:
        """Frames that come faster than their timestamps wait here, lest they outrun the method."""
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
        if not enhancer.sees_preview:
            return enhancer(pixels)
        step = max(1, len(pixels) // (8 * THUMBNAIL[0]))
        with enhancer.running():
            thumbnail = Preview.of(pixels[::step, ::step], THUMBNAIL)
            now = time.monotonic() if timestamp is None else timestamp
            view = FrameView(now, pixels.shape, thumbnail, lambda: enhancer.preview(pixels))
            return enhancer.edited(self._steadier.correction(view)).apply_to_array(pixels)

    def close(self) -> None:
        self._steadier.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""Enhancing a sequence of frames: the method runs a few times a second, and colour stays steady."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from uieplug import ops
from uieplug.correction import Correction, Preview
from uieplug.correction.temporal import CutDetector, Smoother
from uieplug.media.colour import ColourSpace
from uieplug.media.photo import Pixels
from uieplug.pipeline.enhancer import Enhancer, checked_image, load

SECONDS_BETWEEN_LOOKS = 0.25
THUMBNAIL = 9, 16


class Steadier:
    """Gives each frame its Correction. With `in_background`, only a new scene has to wait."""

    def __init__(
        self, enhancer: Enhancer, space: ColourSpace | None = None, *, in_background: bool
    ) -> None:
        self.enhancer, self.space = enhancer, space
        self._cuts, self._smoother = CutDetector(), Smoother(Correction(torch.zeros(12, 1, 1)))
        self._pool = ThreadPoolExecutor(1) if in_background else None
        self._pending: Future[Correction] | None = None
        self._looked = self._seen = 0.0

    def correction(
        self, now: float, thumbnail: Tensor, preview: Callable[[], Tensor]
    ) -> Correction:
        """`thumbnail` and `preview()` are (3, h, w) RGB; `now` is in seconds."""
        elapsed, self._seen = max(0.0, now - self._seen), now
        if self._cuts.starts_scene(thumbnail):
            self._pending, self._looked = None, now
            self._smoother = Smoother(self._look(preview()))
            return self._smoother.current
        if self._pending and self._pending.done():
            self._aim(self._pending.result())
            self._pending = None
        if not self._pending and not 0 <= now - self._looked < SECONDS_BETWEEN_LOOKS:
            self._looked = now
            if self._pool:
                self._pending = self._pool.submit(self._look, preview())
            else:
                self._aim(self._look(preview()))
        return self._smoother.advance(elapsed, thumbnail)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()

    def _aim(self, target: Correction) -> None:
        if target.grid.shape == self._smoother.current.grid.shape:
            self._smoother.target = target
        else:  # the frames have changed shape
            self._smoother = Smoother(target)

    def _look(self, planes: Tensor) -> Correction:
        with self.enhancer.running():
            planes = planes.to(self.enhancer.device)
            change = self.enhancer.change(planes, self.space)
            return Correction.fit_coarse(
                Preview(planes), change, self.space.white if self.space else 1
            )


class LiveEnhancer:
    """Enhances a camera's frames one by one. It takes the arguments of `uieplug.load`.

    The method runs on a thread of its own, so a call costs little more than copying the frame.
    With `in_background=False` it runs in the call, and a recording always gives the same result.
    """

    def __init__(self, *arguments: Any, in_background: bool = True, **settings: Any) -> None:
        self.enhancer = load(*arguments, **settings)
        self._steadier = Steadier(self.enhancer, in_background=in_background)

    def __call__(self, frame: ArrayLike, timestamp: float | None = None) -> Pixels:
        """An RGB (H, W, 3) array in, and the same out. `timestamp`, in seconds, defaults to now."""
        array, enhancer = checked_image(frame), self.enhancer
        if enhancer.working_size is None:
            return enhancer(array)
        dtype = np.float32 if array.dtype.kind == "f" else array.dtype
        pixels = torch.from_numpy(np.require(array, dtype, ["C", "W"]))
        step = max(1, len(pixels) // (8 * THUMBNAIL[0]))
        with enhancer.running():
            correction = self._steadier.correction(
                time.monotonic() if timestamp is None else timestamp,
                ops.shrink(pixels[::step, ::step], *THUMBNAIL),
                lambda: enhancer.preview(pixels).planes,
            )
            return (
                correction.apply(pixels, enhancer.strength).numpy().astype(array.dtype, copy=False)
            )

    def close(self) -> None:
        self._steadier.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

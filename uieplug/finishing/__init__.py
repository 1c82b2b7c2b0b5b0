"""What is done to a picture after its Correction and Grade, and needs neighbouring pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from uieplug.correction.grade.curves import Space
from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.operators.yuv import Planes
from uieplug.finishing.dehaze import Dehaze
from uieplug.finishing.denoise import Denoise, DenoiseLuma
from uieplug.finishing.despeckle import Despeckle
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.pyramid import BANDS
from uieplug.finishing.samples import Samples
from uieplug.finishing.sharpen import Sharpen
from uieplug.finishing.stage import Stage
from uieplug.finishing.tones import Highlights, Shadows
from uieplug.runtime import memory, native
from uieplug.runtime.backend import takes_kernels

STAGES: tuple[type[Stage[Any]], ...] = (
    Despeckle,
    Denoise,
    DenoiseLuma,
    Sharpen,
    Dehaze,
    Shadows,
    Highlights,
)
"""In the order in which they run, which is also that of `kStages` in the kernel."""

ALIGNMENT = 1 << BANDS  # a part begins on a multiple, so that its bands line up with the whole's
TWIN_ROWS = 1024  # at a time, so that a large photo takes little memory


def finished_pixels(
    whole: WholePicture, stages: Sequence[Stage[Any]], part: Window | None
) -> Pixels:
    """All of an RGB picture, or a part of it."""
    (pixels,) = whole.samples.planes
    part = part or Window.of(pixels)
    window = _with_margins(part, stages)
    out = memory.empty((window.height, window.width, 3), pixels.dtype)
    finish(whole, stages, window, Samples([out]))
    return np.ascontiguousarray(out[part.within(window).slices])


def finish_planes(
    whole: WholePicture, stages: Sequence[Stage[Any]], part: Window | None, out: Planes
) -> None:
    """Fills a frame's planes: all of them, or at least a part."""
    window = _with_margins(part or Window.of(out[0]), stages)
    finish(whole, stages, window, Samples(out, whole.samples.yuv).cut(window))


def finish(whole: WholePicture, stages: Sequence[Stage[Any]], window: Window, out: Samples) -> None:
    """Fills `out` with what lies in `window`. The kernel runs all stages in one pass."""
    source, measured = whole.samples.cut(window), [stage.measured(whole) for stage in stages]
    if (out.size, out.yuv, out.planes[0].dtype) != (
        source.size,
        source.yuv,
        source.planes[0].dtype,
    ):
        raise ValueError("the result must be of the size and kind of what is finished")
    if takes_kernels():
        own = {type(s): s.settings(m, window) for s, m in zip(stages, measured, strict=True)}
        each = (own.get(kind, np.zeros(0)) for kind in STAGES)
        packed = np.concatenate([np.append(len(x), x) for x in each], dtype=np.float32)
        native.call("finish", *source.arguments, packed, *out.pointers, out.steps)
        return
    for top in range(0, window.height, TWIN_ROWS):
        rows = window._replace(top=window.top + top, height=min(TWIN_ROWS, window.height - top))
        wider = _with_margins(rows, stages)
        before = whole.samples.cut(wider)
        picture, after = before.opponents(), before.empty_like()
        for stage, own_measures in zip(stages, measured, strict=True):
            picture = stage.twin(picture, own_measures, wider)
        after.fill(picture, before)
        made = after.cut(rows.within(wider)).planes
        for plane, part in zip(out.cut(rows.within(window)).planes, made, strict=True):
            plane[:] = part


def finished_colours(colours: Floats, space: Space | None, stages: Sequence[Stage[Any]]) -> Floats:
    """As much of the stages as a table can hold, for (H, W, 3) colours."""
    before = Samples([colours])
    picture, after = before.opponents(), before.empty_like()
    for stage in stages:
        picture = stage.as_a_curve(picture, space)
    after.fill(picture, before)
    return after.planes[0]


def _with_margins(part: Window, stages: Sequence[Stage[Any]]) -> Window:
    return part.grown(sum(stage.margin for stage in stages), ALIGNMENT)

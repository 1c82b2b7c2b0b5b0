"""A Correction applied to a video frame's own Y, U and V planes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.graded import NO_CHANGE, Grading
from uieplug.correction.operators.grid import apply_grid, no_larger_than
from uieplug.correction.operators.knee import KNEE
from uieplug.correction.operators.table import apply_table, padded_table
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels
from uieplug.values import frozen

Planes = Sequence[NDArray[Any]]
"""Y, U and V, of uint8 or uint16."""


@frozen()
class YUV:
    """How a frame's samples stand for RGB."""

    red_share: float
    blue_share: float
    """Of luma: Kr and Kb."""
    bits: int = 8
    full_range: bool = False
    shifts: tuple[int, int] = (1, 1)
    """A chroma sample covers two rows, and two columns, where these are 1."""
    white: float = 1.0
    """Diffuse white, past which no channel is raised. In HDR, highlights lie above it."""

    @property
    def peak(self) -> int:
        return 2**self.bits - 1

    @cached_property
    def from_rgb(self) -> Floats:
        """float32 3×4, from (R, G, B, 1) in [0, 1] to samples."""
        luma = np.array([self.red_share, 1 - self.red_share - self.blue_share, self.blue_share])
        red, _, blue = np.eye(3)
        rows = (
            luma,
            (blue - luma) / (2 - 2 * self.blue_share),
            (red - luma) / (2 - 2 * self.red_share),
        )
        step = 2 ** (self.bits - 8)
        spans = [self.peak] * 3 if self.full_range else [219 * step, 224 * step, 224 * step]
        zeros = [0 if self.full_range else 16 * step, 128 * step, 128 * step]
        return np.column_stack([np.diag(spans) @ rows, zeros]).astype(np.float32, order="C")

    @cached_property
    def to_rgb(self) -> Floats:
        inverse = np.linalg.inv(self.from_rgb[:, :3].astype(float))
        matrix = np.column_stack([inverse, -inverse @ self.from_rgb[:, 3]])
        return matrix.astype(np.float32, order="C")

    def rgb(self, samples: Floats) -> Floats:
        """From (3, h, w) samples to (3, h, w) RGB, which may lie outside [0, 1]."""
        return _mixed(self.to_rgb, samples) + self.to_rgb[:, 3, None, None]


def apply_grid_yuv(
    planes: Planes,
    yuv: YUV,
    grid: Floats,
    strength: float,
    out: Planes,
    knee: float = KNEE,
    grading: Grading | None = None,
) -> None:
    """`apply_grid` or `apply_graded` on the RGB that three planes stand for, written to `out`.

    Pixels that share a chroma sample also share a matrix.
    """
    _check(planes, yuv, out)
    height, width = planes[0].shape
    grid = no_larger_than(grid, *planes[1].shape)
    grid = grading.with_water(grid, *planes[1].shape) if grading else grid
    if not _suit_the_kernel(planes, out):
        scaled = grid[:12].copy()  # for RGB in which diffuse white is 1
        scaled[3::4] /= yuv.white

        def correct(rgb: Floats) -> Floats:
            down, across = (1 << shift for shift in yuv.shifts)
            rgb = np.pad(rgb, ((0, -height % down), (0, -width % across), (0, 0)))
            for y, x in np.ndindex(down, across):
                raw = rgb[y::down, x::across]
                result = yuv.white * apply_grid(raw / yuv.white, scaled, strength, knee)
                raw[:] = grading.twin(result, raw, grid) if grading else result
            return rgb[:height, :width]

        # A Grade may colour a highlight, which takes one of its channels past diffuse white.
        return change_in_rgb(planes, replace(yuv, white=1) if grading else yuv, correct, out)
    mapping = grading.mapping.packed(1) if grading else (None, None)
    return _run_kernel(planes, yuv, out, grid, *grid.shape, strength, knee, None, 0, *mapping)


def apply_table_yuv(
    planes: Planes, yuv: YUV, table: Floats, strength: float, out: Planes, knee: float = KNEE
) -> None:
    """`apply_table` on the RGB that three planes stand for. In HDR, `knee` must be 0."""
    _check(planes, yuv, out)
    if not _suit_the_kernel(planes, out):

        def correct(rgb: Floats) -> Floats:
            after = np.minimum(apply_table(rgb, table, 1, knee), np.maximum(rgb, yuv.white))
            return rgb + strength * (after - rgb)

        return change_in_rgb(planes, yuv, correct, out)
    grid, bends = (NO_CHANGE, *NO_CHANGE.shape), (padded_table(table), len(table))
    return _run_kernel(planes, yuv, out, *grid, strength, knee, *bends, None, None)


def _run_kernel(planes: Planes, yuv: YUV, out: Planes, *correction: object) -> None:
    steps = [plane.strides[0] // plane.itemsize for plane in (*planes[:2], *out[:2])]
    layout = (1, 1, *planes[0].shape), steps, *yuv.shifts
    colours = yuv.to_rgb, yuv.from_rgb, yuv.peak, yuv.white
    native.call("apply_correction_yuv", *planes, *layout, *colours, *correction, *out)


def change_in_rgb(
    planes: Planes, yuv: YUV, correct: Callable[[Floats], Floats], out: Planes
) -> None:
    """The twin: any correction of (H, W, 3) RGB floats, of which only the change goes back."""
    _check(planes, yuv, out)
    height, width = planes[0].shape
    down, across = (1 << shift for shift in yuv.shifts)
    spread = (plane.repeat(down, 0).repeat(across, 1)[:height, :width] for plane in planes[1:])
    rgb = yuv.rgb(np.stack([planes[0], *spread], dtype=np.float32))
    shown = rgb.clip(0, 1)
    corrected = correct(np.dstack(tuple(shown))).transpose(2, 0, 1).copy()
    change = np.minimum(corrected, np.maximum(shown, yuv.white)) - shown
    # What lay beyond RGB would swallow the change, so it fades out as the change grows.
    change += np.minimum(255 * abs(change).max(0), 1) ** 2 * (shown - rgb)
    changes = _mixed(yuv.from_rgb, change)
    chroma = np.pad(changes[1:], ((0, 0), (0, -height % down), (0, -width % across)), mode="edge")
    pooled = sum(chroma[:, y::down, x::across] for y in range(down) for x in range(across))
    added = changes[0], *np.divide(pooled, down * across)
    for target, old, more in zip(out, planes, added, strict=True):
        target[:] = (old + more).clip(0, yuv.peak) + 0.5


def _mixed(matrix: Floats, planes: Floats) -> Floats:
    return np.einsum("ci,ihw->chw", matrix[:, :3], planes)


def _check(planes: Planes, yuv: YUV, out: Planes) -> None:
    if not set(yuv.shifts) <= {0, 1} or planes[0].dtype not in (np.uint8, np.uint16):
        raise ValueError(f"there is no YUV of {planes[0].dtype} with shifts of {yuv.shifts}")
    height, width = planes[0].shape
    chroma = -(-height >> yuv.shifts[0]), -(-width >> yuv.shifts[1])
    for plane, shape in zip([*planes, *out], [(height, width), chroma, chroma] * 2, strict=True):
        if plane.shape != shape or plane.dtype != planes[0].dtype:
            raise ValueError(
                f"a plane must be {planes[0].dtype} {shape}, not {plane.dtype} {plane.shape}"
            )
    if not all(plane.flags.writeable for plane in out):
        raise ValueError("the result's planes are read-only")


def _suit_the_kernel(planes: Planes, out: Planes) -> bool:
    return takes_kernels() and _are_in_rows(planes) and _are_in_rows(out)


def _are_in_rows(planes: Planes) -> bool:
    """The kernel takes dense rows, and one step from row to row for both U and V."""
    are_dense = all(plane.strides[1] == plane.itemsize and plane.flags.aligned for plane in planes)
    return are_dense and planes[1].strides[0] == planes[2].strides[0]

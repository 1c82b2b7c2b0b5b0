"""A Correction applied to a video frame's own Y, U and V planes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.backend import is_cpu_pixels
from uieplug.ops.grid import apply_correction, no_larger_than
from uieplug.ops.knee import KNEE
from uieplug.ops.library import expect
from uieplug.ops.native import launch


@dataclass(frozen=True)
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
    def from_rgb(self) -> Tensor:
        """3×4, from (R, G, B, 1) in [0, 1] to samples."""
        luma = torch.tensor([self.red_share, 1 - self.red_share - self.blue_share, self.blue_share])
        red, _, blue = torch.eye(3)
        rows = (
            luma,
            (blue - luma) / (2 - 2 * self.blue_share),
            (red - luma) / (2 - 2 * self.red_share),
        )
        step = 2 ** (self.bits - 8)
        spans = [self.peak] * 3 if self.full_range else [219 * step, 224 * step, 224 * step]
        zeros = [0 if self.full_range else 16 * step, 128 * step, 128 * step]
        return torch.column_stack(
            [torch.stack(rows) * torch.tensor(spans)[:, None], torch.tensor(zeros)]
        )

    @cached_property
    def to_rgb(self) -> Tensor:
        inverse = self.from_rgb[:, :3].inverse()
        return torch.column_stack([inverse, -inverse @ self.from_rgb[:, 3]]).contiguous()

    def rgb(self, samples: Tensor) -> Tensor:
        """From (..., 3) float samples. It may lie outside [0, 1]."""
        return F.linear(samples, self.to_rgb[:, :3].to(samples), self.to_rgb[:, 3].to(samples))


def apply_correction_yuv(
    planes: Sequence[Tensor],
    yuv: YUV,
    grid: Tensor,
    strength: float,
    out: Sequence[Tensor],
    knee: float = KNEE,
) -> None:
    """`apply_correction` on the RGB that three planes stand for, written to the planes `out`."""
    height, width = planes[0].shape
    chroma = -(-height >> yuv.shifts[0]), -(-width >> yuv.shifts[1])
    for plane, shape in zip([*planes, *out], [(height, width), chroma, chroma] * 2, strict=True):
        expect("each plane", plane, shape, planes[0])
    rows_are_dense = all(plane.stride(1) == 1 for plane in (*planes, *out))
    steps_agree = planes[1].stride(0) == planes[2].stride(0) and out[1].stride(0) == out[2].stride(
        0
    )
    if not (
        rows_are_dense
        and steps_agree
        and not planes[0].is_floating_point()
        and is_cpu_pixels(planes[0])
    ):
        scaled = grid.clone()  # for RGB in which diffuse white is 1
        scaled[3::4] /= yuv.white

        def correct(rgb: Tensor) -> Tensor:
            return yuv.white * apply_correction(rgb / yuv.white, scaled, knee=knee)

        return change_in_rgb(planes, yuv, correct, strength, out)
    expect("grid", grid, (12, *grid.shape[-2:]), yuv.to_rgb)
    grid = no_larger_than(grid, height, width).contiguous()
    steps = [plane.stride(0) for plane in (*planes[:2], *out[:2])]
    layout = (
        (1, 1, height, width),
        steps,
        *map(bool, yuv.shifts),
        yuv.to_rgb,
        yuv.from_rgb,
        yuv.peak,
        yuv.white,
    )
    return launch(
        "apply_correction_yuv", *planes, *layout, grid, *grid.shape[1:], strength, knee, *out
    )


def change_in_rgb(
    planes: Sequence[Tensor],
    yuv: YUV,
    correct: Callable[[Tensor], Tensor],
    strength: float,
    out: Sequence[Tensor],
) -> None:
    """The twin: any correction of (H, W, 3) RGB floats, of which only the change goes back."""
    height, width = planes[0].shape
    down, across = (1 << shift for shift in yuv.shifts)
    luma, *chroma = (plane.float() for plane in planes)
    spread = [
        c.repeat_interleave(down, 0).repeat_interleave(across, 1)[:height, :width] for c in chroma
    ]
    rgb = yuv.rgb(torch.stack([luma, *spread], dim=2))
    shown = rgb.clamp(0, 1)
    change = strength * (correct(shown).minimum(shown.clamp(min=yuv.white)) - shown)
    # What lay beyond RGB would swallow the change, so it fades out as the change grows.
    change += (255 * change).square().amax(2, keepdim=True).clamp(max=1) * (shown - rgb)
    changes = (change @ yuv.from_rgb[:, :3].T.to(change)).permute(2, 0, 1)
    pooled = F.avg_pool2d(changes[1:], (down, across), ceil_mode=True, count_include_pad=False)
    for target, old, added in zip(out, (luma, *chroma), (changes[0], *pooled), strict=True):
        target.copy_((old + added).clamp(0, yuv.peak) + 0.5)

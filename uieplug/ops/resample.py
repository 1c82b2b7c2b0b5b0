"""Changes of size inside the networks."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.backend import is_cpu_inference
from uieplug.ops.native import channels_last, launch, new_map


def resize(x: Tensor, size: Sequence[int]) -> Tensor:
    """Bilinear interpolation to (height, width)."""
    if not is_cpu_inference(x):
        return F.interpolate(x, size=tuple(size), mode="bilinear")
    out = new_map(x, x.shape[0], x.shape[1], *size)
    launch("resize", channels_last(x), x.shape, *size, out)
    return out


def max_pool(x: Tensor) -> Tensor:
    """2×2 max pooling that keeps an odd last row and column."""
    if not is_cpu_inference(x):
        return F.max_pool2d(x, 2, ceil_mode=True)
    n, c, h, w = x.shape
    out = new_map(x, n, c, (h + 1) // 2, (w + 1) // 2)
    launch("max_pool", channels_last(x), x.shape, out)
    return out


def cell_statistics(picture: Tensor, cell: int) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, variance and minimum of each square cell; those at the far edges may be smaller."""
    if not is_cpu_inference(picture):
        means, squares = (
            F.avg_pool2d(x, cell, ceil_mode=True, count_include_pad=False)
            for x in (picture, picture * picture)
        )
        minima = -F.max_pool2d(-picture, cell, ceil_mode=True)
        return means, (squares - means * means).relu(), minima
    n, c, h, w = picture.shape
    means, variances, minima = picture.new_empty((3, n, c, -(-h // cell), -(-w // cell)))
    launch("cell_statistics", picture.contiguous(), picture.shape, cell, means, variances, minima)
    return means, variances, minima


def adaptive_mean(x: Tensor, height: int, width: int) -> Tensor:
    """`adaptive_avg_pool2d`, in a form that can also be exported with a free size."""
    if not torch.compiler.is_exporting():
        return F.adaptive_avg_pool2d(x, (height, width))

    def windows(outputs: int, inputs: int) -> Tensor:
        output, input = torch.arange(outputs)[:, None], torch.arange(inputs)
        inside = ((input + 1) * outputs > output * inputs) & (
            input * outputs < (output + 1) * inputs
        )
        return F.normalize(inside.to(x), p=1)

    return windows(height, x.shape[2]) @ (x @ windows(width, x.shape[3]).T)

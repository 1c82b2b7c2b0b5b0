"""The last step of the `compact` networks: smooth local colour matrices over several planes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.backend import is_cpu_float, is_observed
from uieplug.ops.library import define, expect, expect_map, link_backward
from uieplug.ops.native import launch


def mix_colours(pictures: Tensor, grid: Tensor) -> Tensor:
    """RGB from (N, C, H, W) planes, through (N, 3 × (C + 1), h, w) matrices with offsets."""
    h, w = pictures.shape[2:]
    # The kernels only enlarge, and give the gradient of the grid alone.
    if (
        is_cpu_float(pictures)
        and not pictures.requires_grad
        and grid.shape[2] <= h
        and grid.shape[3] <= w
    ):
        return (_operator if is_observed(grid) else _run)(pictures, grid)
    return _twin(pictures, grid)


def _twin(pictures: Tensor, grid: Tensor) -> Tensor:
    _, c, h, w = pictures.shape
    enlarged = F.interpolate(grid.contiguous(), (h, w), mode="bilinear")
    *gains, out = enlarged.unflatten(1, (3, c + 1)).unbind(2)
    for gain, plane in zip(gains, pictures.split(1, dim=1), strict=True):
        out = torch.addcmul(out, gain, plane)
    return out


def _allocate(pictures: Tensor, grid: Tensor) -> Tensor:
    expect_map("grid", grid)
    n, c, h, w = pictures.shape
    expect("grid", grid, (n, 3 * (c + 1), *grid.shape[2:]), pictures)
    return pictures.new_empty((n, 3, h, w))


def _run(pictures: Tensor, grid: Tensor) -> Tensor:
    out = _allocate(pictures, grid)
    launch(
        "mix_colours",
        pictures.contiguous(),
        pictures.shape,
        grid.contiguous(),
        *grid.shape[2:],
        out,
    )
    return out


def _allocate_gradient(grad: Tensor, pictures: Tensor, grid: Tensor) -> Tensor:
    expect("grad", grad, _allocate(pictures, grid).shape, pictures)
    return grid.new_empty(grid.shape)


def _run_backward(grad: Tensor, pictures: Tensor, grid: Tensor) -> Tensor:
    out = _allocate_gradient(grad, pictures, grid)
    launch(
        "mix_colours_backward",
        grad.contiguous(),
        pictures.contiguous(),
        pictures.shape,
        *grid.shape[2:],
        out,
    )
    return out


_operator = define("mix_colours(Tensor pictures, Tensor grid) -> Tensor", _run, _allocate)
_backward = define(
    "mix_colours_backward(Tensor grad, Tensor pictures, Tensor grid) -> Tensor",
    _run_backward,
    _allocate_gradient,
)
link_backward(_operator, lambda *tensors: (None, _backward(*tensors)), _twin)

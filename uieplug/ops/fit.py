"""Fitting local colour matrices to what an enhancer did to a preview."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.backend import is_cpu_inference
from uieplug.ops.library import expect
from uieplug.ops.native import launch

RADIUS = 2
EPSILON = 1e-4
"""Where a window's colours vary by less than this, its matrix is the whole picture's."""
MAX_GAIN = 6.0
"""The longest that a row of a matrix may be, which bounds what it does to noise."""


def fit_correction(preview: Tensor, change: Tensor, weight: Tensor | None = None) -> Tensor:
    """The (12, h, w) grid with which `apply_correction` adds `change` to a (3, h, w) picture.

    Each cell's matrix is a ridge regression over its window, drawn towards the whole picture's
    matrix: drawn towards zero, it would leave fine texture in flat areas uncorrected. What the
    matrix misses goes into the cell's offset. `weight`, (h, w), is each pixel's say in the fit.
    """
    _, height, width = preview.shape
    weight = torch.ones_like(preview[0]) if weight is None else weight
    expect("change", change, (3, height, width), preview)
    expect("weight", weight, (height, width), preview)
    prior = _global_matrix(preview, change, weight)
    if not is_cpu_inference(change):
        return _fit_twin(preview, change, weight, prior)
    grid = preview.new_empty((12, height, width))
    inputs = preview.contiguous(), change.contiguous(), weight.contiguous()
    launch("fit_correction", *inputs, height, width, prior, RADIUS, EPSILON, MAX_GAIN, grid)
    return grid


def _global_matrix(preview: Tensor, change: Tensor, weight: Tensor) -> Tensor:
    # Every third pixel each way is plenty for nine numbers.
    step = 3 if min(weight.shape) >= 64 else 1
    samples = torch.cat([preview[:, ::step, ::step], change[:, ::step, ::step]]).flatten(1).double()
    shares = F.normalize(weight[::step, ::step].flatten().double(), p=1, dim=0)
    centred = samples - (samples @ shares)[:, None]
    covariance = (centred * shares) @ centred[:3].T
    ridge = covariance[:3] + EPSILON / 100 * torch.eye(3).to(samples)
    return torch.linalg.solve_ex(ridge, covariance[3:].T)[0].T.to(preview.dtype).contiguous()


def _fit_twin(preview: Tensor, change: Tensor, weight: Tensor, prior: Tensor) -> Tensor:
    _, height, width = preview.shape
    missed = change - torch.einsum("ci,ihw->chw", prior, preview)
    terms = torch.cat([torch.ones_like(preview[:1]), preview, missed]) * weight
    products = torch.cat([terms[:, None], terms[:, None] * preview], dim=1)  # (7, 4, h, w)
    sums = F.pad(products, [RADIUS] * 4).unfold(2, height, 1).sum(2).unfold(2, width, 1).sum(2)
    means = sums / sums[0, 0].clamp(min=1e-6)
    covariance = means[1:, 1:] - means[1:, :1] * means[0, 1:]

    # Gauss-Jordan elimination on whole planes: far faster than a batch of tiny solves.
    ridge = covariance[:3] + EPSILON * torch.eye(3).to(preview)[..., None, None]
    system = torch.cat([ridge, covariance[3:].transpose(0, 1)], dim=1)
    for pivot in range(3):
        row = system[pivot] / system[pivot, pivot]
        system = torch.addcmul(system, system[:, pivot, None], row, value=-1)
        system[pivot] = row

    matrices = prior[..., None, None] + system[:, 3:].transpose(0, 1)
    gain = matrices.square().sum(1, keepdim=True).sqrt()
    matrices = matrices * (MAX_GAIN / gain.clamp(min=MAX_GAIN))
    offsets = change - (matrices * preview).sum(1)
    return torch.cat([matrices, offsets[:, None]], dim=1).flatten(0, 1)

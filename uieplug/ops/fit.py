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
FLAT_GAIN, FLAT, TEXTURED = 0.5, 1.2 / 255, 3 / 255
"""The bound falls to FLAT_GAIN as a window's deviation falls from TEXTURED to FLAT: what the full
size holds there, in open water above all, is noise and the codec's streaks."""
ONE_MATRIX = 0.5 / 255


def fit_correction(preview: Tensor, change: Tensor, weight: Tensor | None = None) -> Tensor:
    """The (12, h, w) grid with which `apply_correction` adds `change` to a (3, h, w) picture.

    Each cell's matrix is a ridge regression over its window, drawn towards the whole picture's
    matrix: drawn towards zero, it would leave faint texture uncorrected. What the matrix
    misses goes into the cell's offset. `weight`, (h, w), is each pixel's say in the fit.
    """
    _, height, width = preview.shape
    weight = torch.ones_like(preview[0]) if weight is None else weight
    expect("change", change, (3, height, width), preview)
    expect("weight", weight, (height, width), preview)
    prior, missed = _global_matrix(preview, change, weight)
    # A method that is just one matrix has shown what it would do in flat places too.
    flat_gain = FLAT_GAIN + (MAX_GAIN - FLAT_GAIN) * max(0, 1 - missed / ONE_MATRIX)
    if not is_cpu_inference(change):
        return _fit_twin(preview, change, weight, prior, flat_gain)
    grid = preview.new_empty((12, height, width))
    inputs = preview.contiguous(), change.contiguous(), weight.contiguous()
    bounds = FLAT, flat_gain, TEXTURED, MAX_GAIN
    launch("fit_correction", *inputs, height, width, prior, RADIUS, EPSILON, *bounds, grid)
    return grid


def _global_matrix(preview: Tensor, change: Tensor, weight: Tensor) -> tuple[Tensor, float]:
    """The matrix, and the root mean square of what it misses."""
    # Every third pixel each way is plenty for nine numbers.
    step = 3 if min(weight.shape) >= 64 else 1
    samples = torch.cat([preview[:, ::step, ::step], change[:, ::step, ::step]]).flatten(1).double()
    shares = F.normalize(weight[::step, ::step].flatten().double(), p=1, dim=0)
    centred = samples - (samples @ shares)[:, None]
    # On the CPU: torch loads its CUDA solvers at first use, and not safely from several threads.
    covariance = ((centred * shares) @ centred.T).cpu()
    ridge = covariance[:3, :3] + EPSILON / 100 * torch.eye(3).to(covariance)
    matrix = torch.linalg.solve_ex(ridge, covariance[:3, 3:])[0].T
    residual = torch.cat([-matrix, torch.eye(3).to(matrix)], dim=1)
    missed = (residual @ covariance @ residual.T).trace().relu().div(3).sqrt()
    return matrix.to(preview).contiguous(), missed.item()


def _fit_twin(
    preview: Tensor, change: Tensor, weight: Tensor, prior: Tensor, flat_gain: float
) -> Tensor:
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
    deviation = covariance[:3].diagonal().mean(2).relu().sqrt()
    texture = ((deviation - FLAT) / (TEXTURED - FLAT)).clamp(0, 1)
    bound = flat_gain + (MAX_GAIN - flat_gain) * texture**2
    matrices = matrices * (bound / gain.maximum(bound))
    offsets = change - (matrices * preview).sum(1)
    return torch.cat([matrices, offsets[:, None]], dim=1).flatten(0, 1)

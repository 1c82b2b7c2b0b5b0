"""`correction.operators`' preview and local fit, on (N, 3, H, W) batches."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.correction.operators import fit


def shrink(pictures: Tensor, height: int, width: int) -> Tensor:
    """Exact area averages. `adaptive_avg_pool2d` would count whole pixels at a cell's edge."""
    return _shrink_rows(_shrink_rows(pictures, height).mT, width).mT.contiguous()


def _shrink_rows(pictures: Tensor, count: int) -> Tensor:
    total = pictures.shape[2]
    if total == count:
        return pictures
    # Edges in units of 1 / count of an input row, where all of them are whole numbers.
    starts = torch.arange(count, device=pictures.device)[:, None] * total
    rows = starts // count + torch.arange(-(-total // count) + 1, device=pictures.device)
    overlaps = torch.minimum((rows + 1) * count, starts + total) - (rows * count).maximum(starts)
    shares = overlaps.clamp(min=0).to(pictures.dtype) / total
    return (pictures[:, :, rows.clamp(max=total - 1)] * shares[..., None]).sum(3)


def fit_grid(preview: Tensor, change: Tensor) -> Tensor:
    """(N, 12, h, w): for each pixel, the 3×4 matrix that adds `change` there."""
    prior, missed = _global_matrix(preview, change)
    is_one_matrix = (1 - missed / fit.ONE_MATRIX).clamp(min=0)
    flat_gain = fit.FLAT_GAIN + (fit.MAX_GAIN - fit.FLAT_GAIN) * is_one_matrix

    def window_mean(x: Tensor) -> Tensor:
        return F.avg_pool2d(x, 2 * fit.RADIUS + 1, 1, fit.RADIUS, count_include_pad=False)

    terms = _centred(torch.cat([preview, change - _times(prior, preview)], 1))
    means = window_mean(terms)
    products = window_mean(_outer(terms).flatten(1, 2)).unflatten(1, (3, 6))
    covariance = products - _outer(means)
    matrices = prior + _regression(covariance, fit.EPSILON)

    deviation = _root((covariance[:, 0, :1] + covariance[:, 1, 1:2] + covariance[:, 2, 2:3]) / 3)
    texture = ((deviation - fit.FLAT) / (fit.TEXTURED - fit.FLAT)).clamp(0, 1)
    bound = flat_gain + (fit.MAX_GAIN - flat_gain) * texture**2
    matrices = matrices * (bound / _root(matrices.square().sum(2)).maximum(bound))[:, :, None]
    offsets = change - _times(matrices, preview)
    return torch.cat([matrices, offsets[:, :, None]], 2).flatten(1, 2)


def _global_matrix(preview: Tensor, change: Tensor) -> tuple[Tensor, Tensor]:
    """The matrix, and the root mean square of what it misses."""
    step = 3 if min(preview.shape[2:]) >= 64 else 1
    terms = _centred(torch.cat([preview, change], 1)[..., ::step, ::step])
    matrix = _regression(_outer(terms).mean((3, 4), keepdim=True), fit.EPSILON / 100)
    residual = terms[:, 3:] - _times(matrix, terms[:, :3])
    return matrix, _root(residual.square().mean((1, 2, 3), keepdim=True))


def _regression(covariance: Tensor, ridge: float) -> Tensor:
    """From (N, 3, 6, h, w), by Gauss-Jordan elimination on whole planes, as any device can."""
    eye = torch.eye(3, 6, dtype=covariance.dtype, device=covariance.device)[..., None, None]
    rows = list((covariance + ridge * eye).unbind(1))
    for pivot in range(3):
        unit = rows[pivot] / rows[pivot][:, pivot, None]
        rows = [unit if i == pivot else r - r[:, pivot, None] * unit for i, r in enumerate(rows)]
    return torch.stack(rows, 2)[:, 3:]


def _centred(terms: Tensor) -> Tensor:
    """Covariances stay as they are, and lose less to rounding."""
    return terms - terms.mean((2, 3), keepdim=True)


def _outer(terms: Tensor) -> Tensor:
    return terms[:, :3, None] * terms[:, None]


def _times(matrices: Tensor, colours: Tensor) -> Tensor:
    return (matrices * colours[:, None]).sum(2)


def _root(x: Tensor) -> Tensor:
    """With a finite gradient at 0."""
    return x.clamp(min=1e-12).sqrt()

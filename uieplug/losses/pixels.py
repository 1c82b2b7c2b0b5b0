"""Losses that compare pixels and their neighbourhoods."""

import torch
import torch.nn.functional as F
from torch import Tensor

WINDOW, SIGMA = 11, 1.5
C1, C2 = 0.01**2, 0.03**2


def ssim(x: Tensor, y: Tensor, stride: int = 1) -> Tensor:
    """Mean structural similarity (MCFR-Net's equation 12), where the Gaussian window fits.

    A `stride` takes only every so-many-th window each way, which is far cheaper and much the same.
    """
    with torch.autocast(x.device.type, enabled=False):  # variances cancel in half precision
        x = x.to(y.dtype)
        means = _means_by_products if x.is_cpu else _means_by_sums
        mean_x, mean_y, squares, product = means([x, y, x * x + y * y, x * y], stride)
        mean_squares, mean_product = mean_x**2 + mean_y**2, mean_x * mean_y
        luminance = (2 * mean_product + C1) / (mean_squares + C1)
        structure = (2 * (product - mean_product) + C2) / (squares - mean_squares + C2)
        return (luminance * structure).mean()


def _means_by_products(planes: list[Tensor], stride: int) -> list[Tensor]:
    down, across = (_window_matrix(planes[0], length)[::stride] for length in planes[0].shape[2:])
    return [down @ plane @ across.T for plane in planes]


def _means_by_sums(planes: list[Tensor], stride: int) -> list[Tensor]:
    """A card may round products and convolutions to TF32, in which variances cancel too."""
    x = torch.stack(planes)
    for axis in (3, 4):
        (window,) = _window_matrix(x, min(WINDOW, x.shape[axis]))
        x = (x.unfold(axis, len(window), stride) * window).sum(-1)
    return [*x]


def _window_matrix(like: Tensor, length: int) -> Tensor:
    """The window as a banded matrix: a product trains far faster than a three-channel filter."""
    size = min(WINDOW, length)
    at = torch.arange(length, device=like.device, dtype=like.dtype)
    distance = at - at[: length - size + 1, None] - (size - 1) / 2
    return F.normalize(
        torch.exp(-(distance**2) / (2 * SIGMA**2)) * (distance.abs() < size / 2), p=1
    )


def l1_ssim(result: Tensor, reference: Tensor, stride: int = 1) -> Tensor:
    """MCFR-Net's equation 10."""
    return 0.8 * (result - reference).abs().mean() + 0.2 * (1 - ssim(result, reference, stride))


def rms(result: Tensor, reference: Tensor) -> Tensor:
    """The mean over pictures of each one's root-mean-square error."""
    return ((result - reference).square().mean((1, 2, 3)) + 1e-6).sqrt().mean()


def added_purple(result: Tensor, reference: Tensor) -> Tensor:
    """How far red and blue both rise above green, beyond what they do in the reference."""

    def purple(picture: Tensor) -> Tensor:
        red, green, blue = picture.unbind(1)
        return torch.minimum(red, blue) - green

    return (purple(result) - purple(reference).relu()).relu().mean()

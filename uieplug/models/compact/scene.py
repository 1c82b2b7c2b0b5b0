"""What a raw picture tells of each of its pixels, for making its target."""

import torch
import torch.nn.functional as F
from torch import Tensor

ANCHORS = 16  # a side: the places whose values are averaged
REACH = 0.25  # of an average, as a share of the picture's side


def lightness(picture: Tensor) -> Tensor:
    return picture.mean(1, keepdim=True)


def ramp(x: Tensor, low: float, high: float) -> Tensor:
    return ((x - low) / (high - low)).clamp(0, 1)


def mean(values: Tensor, weights: Tensor) -> Tensor:
    """Each channel's, as (N, C, 1, 1)."""
    weights = weights + 1e-4
    return (values * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True)


def quantiles(values: Tensor, *shares: float) -> list[Tensor]:
    """Each channel's, as (N, C, 1, 1), from a sample of its pixels."""
    step = 1 + min(values.shape[2:]) // 128
    ordered = values[..., ::step, ::step].flatten(2).sort().values[..., None, None]
    return [ordered[:, :, round(share * (ordered.shape[2] - 1))] for share in shares]


def blur(x: Tensor, radius: int = 1) -> Tensor:
    return F.avg_pool2d(F.pad(x, [radius] * 4, "replicate"), 2 * radius + 1, 1)


class Scene:
    """The maps are (N, 1, H, W), from 0 to 1."""

    def __init__(self, raw: Tensor) -> None:
        self.raw = raw
        red, green, blue = raw.split(1, dim=1)
        truly_purple = ramp(red - green, 0.02, 0.07)  # water never leaves more red than green
        self.watery = ramp(torch.maximum(green, blue) - red, 0, 0.125) * (1 - truly_purple)
        self.greenish = ramp(green - blue, 0, 0.17)
        self.lacks_red = ramp((green - red) / (green + 0.05), 0.1, 0.35)
        means = raw.mean((2, 3), keepdim=True)
        pink = means[:, ::2].amin(1, keepdim=True) - means[:, 1:2]
        # (N, 1, 1, 1): 1 where a red filter has turned the shallows pink.
        self.pinkish = ramp(pink / (lightness(means) + 0.05), 0, 0.07)

        spread = lightness(raw.std((2, 3), keepdim=True)) + 0.01
        self._size = raw.shape[2] // 4, raw.shape[3] // 4
        self._colours = F.adaptive_avg_pool2d(raw - means, self._size)
        self._colours /= spread
        self._loose, self._strict = self._weights(likeness=1.5), self._weights(likeness=0.5)

        texture = _texture(raw)
        # (N, 1, 1, 1): 0 where there is nothing but water to see.
        self.content = ramp(lightness(texture).amax((2, 3), keepdim=True), 0.0007, 0.0025)
        self.open_water = self._open_water(texture)

    def around(self, values: Tensor, *, strict: bool = False) -> Tensor:
        """The average over nearby places of like colour, which leaves no halo round an object."""
        anchors = F.adaptive_avg_pool2d(values, ANCHORS).flatten(2)
        averages = anchors @ (self._strict if strict else self._loose).mT
        return F.interpolate(averages.unflatten(2, self._size), self.raw.shape[2:], mode="bilinear")

    def _open_water(self, texture: Tensor) -> Tensor:
        """Where the water's colour has far less texture than the things in the picture have."""
        usual, busiest = quantiles(lightness(texture), 0.8, 0.98)
        busy = torch.maximum(usual, 0.5 * busiest).clamp(0.001, 0.0025)
        smooth = 1 - ramp(texture.median(1, keepdim=True).values / busy, 0.13, 0.33)
        return ramp(self.around(smooth, strict=True), 0.1, 0.55) * self.watery

    def _weights(self, likeness: float) -> Tensor:
        axes = ((torch.arange(n, device=self.raw.device) + 0.5) / n / REACH for n in self._size)
        places = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(self.raw), -1, -1, -1)
        points = torch.cat([self._colours / likeness, places], dim=1)
        anchors = F.adaptive_avg_pool2d(points, ANCHORS).flatten(2)
        # The softmax of minus half the squared distance, without the term that cancels in it.
        nearness = points.flatten(2).mT @ anchors - anchors.square().sum(1, keepdim=True) / 2
        return (nearness - nearness.amax(2, keepdim=True)).clamp(min=-30).softmax(2)


def _texture(raw: Tensor) -> Tensor:
    """At each anchor, in a band that is too coarse for noise and too fine for the light's fall.

    It is a median, so that water with a few fish in it is smooth, and sand is not.
    """
    fine = F.interpolate(lightness(raw), (6 * ANCHORS,) * 2, mode="bilinear", antialias=True)
    # Nothing is padded before this, or a plain slope would seem textured at the edges.
    band = F.avg_pool2d(fine, 3, 1)[..., 1:-1, 1:-1] - F.avg_pool2d(F.avg_pool2d(fine, 3, 1), 3, 1)
    return F.pixel_unshuffle(F.pad(band.abs(), [2] * 4, "replicate"), 6)

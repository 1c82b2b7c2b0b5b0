"""What a raw picture and its labels tell of each pixel, for making its target."""

import torch
import torch.nn.functional as F
from torch import Tensor

ANCHORS = 8  # a side: the places whose values are averaged
REACH = 0.25  # of an average, as a share of the picture's side
LIKENESS = 1.5  # of an average, in colour, against the picture's spread
BANDS, BAND_WIDTH = 7, 0.17  # of distance; the width is a share of the things' range
LEAST_RANGE = 0.5  # in log distance: a flat seabed has no near and far to tell apart
TEXTURE_CELLS = 16


def lightness(picture: Tensor) -> Tensor:
    return picture.mean(1, keepdim=True)


def luma(picture: Tensor) -> Tensor:
    red, green, blue = picture.split(1, dim=1)
    return 0.25 * red + 0.67 * green + 0.08 * blue


def ramp(x: Tensor, low: float, high: float) -> Tensor:
    return ((x - low) / (high - low)).clamp(0, 1)


def mean(values: Tensor, weights: Tensor) -> Tensor:
    """Each channel's, as (N, C, 1, 1)."""
    weights = weights + 1e-4
    return (values * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True)


def quantiles(values: Tensor, *shares: float) -> list[Tensor]:
    """Each channel's, as (N, C, 1, 1), from a sample of its pixels."""
    step = 1 + min(values.shape[2:]) // 64
    ordered = values[..., ::step, ::step].flatten(2).sort().values[..., None, None]
    return [ordered[:, :, round(share * (ordered.shape[2] - 1))] for share in shares]


def blur(x: Tensor, radius: int = 1) -> Tensor:
    """A box filter, as two products with banded matrices, which is far faster than pooling."""
    places = (torch.arange(length, device=x.device) for length in x.shape[2:])
    down, across = (
        F.normalize(((at - at[:, None]).abs() <= radius).to(x.dtype), p=1) for at in places
    )
    return ((x @ across.T).mT @ down.T).mT.contiguous()


class Cues:
    """`scene` is (N, 2, H, W): water and distance. The maps here are (N, 1, H, W), from 0 to 1."""

    def __init__(self, raw: Tensor, scene: Tensor) -> None:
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
        # (N, 1, 1, 1): 0 where there is nothing but water to see.
        self.content = ramp(_busiest_texture(raw), 0.0007, 0.0025)

        water, distance = scene.split(1, dim=1)
        self.things = 1 - water
        # Water that a filter has turned pink, or a lamp brown, has no colour worth keeping.
        is_kept = (1 - truly_purple) * (1 - self.pinkish)
        # What lies beside the water and has its colour would become a halo if it counted as a
        # thing. And a seabed fades into the water over a wide stretch, not at a line.
        beside, fading = _like_water(water, raw, 1 / 14, 0.6), _like_water(water, raw, 1 / 5, 1.2)
        self.open_water = torch.maximum(water, beside) * is_kept
        self.fading = fading * is_kept

        self._size = raw.shape[2] // 4, raw.shape[3] // 4
        self._nearby = self._nearby_weights(self._small(raw - means))
        middle = mean(distance, self.things)
        extent = 3.5 * mean((distance - middle).square(), self.things).sqrt()
        self.farness = (0.5 + (distance - middle) / extent.clamp(min=LEAST_RANGE)).clamp(0, 1)
        centres = torch.linspace(0, 1, BANDS, device=raw.device).view(-1, 1, 1)
        self._bands = (-0.5 * ((self._small(self.farness) - centres) / BAND_WIDTH) ** 2).exp()

    def around(self, values: Tensor) -> Tensor:
        """The average over nearby places of like colour, which leaves no halo round an object."""
        anchors = F.adaptive_avg_pool2d(values, ANCHORS).flatten(2)
        return self._large(anchors @ self._nearby.mT)

    def at_same_distance(self, values: Tensor) -> Tensor:
        """The average over the things that are about as far away as each pixel."""
        weights = (self._bands * (self._small(self.things) + 1e-3)).flatten(2)
        means = self._small(values).flatten(2) @ F.normalize(weights, p=1, dim=2).mT
        return self._large(means @ F.normalize(self._bands.flatten(2), p=1))

    def _small(self, values: Tensor) -> Tensor:
        return F.interpolate(values, self._size, mode="bilinear")

    def _large(self, values: Tensor) -> Tensor:
        return F.interpolate(values.unflatten(2, self._size), self.raw.shape[2:], mode="bilinear")

    def _nearby_weights(self, colours: Tensor) -> Tensor:
        spread = lightness(colours.square().mean((2, 3), keepdim=True).sqrt()) + 0.01
        axes = ((torch.arange(n, device=colours.device) + 0.5) / n / REACH for n in self._size)
        places = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(colours), -1, -1, -1)
        points = torch.cat([colours / (LIKENESS * spread), places], dim=1)
        anchors = F.adaptive_avg_pool2d(points, ANCHORS).flatten(2)
        # The softmax of minus half the squared distance, without the term that cancels in it.
        nearness = points.flatten(2).mT @ anchors - anchors.square().sum(1, keepdim=True) / 2
        return (nearness - nearness.amax(2, keepdim=True)).clamp(min=-30).softmax(2)


def _like_water(water: Tensor, raw: Tensor, reach: float, tolerance: float) -> Tensor:
    """How far a pixel is within `reach` of open water, and within `tolerance` of its colour."""
    small = F.interpolate(
        torch.cat([raw * water, water], dim=1), scale_factor=0.25, mode="bilinear"
    )
    sums = blur(small, max(1, round(reach * min(small.shape[2:]))))
    colour, nearness = F.interpolate(sums, raw.shape[2:], mode="bilinear").split(3, dim=1)
    colour = colour / (nearness + 1e-3)
    spread = lightness((raw - raw.mean((2, 3), keepdim=True)).abs()).mean((2, 3), keepdim=True)
    apart = lightness((raw - colour).abs()) / (spread + 0.01)
    return ramp(nearness, 0.02, 0.45) * (1 - ramp(apart, tolerance / 4, tolerance))


def _busiest_texture(raw: Tensor) -> Tensor:
    """In a band that is too coarse for noise and too fine for the light's fall."""
    fine = F.interpolate(lightness(raw), (6 * TEXTURE_CELLS,) * 2, mode="bilinear", antialias=True)
    once = blur(fine)
    # The edges are cut off, or a plain slope would seem textured there.
    band = (once - blur(once))[..., 3:-3, 3:-3]
    return F.avg_pool2d(band.abs(), 6).amax((2, 3), keepdim=True)

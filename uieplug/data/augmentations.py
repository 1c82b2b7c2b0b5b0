"""Lets a few hundred real photos stand in for dives and cameras that they do not show.

A target is made from each altered picture, just as from a photo.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def other_waters(raw: Tensor) -> Tensor:
    gains = _draw(raw, (0.1, 1), (0.75, 1.2), (0.4, 1.4))
    floors = _draw(raw, (0, 0.25), (0, 0.02), (0, 0.1))
    bluer = raw * gains - floors
    greener = raw * _draw(raw, (0.1, 1.3), (0.9, 1.3), (0.1, 0.9)) - floors / 2
    return _some(raw, (0.2, bluer), (0.2, greener), (0.12, murky(raw)))


def other_cameras(raw: Tensor, balanced: Tensor) -> Tensor:
    balanced = raw.lerp(balanced, _draw(raw, (0.1, 1.15)).clamp(max=1))
    return _some(
        raw,
        (0.18, balanced),
        (0.07, silty(balanced)),
        (0.09, processed(raw)),
        (0.08, underexposed(balanced)),
        (0.06, raw * _draw(raw, (1.1, 1.6))),
        (0.04, through_red_filter(raw.lerp(balanced, 0.5))),
        (0.02, balanced.mean(1, keepdim=True)),
    )


def with_tape(raw: Tensor, water: Tensor) -> Tensor:
    """Lays a white tape or slate over some seabeds. It is lit as the seabed is, and far paler."""
    y, x = _places(raw)
    angle = _draw(raw, (0, math.pi))
    across = (x * angle.cos() + y * angle.sin() - _draw(raw, (-0.6, 0.6))).abs()
    along = (y * angle.cos() - x * angle.sin() - _draw(raw, (-0.6, 0.6))).abs()
    width = _draw(raw, (0.01, 0.2))
    length = torch.where(width < 0.11, 2, 1.4 * width)
    width = torch.where(width < 0.11, 0.5 * width, width)
    is_chosen = (_draw(raw, (0, 1)) < 0.1) & (_mean(water) < 0.1)
    tape = (100 * torch.minimum(width - across, length - along)).clamp(0, 1) * is_chosen
    light = raw.mean((2, 3), keepdim=True) + 0.05
    white = (light / light.amax(1, keepdim=True)) ** 0.7 * _draw(raw, (0.8, 1.1))
    dimmed = raw * torch.where(is_chosen, _draw(raw, (0.4, 0.9)), 1)
    return dimmed.lerp(white.clamp(max=1), tape)


def above_the_surface(photos: Tensor) -> tuple[Tensor, Tensor]:
    """For split shots: photos taken in air, most under a drawn sky, and where the air is."""
    y, x = _places(photos)

    def waves(count: int, height: float) -> Tensor:
        knots = torch.randn_like(photos[:, :1, :1, :count]) * _draw(photos, (0, height))
        return F.interpolate(knots, (1, len(x)), mode="bicubic")

    def noise(side: int) -> Tensor:
        cells = photos.new_empty(len(photos), 1, 2 * side, side).normal_()
        return F.interpolate(cells, photos.shape[2:], mode="bilinear")

    surface = _draw(photos, (-0.6, 0.2)) + _draw(photos, (-0.15, 0.15)) * x + waves(5, 0.08)
    blue = _draw(photos, (0.15, 0.5), (0.45, 0.65), (0.75, 0.98))
    pale = _draw(photos, (0.6, 0.97)) + _draw(photos, (-0.05, 0.02), (0, 0), (-0.02, 0.05))
    cloud = (noise(3) + 0.5 * noise(8) + 0.25 * noise(20)) * _draw(photos, (0, 0.7))
    paleness = cloud + _draw(photos, (-0.3, 1)) + 0.4 * (y - surface + 0.5)
    sky = blue.lerp(pale + 0.04 * noise(10), paleness.clamp(0, 1))
    skyline = surface - _draw(photos, (-0.2, 1.2)) + waves(9, 0.12) + waves(30, 0.03)
    air = photos.lerp(sky.clamp(0, 1), (60 * (skyline - y)).clamp(0, 1))
    return air, ((surface - y) * _draw(photos, (20, 100))).clamp(0, 1)


def nudge(picture: Tensor, raw: Tensor, balanced: Tensor) -> Tensor:
    """A sixteenth of the way between raw and balanced, towards the end that is further off."""
    way = balanced - raw
    return way / 16 * _mean((0.5 * way - (picture - raw)) * way).sign()


def grain(pictures: Tensor) -> Tensor:
    """Noise for some of them. Added to target and picture alike, it is not taken for texture."""
    return torch.randn_like(pictures) * _draw(pictures, (-0.06, 0.012)).relu()


def processed(picture: Tensor) -> Tensor:
    """With a compact camera's contrast, saturation and dark corners, and its blotchy shadows.

    The saturation takes green out of red, so that red is lowest where the water is brightest.
    """
    (height, width), (y, x) = picture.shape[2:], _places(picture)
    picture = picture * (1 - _draw(picture, (-0.15, 0.25)).relu() * (y**2 + x**2))
    level, middle = picture.mean(1, keepdim=True), _mean(picture)
    colours = (picture - level) * _draw(picture, (1.2, 2.2))
    level = middle * _draw(picture, (0.7, 1.15)) + (level - middle) * _draw(picture, (1, 2.5))
    blotches = F.interpolate(
        torch.randn_like(picture[:, :1, :12, :12]), (height, width), mode="bilinear"
    )
    clipped = (level + colours * (level / (middle + 0.01)).clamp(0.3, 1.2)).clamp(0, 1)
    return (clipped + blotches * _draw(picture, (0, 0.015), (0, 0), (0, 0.008))).clamp(0, 1)


def murky(picture: Tensor) -> Tensor:
    """Behind more water of its own colour."""
    veil = picture.mean((2, 3), keepdim=True).lerp(_draw(picture, (0.3, 0.7)), 0.2)
    return picture.lerp(veil, _draw(picture, (0.1, 0.5)))


def silty(picture: Tensor) -> Tensor:
    """Behind a grey haze, which adds to the light; squaring stands in for sRGB's curve."""
    veil = _draw(picture, (0.35, 0.65)) * _draw(picture, *[(0.88, 1.12)] * 3)
    return picture.square().lerp(veil.square(), _draw(picture, (0.2, 0.7))).sqrt()


def through_red_filter(picture: Tensor) -> Tensor:
    """From one that suits the depth to one that turns the shallows pink."""
    red, green, blue = picture.split(1, dim=1)
    red = red.square() + _draw(picture, (0, 0.25)) * green.square()  # the glass leaks green as red
    passed = torch.cat([green, blue], dim=1) * _draw(picture, (0.5, 0.85))
    filtered = torch.cat([red.sqrt(), passed * _draw(picture, (1, 1), (0.85, 1.2))], dim=1)
    return filtered * _mean(picture) / (_mean(filtered) + 0.01)


def underexposed(picture: Tensor) -> Tensor:
    dim = picture ** _draw(picture, (1, 1.7))
    return dim * (_draw(picture, (0.08, 0.22)) / (_mean(dim) + 0.01)).clamp(max=0.8)


def _some(pictures: Tensor, *others: tuple[float, Tensor]) -> Tensor:
    """The pictures, with a share of them replaced from each of the others."""
    which = _draw(pictures, (0, 1))
    for share, other in others:
        pictures, which = (
            torch.where((which >= 0) & (which < share), other, pictures),
            which - share,
        )
    return pictures.clamp(0, 1)


def _places(pictures: Tensor) -> tuple[Tensor, Tensor]:
    """(H, 1) and (W,), from -1 to 1."""
    y, x = (torch.linspace(-1, 1, n, device=pictures.device) for n in pictures.shape[2:])
    return y[:, None], x


def _mean(pictures: Tensor) -> Tensor:
    return pictures.mean((1, 2, 3), keepdim=True)


def _draw(pictures: Tensor, *ranges: tuple[float, float]) -> Tensor:
    """For each picture, one channel of a uniform value from each range."""
    return torch.cat([pictures.new_empty(len(pictures), 1, 1, 1).uniform_(*r) for r in ranges], 1)

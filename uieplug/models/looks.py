"""The targets that give the shipped networks their looks.

Published references are pale, with pink sand and purple water; the colour balance is vivid, but
turns blue water violet and shadows black. These targets take the best of each.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.balance import colour_balance, remove_purple, stretch

TONE_BINS = 32
TONE, CONTRAST, SATURATION = 0.17, 0.03, 0.08  # what the vivid look adds at a boldness of 1


def vivid(raw: Tensor, reference: Tensor, trust: Tensor, boldness: float) -> Tensor:
    """`trust`, (N, 1, 1, 1), is the reference's share."""
    evened = even_tones(colour_balance(raw).lerp(stretch(reference), trust), boldness * TONE)
    level = evened.mean(1, keepdim=True)
    # A network that is unsure settles for the average, which is duller than any one target.
    lift = CONTRAST * (level - 0.5) + SATURATION * (evened - level)
    return natural_hues((evened + boldness * lift).clamp(0, 1), raw)


def gentle(raw: Tensor, reference: Tensor, trust: Tensor, boldness: float) -> Tensor:
    """With the reference as it is, and nothing made bolder."""
    return natural_hues(colour_balance(raw).lerp(reference, trust), raw)


LOOKS = {"vivid": vivid, "gentle": gentle}


def natural_hues(picture: Tensor, raw: Tensor) -> Tensor:
    """Takes out the hues that stretching invents where the raw picture had the water's colour."""
    raw_red, raw_green, raw_blue = raw.split(1, dim=1)
    watery = (8 * (torch.maximum(raw_green, raw_blue) - raw_red)).clamp(0, 1)
    greenish = (6 * (raw_green - raw_blue)).clamp(0, 1)
    red, green, blue = remove_purple(picture, raw).split(1, dim=1)

    navy = (blue - green).relu() * greenish  # green water has no blue shadows
    green, blue = green + 0.2 * navy, blue - 0.7 * navy
    violet = (red - green + 0.8 * (blue - green)).relu().minimum(
        1.5 * (blue - green).relu()
    ) * watery
    red, green = red - 0.55 * violet, green + 0.15 * violet
    pink = (0.6 * (red - green) - (green - blue)).relu().minimum((red - green).relu()) * watery
    return torch.cat([red - 0.25 * pink, green + 0.2 * pink, blue - 0.15 * pink], dim=1).clamp(0, 1)


def even_tones(picture: Tensor, amount: float) -> Tensor:
    """Moves towards an equalised histogram, in which open water and darkness have little say."""
    level = picture.mean(1, keepdim=True)
    small = F.avg_pool2d(level, 2)
    texture = (small - F.avg_pool2d(small, 5, 1, 2, count_include_pad=False)).abs().clamp(max=0.02)
    bins = (small.flatten(1) * TONE_BINS).long().clamp(0, TONE_BINS - 1)
    counts = small.new_zeros(len(picture), TONE_BINS).scatter_add_(
        1, bins, texture.flatten(1) + 1e-3
    )
    slopes = (counts / counts.mean(1, keepdim=True)).clamp(0.3, 2.5)
    slopes = F.avg_pool1d(slopes[:, None], 5, 1, 2, count_include_pad=False)[:, 0]
    curve = F.pad(F.normalize(slopes, p=1).cumsum(1), (1, 0))

    at = level.flatten(1) * TONE_BINS
    below = at.long().clamp(0, TONE_BINS - 1)
    evened = curve.gather(1, below).lerp(curve.gather(1, below + 1), at - below).view_as(level)
    # Half as a gain and half as a shift, which keeps saturation about where it was.
    change = amount * (evened - level)
    return (picture + change * (0.5 + 0.5 * (picture + 0.05) / (level + 0.05))).clamp(0, 1)

"""The targets that give the shipped networks their looks.

Published references are pale, with pink sand and purple water; the colour balance is vivid, but has
faults of its own. These targets take the best of each.
"""

import torch.nn.functional as F
from torch import Tensor

from uieplug.models.compact.mends import Scene, lightness, mend
from uieplug.ops.balance import colour_balance, stretch

TONE_BINS = 32
# What the vivid look adds at a boldness of 1.
TONE, CONTRAST, CLARITY, SATURATION = 0.04, 0.03, 0.15, 0.18


def vivid(raw: Tensor, reference: Tensor, trust: Tensor, boldness: float) -> Tensor:
    """`trust`, (N, 1, 1, 1), is the reference's share."""
    scene = Scene(raw)
    evened = even_tones(colour_balance(raw).lerp(stretch(reference), trust), boldness * TONE)
    level = lightness(evened)
    detail = (level - scene.around(level)) * 4 * level * (1 - level)  # which must not clip
    # A network that is unsure settles for the average, which is duller than any one target.
    lift = CONTRAST * (level - 0.5) + CLARITY * detail + SATURATION * (evened - level)
    return mend((evened + boldness * lift).clamp(0, 1), scene)


def gentle(raw: Tensor, reference: Tensor, trust: Tensor, boldness: float) -> Tensor:
    """With the reference as it is, and nothing made bolder."""
    return mend(colour_balance(raw).lerp(reference, trust), Scene(raw))


LOOKS = {"vivid": vivid, "gentle": gentle}


def even_tones(picture: Tensor, amount: float) -> Tensor:
    """Moves towards an equalised histogram, in which open water and darkness have little say."""
    level = lightness(picture)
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

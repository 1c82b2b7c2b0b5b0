"""The soft toe and shoulder that keep a Correction from crushing and burning."""

import torch
from torch import Tensor

KNEE = 12 / 255
"""How near to black or white a result starts to bend, as a share of white. 0 clips instead."""


def roll_off(before: Tensor, after: Tensor, white: float, knee: float) -> Tensor:
    """Where samples land that a matrix takes from `before` to `after`.

    Within `knee` of black or white the way bends into a hyperbola, which sets off with a slope of
    1 and never arrives. For a sample that was that near already the bend starts at the sample, so
    no change is exact. A sample beyond black or white goes no further out.
    """
    start = after.clamp(before.clamp(max=knee * white), before.clamp(min=white - knee * white))
    excess = after - start
    end = torch.where(excess > 0, before.clamp(min=white), before.clamp(max=0))
    room = end - start
    return torch.where(excess == 0, after, end.addcdiv_(room.square(), room + excess, value=-1))

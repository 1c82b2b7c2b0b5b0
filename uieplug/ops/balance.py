"""The colour balance. It is the networks' baseline and first stage, so its definition is fixed."""

import torch
from torch import Tensor

from uieplug.ops.backend import is_cpu_inference
from uieplug.ops.library import expect_map
from uieplug.ops.native import launch

TAIL, MAX_GAIN = 0.003, 3.0


def colour_balance(picture: Tensor, tail: float = TAIL, max_gain: float = MAX_GAIN) -> Tensor:
    """Balances each picture of an RGB (N, 3, H, W) batch in [0, 1]."""
    expect_map("picture", picture, 3)
    if not (0 <= tail < 0.5 and max_gain >= 1):
        raise ValueError("the balance's tail must be in [0, 0.5) and its largest gain at least 1")
    if not is_cpu_inference(picture):
        return remove_purple(stretch(lend_green(picture), tail, max_gain), picture)
    out = picture.new_empty(picture.shape)
    launch("colour_balance", picture.contiguous(), picture.shape, tail, max_gain, out)
    return out


def lend_green(picture: Tensor) -> Tensor:
    """Green survives water best, so it stands in for what the weaker channels lost."""
    means = picture.mean((2, 3), keepdim=True)
    lack = (means[:, 1:2] - means).clamp(min=0)
    return torch.addcmul(picture, 1 - picture, lack * picture[:, 1:2])


def stretch(picture: Tensor, tail: float = TAIL, max_gain: float = MAX_GAIN) -> Tensor:
    """Spreads each channel between two quantiles. The cap keeps empty water from becoming noise."""
    low, high = _quantile(picture, tail, largest=False), _quantile(picture, tail, largest=True)
    gain, middle = 1 / (high - low).clamp(min=1 / max_gain), (low + high) / 2
    # The less of [0, 1] a capped range fills, the more its middle stays where it was.
    centre = middle + (high - low) * gain * (0.5 - middle)
    return torch.addcmul(centre - middle * gain, picture, gain).clamp(0, 1)


def remove_purple(stretched: Tensor, original: Tensor) -> Tensor:
    """Undoes the purple that stretching leaves where the original was blue or green water."""
    red, green, blue = original.split(1, dim=1)
    watery = (12 * (torch.maximum(green, 0.7 * blue) - red)).clamp(0, 1)
    red, green, blue = stretched.split(1, dim=1)
    purple = (torch.minimum(red, blue) - green).clamp(min=0) * watery
    return torch.cat([red - 0.7 * purple, green + 0.3 * purple, blue], dim=1)


def _quantile(picture: Tensor, tail: float, *, largest: bool) -> Tensor:
    """`torch.quantile`, without its full sort and its limit on size."""
    values = picture.flatten(2)
    count = values.shape[2]
    # Whole numbers and tensors only, so that it can be exported with a free size.
    kept = torch.sym_min(count // int(1 / max(tail, 1e-9)) + 2, count)
    position = tail * (values.new_full((), count, dtype=torch.float64) - 1)
    nearness = 1 - (torch.arange(kept, device=values.device) - position).abs()
    extremes = values.topk(kept, largest=largest).values
    return (extremes * nearness.clamp(min=0).to(values)).sum(2)[..., None, None]

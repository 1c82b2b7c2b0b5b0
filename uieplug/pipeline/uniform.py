"""Fitting one correction to many previews, and applying it in any colour space."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from uieplug import ops
from uieplug.correction import Preview
from uieplug.correction.uniform import UniformCorrection, lattice
from uieplug.media.colour import ColourSpace
from uieplug.media.photo import Pixels
from uieplug.pipeline.enhancer import Enhancer

LATTICE_SIDE = 33
COLOURS_A_PICTURE = 4096


def uniform_in(
    space: ColourSpace | None, uniform: UniformCorrection
) -> Callable[[Tensor, float], Tensor]:
    """The correction, which is for sRGB, as it acts on pixels in another space."""
    if space is None:
        return uniform.apply

    def enhance(seen: Pixels) -> Pixels:
        return uniform.apply(torch.from_numpy(seen).T[None])[0].T.numpy()

    points = lattice(LATTICE_SIDE)
    change = space.change_through_srgb(points.view(-1, 3).T.numpy(), enhance)
    table = torch.from_numpy(change).T.reshape(points.shape)
    # The table holds the correction's toe and shoulder already.
    return lambda pixels, strength: ops.apply_table(pixels, table.to(pixels.device), strength, 0)


def in_srgb(preview: Preview, space: ColourSpace | None) -> Preview:
    if space is None:
        return replace(preview, planes=preview.planes.clamp(0, 1))
    planes = torch.from_numpy(space.to_srgb(preview.planes.cpu().numpy()))
    return replace(preview, planes=planes.to(preview.planes.device))


def fit_uniform(previews: Iterable[Preview], enhancer: Enhancer) -> UniformCorrection | None:
    """The one correction that comes nearest to what the enhancer does to each sRGB preview."""
    samples, draws = [], torch.Generator().manual_seed(0)
    for preview in previews:
        with enhancer.running():
            both = torch.cat([preview.planes, enhancer.change(preview.planes)])
        both = both.flatten(1) if preview.weight is None else both[:, preview.weight > 0]
        if both.numel():
            picks = torch.randint(both.shape[1], (COLOURS_A_PICTURE,), generator=draws)
            samples.append(both.cpu()[:, picks])
    if not samples:
        return None
    return UniformCorrection.fit(torch.stack(samples).numpy(), origin_of(enhancer))


def origin_of(enhancer: Enhancer) -> dict[str, Any]:
    return {**enhancer.method.describe(), "working_size": enhancer.working_size}

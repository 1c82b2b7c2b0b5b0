"""Fitting one correction to many previews, and applying it in any colour space."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from uieplug.correction import Correction, Preview
from uieplug.correction.grade.water_colours import counted, water_colours
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.survey import Flattened, SurveyCorrection
from uieplug.correction.uniform import TableCorrection, UniformCorrection, lattice
from uieplug.media.colour.space import ColourSpace
from uieplug.pipeline.enhancer import Enhancer

LATTICE_SIDE = 33
COLOURS_A_PICTURE = 4096


def uniform_in(space: ColourSpace | None, uniform: UniformCorrection) -> Correction:
    """The correction, which is for sRGB, as it acts on pixels in another space."""
    if space is None:
        return uniform
    if isinstance(uniform, SurveyCorrection):
        return Flattened(uniform.fall_off, uniform_in(space, uniform.colour_alone), space=space)
    points = lattice(LATTICE_SIDE)
    colours = points.reshape(-1, 3).T
    change = space.change_through_srgb(colours, lambda seen: uniform.apply(seen.T[None])[0].T)
    return TableCorrection(change.T.reshape(points.shape), space=space, water=uniform.water)


def in_srgb(preview: Preview, space: ColourSpace | None) -> Preview:
    planes = preview.planes
    return replace(preview, planes=planes.clip(0, 1) if space is None else space.to_srgb(planes))


def fit_uniform(previews: Iterable[Preview], enhancer: Enhancer) -> UniformCorrection | None:
    """The one correction that comes nearest to what the enhancer does to each sRGB preview."""
    samples, counts = [], []
    draws = np.random.RandomState(0)  # its stream is the same in every NumPy
    for preview in previews:
        if (drawn := colours_and_changes(preview, enhancer, draws, COLOURS_A_PICTURE)) is not None:
            samples.append(drawn)
            counts.append(counted(preview))
    if not samples:
        return None
    return UniformCorrection.fit(np.stack(samples), origin_of(enhancer), water_colours(counts))


def colours_and_changes(
    preview: Preview, enhancer: Enhancer, draws: "np.random.RandomState", count: int
) -> Floats | None:
    """(6, count), from the visible pixels of an sRGB preview, if it has any."""
    both = np.concatenate([preview.planes, enhancer.estimate_from(preview).change])
    both = both.reshape(6, -1) if preview.weight is None else both[:, preview.weight > 0]
    if not both.size:
        return None
    return both[:, draws.randint(2**32, size=count, dtype=np.uint32) % both.shape[1]]


def origin_of(enhancer: Enhancer) -> dict[str, Any]:
    mosaic = {"mosaic": enhancer.edit.bayer} if enhancer.edit.bayer else {}
    return {**enhancer.method.describe(), "working_size": enhancer.working_size, **mosaic}

"""Fitting one correction to many previews, and applying it in any colour space."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from uieplug.correction import Correction, PhotoCorrection, Preview
from uieplug.correction.grade.outlines import WaterOutline
from uieplug.correction.grade.water_colours import counted, water_colours
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.overlays import has_black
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
        return Flattened(uniform.light, uniform_in(space, uniform.colour_alone), space=space)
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
        correction = enhancer.estimate_from(preview)
        with enhancer.running():
            if (drawn := samples_from(correction, draws, COLOURS_A_PICTURE)) is not None:
                samples.append(drawn)
                counts.append(counted(WaterOutline.of(preview, None, correction.scene)))
    if not samples:
        return None
    return UniformCorrection.fit(np.stack(samples), origin_of(enhancer), water_colours(counts))


def samples_from(
    correction: PhotoCorrection, draws: "np.random.RandomState", count: int
) -> Floats | None:
    """(8, count), as `dive` takes them, from an sRGB preview's visible pixels, if it has any."""
    planes = correction.preview.planes
    water = correction.water_in(planes)[None]
    is_barred = np.full_like(water, has_black(planes, correction.overlaid))
    rows = np.concatenate([planes, correction.change, water, is_barred])[:, correction.visible]
    if not rows.size:
        return None
    return rows[:, draws.randint(2**32, size=count, dtype=np.uint32) % rows.shape[1]]


def origin_of(enhancer: Enhancer) -> dict[str, Any]:
    mosaic = {"mosaic": enhancer.edit.bayer} if enhancer.edit.bayer else {}
    return {**enhancer.method.describe(), "working_size": enhancer.working_size, **mosaic}

"""A survey's photo as its overlaps are found in it, and as the method sees it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uieplug.correction import Preview, Scene, preview_size
from uieplug.correction.flat_field import TOE, Light
from uieplug.correction.operators import apply_grid
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.overlays import has_black
from uieplug.media.colour.space import ColourSpace
from uieplug.media.photo.formats import read_photo
from uieplug.pipeline import Enhancer
from uieplug.pipeline.networks.seeing import default_scene
from uieplug.pipeline.photos import own_values
from uieplug.pipeline.uniform import in_srgb
from uieplug.survey.overlaps import SIDE, Thumbnail
from uieplug.survey.sampling import Sampler


class Overlay(NamedTuple):
    """Text and borders stay put from photo to photo, and would pass for ground and for light."""

    scene: Scene | None = None
    toe: float = TOE


def overlay_of(sources: Sequence[str], sampler: Sampler) -> Overlay:
    """What at least two of some photos of one size have in the same place, unlike a white tape."""

    def look(source: str) -> tuple[Floats, Scene]:
        preview, space = _small(source, sampler.enhancer, 2 * SIDE)
        with sampler.enhancer.running():
            return preview.planes, default_scene(preview, space)

    seen = [each for each in sampler.each(look, sources) if each]
    seen = [each for each in seen if each[0].shape == seen[0][0].shape]
    if len(seen) < 2:
        return Overlay()
    shared = np.sort([scene.overlay for _, scene in seen], axis=0)[-2]
    scene = replace(seen[0][1], overlay=shared)
    mask = scene.overlaid(*seen[0][0].shape[1:])
    is_barred = sum(has_black(planes, mask) for planes, _ in seen) >= 2
    return Overlay(scene, 0.0 if is_barred else TOE)


def read_thumbnail(source: str, enhancer: Enhancer, scene: Scene | None) -> Thumbnail:
    preview, _ = _small(source, enhancer, SIDE)
    return Thumbnail.of(preview, scene.overlaid(*preview.planes.shape[1:]) if scene else None)


def read_evened(source: str, enhancer: Enhancer, light: Light) -> Preview:
    """In sRGB, as the method is to see it."""
    side = enhancer.working_size
    photo = read_photo(Path(source), side and side * 3 // 2, enhancer.edit.bayer)
    pixels, visible, space = own_values(photo)
    raw = enhancer.preview(pixels, visible)
    with enhancer.running():
        flat = apply_grid(np.dstack(tuple(raw.planes)), light.grid())
        # Holes are filled anew, with the flattened colours.
        preview = Preview.of(flat, flat.shape[:2], None if raw.weight is None else raw.weight > 0)
        return in_srgb(preview, space)


def _small(source: str, enhancer: Enhancer, side: int) -> tuple[Preview, ColourSpace | None]:
    photo = read_photo(Path(source), side * 3 // 2, enhancer.edit.bayer)
    pixels, visible, space = own_values(photo)
    with enhancer.running():
        size = preview_size(len(pixels), pixels.shape[1], side, 1)
        return Preview.of(pixels, size, visible), space

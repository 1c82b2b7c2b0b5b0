"""A survey's photo as its overlaps are found in it, and as the method sees it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uieplug.correction import Preview, Scene, preview_size
from uieplug.correction.flat_field import TOE, Light
from uieplug.correction.operators import apply_grid
from uieplug.correction.overlays import has_black
from uieplug.media.photo.formats import read_photo
from uieplug.pipeline import Enhancer
from uieplug.pipeline.photos import own_values, srgb_preview
from uieplug.pipeline.uniform import in_srgb
from uieplug.survey.overlaps import SIDE, Thumbnail


class Overlay(NamedTuple):
    """Text and borders stay put from photo to photo, and would pass for ground and for light."""

    scene: Scene | None = None
    toe: float = TOE


def overlay_of(previews: Iterable[Preview], enhancer: Enhancer) -> Overlay:
    """What at least two of some photos of one size have in the same place, unlike a white tape."""
    with enhancer.running():
        seen = [(preview.planes, enhancer.estimate_from(preview).scene) for preview in previews]
    seen = [each for each in seen if each[0].shape == seen[0][0].shape]
    if len(seen) < 2:
        return Overlay()
    shared = np.sort([scene.overlay for _, scene in seen], axis=0)[-2]
    scene = replace(seen[0][1], overlay=shared)
    mask = scene.overlaid(*seen[0][0].shape[1:])
    is_barred = sum(has_black(planes, mask) for planes, _ in seen) >= 2
    return Overlay(scene, 0.0 if is_barred else TOE)


def read_small(source: str, enhancer: Enhancer) -> Preview:
    """In sRGB, and large enough to find an overlay in."""
    return srgb_preview(read_photo(Path(source), 3 * SIDE, enhancer.edit.bayer), enhancer)


def read_thumbnail(source: str, enhancer: Enhancer, scene: Scene | None) -> Thumbnail:
    pixels, visible, _ = own_values(read_photo(Path(source), SIDE * 3 // 2, enhancer.edit.bayer))
    with enhancer.running():
        size = preview_size(len(pixels), pixels.shape[1], SIDE, 1)
        preview = Preview.of(pixels, size, visible)
    return Thumbnail.of(preview, scene.overlaid(*size) if scene else None)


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

"""From a batch to what a `compact` network is shown, and what it is to make of that."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uieplug.data import augmentations
from uieplug.data.overlays import overlay
from uieplug.models.compact.cues import Cues
from uieplug.ops import colour_balance
from uieplug.plugin import Batch, Source

SPLIT_SHOTS = 0.06  # of the unpaired photos
TRUST_IN_CLEAN = 0.3  # a photo taken in air is its own target by at least this much

Look = Callable[[Cues], Tensor]


class Lesson(NamedTuple):
    """Pictures are (N, 3, H, W), and maps (N, 1, H, W)."""

    raw: Tensor
    target: Tensor
    water: Tensor
    distance: Tensor
    overlay: Tensor
    """The opacity of what has been drawn over the scene."""
    nudge: Tensor
    """A small change of cast, which should change the result as little."""
    kept_water: Tensor
    """Where the target keeps the water's own colour."""


def as_it_is(batch: Batch) -> Lesson:
    """With the references for targets."""
    nothing = torch.zeros_like(batch.raw[:, :1])
    water, distance = (nothing, nothing) if batch.scene is None else batch.scene.split(1, dim=1)
    return Lesson(batch.raw, batch.reference, water, distance, nothing, nothing, nothing)


def with_look(batch: Batch, look: Look, trust: float) -> Lesson:
    """With targets that are made from the pictures, which first visit other dives and cameras."""
    assert batch.scene is not None
    source, (water, distance) = batch.source.view(-1, 1, 1, 1), batch.scene.split(1, dim=1)
    # A reference speaks only for its own photo, so pairs stay as they are.
    is_free, is_clean = source == Source.UNPAIRED, source == Source.CLEAN
    dive = augmentations.other_waters(augmentations.with_tape(batch.raw, water))
    dive = torch.where(is_free, dive, batch.raw)
    balanced = colour_balance(dive)
    raw = torch.where(is_free, augmentations.other_cameras(dive, balanced), dive)

    cues = Cues(raw, batch.scene)
    is_empty = is_clean & (cues.content < 1)
    trusts = (source == Source.PAIRED) * trust + ((source == Source.SIMULATED) | is_empty)
    target = look(cues).lerp(batch.reference, trusts.maximum(is_clean * TRUST_IN_CLEAN))
    water = water + is_empty
    kept_water = torch.where(is_clean, water, cues.open_water)
    nudge = augmentations.nudge(raw, dive, balanced)

    # The likeliest photo in air that the batch has; its drawn sky must do if there is none.
    in_air = (2 * (is_clean & ~is_empty) + (source == Source.SIMULATED)).flatten().argmax()
    is_split = is_free & (torch.rand_like(cues.content) < SPLIT_SHOTS)
    for number in is_split.flatten().nonzero():
        air, share = augmentations.above_the_surface(batch.reference[in_air, None])
        raw[number], target[number] = (x[number].lerp(air, share) for x in (raw, target))
        for each in (water, kept_water, nudge):
            each[number] *= 1 - share

    grain = augmentations.grain(raw)
    raw, target = ((x + grain).clamp(0, 1) for x in (raw, target))
    return Lesson(raw, target, water, distance, torch.zeros_like(water), nudge, kept_water)


def with_overlays(lesson: Lesson, share: float) -> Lesson:
    """Draws on a share of the pictures. Their targets stay those of the scenes alone."""
    count, _, height, width = lesson.raw.shape
    rng = np.random.default_rng(int(torch.randint(2**62, ())))
    drawn = np.zeros((count, height, width, 4), np.float32)
    for number in np.flatnonzero(rng.random(count) < share):
        drawn[number] = overlay(height, width, rng)
    layers = torch.from_numpy(drawn)
    layers = (layers.pin_memory() if lesson.raw.is_cuda else layers).to(
        lesson.raw, non_blocking=True
    )
    colour, opacity = layers.permute(0, 3, 1, 2).split(3, dim=1)
    raw = (lesson.raw * (1 - opacity) + colour).clamp(0, 1).contiguous()
    return lesson._replace(raw=raw, overlay=opacity, nudge=lesson.nudge * (1 - opacity))

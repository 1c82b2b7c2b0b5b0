"""The terms of the `compact` networks' loss."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.losses import added_purple, l1_ssim, rms
from uieplug.models.compact.cues import blur, lightness, luma, mean
from uieplug.models.compact.heads import CELL
from uieplug.models.compact.lessons import Lesson
from uieplug.plugin import Source


def look_error(result: Tensor, lesson: Lesson) -> Tensor:
    target, water = lesson.target, lesson.kept_water
    error = result - target
    coarse, coarse_water = F.avg_pool2d(error, 4), F.avg_pool2d(water, 4)
    # In open water the eye sees noise and blotches that are far too faint for L1 to mind.
    noise = (error - F.interpolate(coarse, error.shape[2:], mode="bilinear")).abs() * water
    blotches = (coarse - blur(coarse, 2)).abs() * coarse_water
    return (
        l1_ssim(result, target, stride=4)
        + rms(result, target)  # L1 shrugs at a large error in a small area
        + 4 * added_purple(result, target)
        + 4 * (result - target.clamp(min=0.98)).relu().mean()  # burnt highlights
        + 2 * (luma(target).clamp(max=0.085) - luma(result)).relu().mean()  # crushed shadows
        + 3 * (noise.mean() + blotches.mean())
        + ((coarse - lightness(coarse)).abs() * coarse_water).mean()  # the water's hue
        + 0.9 * drained(result, lesson)
        + 11 * drained(result, lesson, share=0.7)  # in doubt, water must rather stay too blue
        + 0.2 * _warm_error(error, target)
        + 0.8 * (_near_to_far(result, lesson) - 0.9 * _near_to_far(target, lesson)).relu().mean()
    )


def jumps(change: Tensor, levels: float) -> Tensor:
    """How far a nudge moves a result beyond so many levels, above all in colour."""
    moved = (change - 0.6 * lightness(change)).abs().mean((1, 2, 3))
    return (moved - levels / 255).relu().mean()


def drained(result: Tensor, lesson: Lesson, share: float = 1.0) -> Tensor:
    """The chroma that open water lacks, of a `share` of its target's."""
    sampled = (x[..., ::3, ::3] for x in (result, lesson.target))
    ours, wanted = (x.amax(1, keepdim=True) - x.amin(1, keepdim=True) for x in sampled)
    return ((share * wanted - ours).relu() * lesson.kept_water[..., ::3, ::3]).mean()


def mottling(error: Tensor) -> Tensor:
    """Errors of colour that change within a few cells: mint patches on sand, and halos."""
    colour = F.avg_pool2d(error - lightness(error), 4)
    return (colour - blur(colour, 2)).abs().mean() + (blur(colour) - blur(colour, 5)).abs().mean()


def _warm_error(error: Tensor, target: Tensor) -> Tensor:
    """In the colour of skin and of red animals, which catch the eye however small they are."""
    error, target = error[..., ::2, ::2], target[..., ::2, ::2]
    warmth = (target[:, :1] - target[:, 1:2] - 0.02).clamp(0, 0.15)
    errors = ((error - lightness(error)).abs().sum(1, keepdim=True) * warmth).mean((1, 2, 3))
    return (errors / (warmth.mean((1, 2, 3)) + 0.001)).mean()


def _near_to_far(picture: Tensor, lesson: Lesson) -> Tensor:
    """How far the colour of the near things lies from that of the far ones."""
    picture, water, distance = (x[..., ::4, ::4] for x in (picture, lesson.water, lesson.distance))
    beyond = distance - mean(distance, 1 - water)
    near, far = (mean(picture, (1 - water) * side.relu()) for side in (-beyond, beyond))
    gap = near - far
    return ((gap - lightness(gap)).square().sum(1) + 1e-6).sqrt()


def scene_error(maps: Tensor, lesson: Lesson, source: Tensor) -> Tensor:
    water, distance, overlaid = maps.float().split(1, dim=1)
    source = source.view(-1, 1, 1, 1)
    # A cell with any stroke of a letter in it counts as drawn on.
    is_drawn = (F.max_pool2d(lesson.overlay, CELL) > 0.2).float()
    visible = 1 - F.avg_pool2d(lesson.overlay, CELL)
    wanted_water, wanted_distance = (F.avg_pool2d(x, CELL) for x in (lesson.water, lesson.distance))
    cross_entropy = F.binary_cross_entropy_with_logits

    weight = visible * (source <= Source.UNPAIRED) * (1.15 - wanted_water)
    error = distance - wanted_distance  # of which the mean is free: a photo cannot tell its scale
    error = error - (error * weight).sum((2, 3), True) / (weight.sum((2, 3), True) + 1e-3)
    has_water = visible * torch.where(source == Source.CLEAN, 0.5, source != Source.SIMULATED)
    return (
        1.5 * cross_entropy(water, wanted_water, has_water)
        + 2.5 * (error.abs() * weight).mean()
        + 2 * cross_entropy(overlaid, is_drawn)
    )

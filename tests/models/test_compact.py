"""What the `compact` networks are trained towards, and with."""

import pytest
import torch
from torch import nn

from tests.support import scene
from uieplug.data import augmentations
from uieplug.models.compact import colour_fixes, lessons
from uieplug.models.compact.cues import Cues, luma
from uieplug.models.compact.muon import Muon, orthogonalised
from uieplug.models.compact.targets import FIXES, LOOKS, need, vivid
from uieplug.ops import colour_balance
from uieplug.plugin import Batch, Source

GREEN_WATER = 0.15, 0.55, 0.4


def flat(*colour, side=96):
    return torch.tensor(colour).view(1, 3, 1, 1).repeat(1, 1, side, side)


def as_batch(picture):
    return torch.from_numpy(picture).permute(2, 0, 1)[None] / 255


def cues_of(raw, water=0.0, distance=0.0):
    return Cues(raw, torch.cat([0 * raw[:, :1] + water, 0 * raw[:, :1] + distance], dim=1))


def pebbles(*colour):
    shades = torch.rand(1, 1, 24, 24).repeat_interleave(4, 2).repeat_interleave(4, 3)
    return flat(*colour) * (0.6 + 0.7 * shades)


def rock_under_open_water(colour=GREEN_WATER):
    is_water = (torch.arange(96) < 48)[:, None]
    return cues_of(torch.where(is_water, flat(*colour), pebbles(0.25, 0.4, 0.3)), is_water)


@pytest.mark.parametrize("drained", [(0.95, 0.95, 0.95), (0.5, 0.45, 0.3), (0.0, 0.0, 0.1)])
def test_white_khaki_or_black_water_gets_its_colour_back(drained):
    kept = colour_fixes.kept_water(flat(*drained), rock_under_open_water())
    red, green, blue = kept[0, :, 10, 48]
    assert green - red > 0.2 and green > blue > red and 0.25 < green < 0.96
    assert kept[0, :, 80, 48].tolist() == pytest.approx(drained, abs=0.02)


def test_teal_water_leans_to_blue_and_pea_green_water_does_not():
    teal, pea = (
        vivid(rock_under_open_water(colour))[0, :, 10, 48]
        for colour in ((0.1, 0.6, 0.5), (0.3, 0.6, 0.2))
    )
    assert 0 < teal[1] - teal[2] < 0.05 and teal[2] - teal[0] > 0.3
    assert pea[1] - pea[2] > 0.25


def test_water_that_its_label_missed_beside_a_thing_is_no_halo():
    raw = flat(*GREEN_WATER)
    raw[..., 36:60, 36:60] = pebbles(0.2, 0.35, 0.25)[..., 36:60, 36:60]
    water = torch.ones(96, 96)
    water[33:63, 33:63] = 0
    target = vivid(cues_of(raw, water))
    assert (target[..., 48, 33] - target[..., 48, 20]).abs().max() < 0.06


def test_far_things_lose_more_of_their_cast_than_near_ones_and_never_pass_grey():
    farness = torch.linspace(0, 1, 96)
    picture = flat(0.5, 0.5, 0.5) + farness * flat(-0.2, 0.1, 0.1)
    mended = colour_fixes.cast_by_distance(picture, cues_of(picture, distance=farness))
    cast = (mended[:, 1] - mended[:, 0])[0, 0]
    assert cast[-1] < 0.12 and cast.min() > -1e-3 and cast[-1] > cast[0]


def test_a_dark_subject_keeps_its_detail_and_black_stays_black():
    raw = pebbles(0.3, 0.6, 0.6)
    raw[..., 30:60, 30:60] = pebbles(0.1, 0.14, 0.16)[..., 30:60, 30:60]
    suit = luma(vivid(cues_of(raw)))[..., 30:60, 30:60]
    assert suit.median() > 0.07 and suit.std() > 0.01
    raw[..., :20] = 0
    assert vivid(cues_of(raw))[..., :16].max() < 0.02


def test_a_white_tape_does_not_keep_a_seabed_dark():
    raw = pebbles(0.11, 0.13, 0.1)
    raw[..., 46:50] = 0.95
    assert vivid(cues_of(raw))[..., :40].mean() > 2 * raw[..., :40].mean()


def test_pale_sand_loses_cyan_and_dark_rock_does_not():
    under_water = cues_of(flat(0.1, 0.6, 0.6))
    sand, rock = (
        colour_fixes.pale_things(flat(r, r + 0.2, r + 0.2), under_water) for r in (0.7, 0.1)
    )
    assert (sand[:, 1] - sand[:, 0]).max() < 0.15
    torch.testing.assert_close(rock, flat(0.1, 0.3, 0.3))


def test_skin_ends_warmer_than_sand_that_was_left_as_cyan():
    raw = flat(0.1, 0.6, 0.6)
    raw[:, 0, 40:56, 40:56] = 0.25
    mended = colour_fixes.pale_things(flat(0.6, 0.65, 0.65), cues_of(raw))
    warmth = mended[0, 0] - mended[0, 1]
    assert warmth[48, 48] > -0.005 and warmth[10, 10] < -0.03


def test_a_red_wash_goes_and_a_starfish_stays():
    water, red = cues_of(flat(*GREEN_WATER)), flat(0.7, 0.4, 0.4)
    washed = colour_fixes.no_washes(red, water)
    assert (washed[:, 0] - washed[:, 1]).max() < 0.06

    starfish = flat(0.5, 0.5, 0.5)
    starfish[..., 40:50, 40:50] = red[..., 40:50, 40:50]
    torch.testing.assert_close(colour_fixes.no_washes(starfish, water), starfish)


@pytest.mark.parametrize("colour", [(0.7, 0.3, 0.3), (0.55, 0.35, 0.75)], ids=["red", "purple"])
def test_a_colour_that_the_camera_saw_stays(colour):
    picture = flat(0.5, 0.5, 0.5)
    picture[..., 40:50, 40:50] = flat(*colour, side=10)
    for mend in set(FIXES) - {colour_fixes.open_shadows}:
        torch.testing.assert_close(mend(picture, cues_of(picture)), picture, atol=0.01, rtol=0)


def test_a_red_animal_in_a_dark_photo_is_brightened_and_not_bleached():
    raw = 0.04 + 0.12 * torch.rand(1, 1, 96, 96).repeat(1, 3, 1, 1)
    raw[..., 40:52, 40:52] = flat(0.5, 0.3, 0.25, side=12)
    red, green, blue = vivid(cues_of(raw))[0, :, 46, 46]
    assert 0.8 < red < 0.99 and red - green > 0.2 and green > blue


def test_need_is_a_matter_of_degree():
    clear, murky = (as_batch(scene(96, 96, "astronaut", water)) for water in (None, "II"))
    needs = need(cues_of(clear.lerp(murky, torch.linspace(0, 1, 33).view(-1, 1, 1, 1)))).flatten()
    assert needs[0] < 0.1 and needs[-1] == 1 and needs.diff().abs().max() < 0.2


def test_empty_water_is_its_own_target():
    raw = flat(*GREEN_WATER) + 0.003 * torch.randn(1, 3, 96, 96)
    torch.testing.assert_close(vivid(cues_of(raw, water=1)), raw)


@pytest.mark.parametrize("look", LOOKS.values())
@pytest.mark.parametrize("size", [(16, 16), (48, 80)])
def test_samples_stay_in_range_and_near_the_balance(look, size):
    photo = as_batch(scene(*size))
    photos = torch.cat([photo, 0 * photo, 0 * photo + 1]).repeat(40, 1, 1, 1)
    raw = augmentations.other_cameras(augmentations.other_waters(photos), colour_balance(photos))
    target = look(cues_of(raw))
    for pictures in (raw, target):
        assert pictures.min() >= 0 and pictures.max() <= 1
    # It departs from the balance by up to 0.07, on purpose: in level, shadows and remaining cast.
    assert (target - colour_balance(raw))[::3].abs().mean() < 0.075


def test_overlays_and_air_leave_the_scenes_target_alone_and_are_labelled():
    photos = as_batch(scene(64, 64)).repeat(60, 1, 1, 1)
    batch = Batch(photos, photos, torch.full((60,), Source.UNPAIRED), torch.ones(60, 2, 64, 64))
    plain = lessons.with_look(batch, vivid, trust=0)
    in_air = (plain.water == 0).expand_as(photos)
    assert in_air.any() and torch.equal(plain.raw[in_air], plain.target[in_air])

    drawn = lessons.with_overlays(plain, share=0.5)
    is_changed = (drawn.raw != plain.raw).any(1, keepdim=True)
    assert 15 < is_changed.flatten(1).any(1).sum() < 45
    assert (drawn.overlay[is_changed] > 0).all() and drawn.target is plain.target


@pytest.mark.parametrize("shape", [(2, 16, 144), (1, 96, 20)])
def test_orthogonalising_keeps_directions_and_evens_their_sizes(shape):
    left, sizes, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    uneven = left * torch.logspace(0, -2, sizes.shape[1]) @ right
    found = left.mT @ orthogonalised(uneven) @ right.mT
    diagonal = found.diagonal(dim1=1, dim2=2)
    assert diagonal.min() > 0.6 and diagonal.max() < 1.25
    assert (found - diagonal.diag_embed()).abs().max() < 0.01


def test_muon_moves_a_matrix_as_pytorchs_does():
    ours = nn.Linear(24, 8)
    start, theirs = ours.weight.detach().clone(), nn.Parameter(ours.weight.detach().clone())
    bias = ours.bias.detach().clone()
    optimisers = Muon(ours.parameters(), 2e-3, (0.9, 0.99)), torch.optim.Muon([theirs], 0.01, 0.02)
    for _ in range(3):
        theirs.grad = torch.randn(8, 24)
        ours.weight.grad, ours.bias.grad = theirs.grad.clone(), torch.ones(8)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours.weight - theirs).norm() < 0.05 * (theirs - start).norm()  # theirs is in bfloat16
    assert (bias - ours.bias).tolist() == pytest.approx([3 * 2e-3] * 8, rel=0.02)

"""What the `compact` networks are trained towards, and with."""

import pytest
import torch
from torch import nn

from tests.support import scene
from uieplug.models.compact import dives, mends
from uieplug.models.compact.looks import LOOKS
from uieplug.models.compact.muon import Muon, orthogonalised
from uieplug.ops import colour_balance

GREEN_WATER = 0.15, 0.55, 0.4


def flat(*colour, side=96):
    return torch.tensor(colour).view(1, 3, 1, 1).repeat(1, 1, side, side)


def rock_under_open_water():
    raw = flat(*GREEN_WATER)
    pebbles = torch.rand(1, 1, 12, 24).repeat_interleave(4, 2).repeat_interleave(4, 3)
    raw[..., 48:, :] = (flat(0.25, 0.4, 0.3)[..., 48:, :]) * (0.6 + 0.7 * pebbles)
    return raw


def test_open_water_is_told_from_rock():
    water = mends.Scene(rock_under_open_water()).open_water()
    assert water[..., :36, :].min() > 0.8 and water[..., 56:, :].max() < 0.1


def test_drained_water_gets_its_green_back():
    kept = mends.kept_water(flat(0.95, 0.95, 0.95), mends.Scene(rock_under_open_water()))
    red, green, _ = kept[0, :, 10, 48]
    assert green - red > 0.2
    assert kept[0, :, 80, 48].tolist() == pytest.approx([0.95] * 3, abs=0.02)


def test_a_red_wash_goes_and_a_starfish_stays():
    water, red = mends.Scene(flat(*GREEN_WATER)), flat(0.7, 0.4, 0.4)
    washed = mends.no_washes(red, water)
    assert (washed[:, 0] - washed[:, 1]).max() < 0.06

    starfish = flat(0.5, 0.5, 0.5)
    starfish[..., 40:50, 40:50] = red[..., 40:50, 40:50]
    torch.testing.assert_close(mends.no_washes(starfish, water), starfish)


@pytest.mark.parametrize("colour", [(0.7, 0.3, 0.3), (0.55, 0.35, 0.75)], ids=["red", "purple"])
def test_a_colour_that_the_camera_saw_stays(colour):
    seen = flat(*colour)
    torch.testing.assert_close(mends.mend(seen, mends.Scene(seen)), seen)


def test_dim_surroundings_are_not_crushed():
    kept = mends.kept_shadows(flat(0.0, 0.0, 0.0), mends.Scene(flat(0.1, 0.1, 0.1)))
    torch.testing.assert_close(kept, flat(0.08, 0.08, 0.08))


@pytest.mark.parametrize("look", LOOKS.values())
@pytest.mark.parametrize("size", [(16, 16), (48, 80)])
def test_samples_stay_in_range_and_near_the_balance(look, size):
    photo = torch.from_numpy(scene(*size)).permute(2, 0, 1)[None] / 255
    raw = dives.other_waters(torch.cat([photo, 0 * photo, 0 * photo + 1]).repeat(20, 1, 1, 1))
    target = look(raw, raw, torch.zeros(len(raw), 1, 1, 1), 1.0)
    for pictures in (target, dives.other_cameras(raw, target, 0.1), dives.processed(raw)):
        assert pictures.min() >= 0 and pictures.max() <= 1
    assert (target - colour_balance(raw))[::3].abs().mean() < 0.06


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

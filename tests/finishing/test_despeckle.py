import cv2
import numpy as np
import pytest

from tests.correction.support import twin
from tests.finishing.support import CELLS, WATER, with_scene
from tests.support import scene
from uieplug.finishing.despeckle import Despeckle
from uieplug.finishing.samples import Samples
from uieplug.finishing.specks import specks_in

FINE = 4


def water(rng, side=160, noise=0.004):
    slope = np.linspace(1.15, 0.85, side)[:, None, None]
    return (WATER * slope + rng.normal(0, noise, (side, side, 1))).astype(np.float32)


def drawn(picture, draw, colour=1.0, opacity=0.6):
    """`draw` gets a canvas that is FINE times as large, and its middle."""
    canvas = np.zeros(np.multiply(picture.shape[:2], FINE), np.float32)
    draw(canvas, (canvas.shape[1] // 2 + 1, canvas.shape[0] // 2 + 2))
    cover = cv2.resize(canvas, picture.shape[1::-1], interpolation=cv2.INTER_AREA)
    cover = opacity * cv2.GaussianBlur(cover, (0, 0), 0.6)[..., None]
    return picture + cover * (np.float32(colour) - picture)


def disc(radius, thickness=-1):
    return lambda canvas, at: cv2.circle(canvas, at, round(FINE * radius), 1, thickness)


def fish(canvas, at):
    cv2.ellipse(canvas, at, (7 * FINE, 2 * FINE), 0, 0, 360, 1, -1)
    cv2.fillPoly(canvas, [at + FINE * np.array([[6, 0], [10, 2], [10, -2]])], 1)


def ray(canvas, at):
    cv2.line(canvas, (at[0] - 30 * FINE, 0), at, 1, 4 * FINE)


def spots(canvas, at):
    for row, column in np.ndindex(7, 7):
        place = at + 10 * FINE * np.array([column + row / 2 - 4.5, 0.87 * (row - 3)])
        disc(2)(canvas, place.astype(int).tolist())


def share_left(clean, marked, in_water=1, amount=1):
    after = with_scene(marked, Despeckle(amount), in_water)
    return np.square(after - clean).sum() / np.square(marked - clean).sum()


@pytest.mark.parametrize(
    ("side", "radius", "opacity"),
    [(160, 1, 0.6), (160, 2.5, 0.6), (160, 5, 0.3), (600, 11, 0.2), (1400, 28, 0.15)],
)
def test_a_speck_of_any_size_goes(rng, side, radius, opacity):
    clean = water(rng, side)
    assert share_left(clean, drawn(clean, disc(radius), opacity=opacity)) < 0.05


@pytest.mark.parametrize(
    ("draw", "colour", "in_water"),
    [
        (fish, 0.9, 1),
        (disc(6, FINE), 1, 1),
        (ray, 1, 1),
        (disc(3), 0, 1),
        (disc(2), (1, 0.1, 0.1), 0),
        (disc(2), (0.1, 1, 0.2), 0),
        (spots, 1, 0),
    ],
    ids=["fish", "bubble", "ray", "dark fish", "red laser", "green laser", "spots"],
)
def test_what_is_no_speck_stays(rng, draw, colour, in_water):
    clean = water(rng) if in_water else water(rng, noise=0.01) * 0.6 + 0.1
    assert share_left(clean, drawn(clean, draw, colour, 0.9), in_water) > 0.9


def test_the_point_in_a_burnt_in_number_stays(rng):
    marked, overlay = drawn(water(rng), disc(1.5), opacity=1), np.zeros(CELLS)
    overlay[11:13, 12:20] = 1
    assert with_scene(marked, Despeckle(1), 1, overlay=overlay) == pytest.approx(marked, abs=0.01)
    assert with_scene(marked, Despeckle(1), 1, overlay=np.roll(overlay, 8, 0))[80, 80, 0] < 0.2


def test_things_and_plain_water_stay(rng):
    for picture, in_water in (scene(300, 200, water=None) / np.float32(255), 0), (water(rng), 1):
        assert np.square(with_scene(picture, Despeckle(1), in_water) - picture).mean() < 10**-4.2


def test_a_small_amount_takes_fewer_specks(rng):
    clean = water(rng)
    marked = drawn(clean, disc(2.5))
    assert share_left(clean, marked, amount=0.5) < 0.05 < 0.9 < share_left(clean, marked, 1, 0.01)


def test_grain_stays_under_a_patch(rng):
    clean = water(rng, 600, noise=0.01)
    after = with_scene(drawn(clean, disc(11), opacity=0.2), Despeckle(1), 1)
    assert 0.006 < after[294:306, 294:306, 1].std() < 0.012


def test_a_drifting_speck_never_shows(rng):
    speck = drawn(np.zeros((96, 96, 3), np.float32), disc(2.2), opacity=0.4)
    for step in range(12):
        clean, way = water(rng, 96), np.array([[1, 0, 0.37 * step], [0, 1, 0.61 * step]])
        assert share_left(clean, clean + cv2.warpAffine(speck, way, (96, 96))) < 0.05


def test_the_kernel_finds_the_twins_specks_at_every_level_and_in_a_blizzard(kernel, rng):
    picture = water(rng, 640)
    picture[3:-150:12, 3::12] += rng.uniform(0.2, 0.4, (41, 54, 1))
    picture[480:] = drawn(picture[480:], disc(12), opacity=0.2)
    known = Samples([picture]), np.ones((3, 4), np.float32), 6
    ours = specks_in(*known)
    assert len(ours) > picture[..., 0].size / 200 and ours[:, 2].max() > 12
    assert ours == pytest.approx(twin(specks_in, *known), abs=2e-3)

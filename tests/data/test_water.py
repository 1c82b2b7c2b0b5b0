import csv

import numpy as np
import pytest

from tests.support import cli, files_in, pixels_of, save, scene
from uieplug.data.jerlov import WATER_TYPES
from uieplug.data.water import Water


def test_the_figures_are_the_published_ones(data):
    rows = csv.DictReader((data / "jerlov.csv").read_text().splitlines())
    assert {
        row["type"]: tuple(float(row[c]) for c in ("red", "green", "blue")) for row in rows
    } == WATER_TYPES


def test_the_image_formation_model():
    n, b = np.array(WATER_TYPES["II"]), np.array([0.01, 0.2, 0.3])
    seen = Water(n, depth=3, near=1, far=5, colour=b).veil(
        np.full((1, 2, 3), 0.5), np.array([[1.0, 0.0]])
    )
    assert seen[0] == pytest.approx(np.array([0.5 * n**3 * n**d + b * (1 - n**d) for d in (1, 5)]))


@pytest.fixture
def clean(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(tmp_path / "clean/cup.png", scene(water=None)).parent


def test_synth_is_seeded(clean, tmp_path):
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("synth", clean, "-o", out, "--seed", seed)
    assert (
        files_in(tmp_path / "a/raw")
        == files_in(tmp_path / "a/reference")
        == sorted(f"cup-{kind}.png" for kind in WATER_TYPES)
    )
    a, b, c = (pixels_of(f"{out}/raw/cup-II.png") for out in "abc")
    assert np.array_equal(a, b) and not np.array_equal(a, c)
    assert np.array_equal(pixels_of("a/reference/cup-9.png"), scene(water=None))
    assert "--overwrite" in cli("synth", clean, "-o", "a", "--seed", 2, status=1).output
    assert np.array_equal(pixels_of("a/raw/cup-II.png"), a)


def test_a_depth_map_decides_where_contrast_is_lost(clean, tmp_path):
    stripes = np.tile(np.uint8([40, 220]).repeat(4)[:, None, None], (8, 96, 3))
    save(clean / "cup.png", stripes)
    disparity = np.tile(np.uint16([9000, 1000]).repeat(48), (64, 1))
    disparity[10:14, 10:14] = 0
    save(tmp_path / "depth/cup.png", disparity)
    save(clean / "lonely.png")
    assert (
        "lonely.png: it needs exactly one depth map"
        in cli("synth", "--water", "ii", clean, "-o", "set", "--depth", "depth", status=1).output
    )
    green = pixels_of("set/raw/cup-II.png")[..., 1]
    assert green[:, :40].std() > 1.2 * green[:, 56:].std()


def test_count_picks_photos_for_each_type(clean, tmp_path):
    for index in range(5):
        save(clean / f"{index}.jpg")
    cli("synth", clean, "-o", clean / "set", "--water", "I", "9", "--count", 2)
    assert sorted(name[-5] for name in files_in(clean / "set/raw")) == ["9", "9", "I", "I"]

"""The benchmark of feature matches counts what it says that it does."""

import numpy as np
import pytest

from benchmarks.matching import correct_matches, features, track_lengths
from tests.support import scene

pytestmark = pytest.mark.parametrize("kind", ["SIFT", "ORB"])


def test_matches_count_only_where_the_motion_puts_them(kind):
    photo = scene(256, 256, "astronaut", water=None)
    assert correct_matches(photo, np.asarray, 0, kind) > 100
    assert correct_matches(photo, lambda view: np.roll(view, 60, axis=1), 0, kind) < 10


def test_equal_counts_do_not_depend_on_contrast(kind):
    photo = scene(256, 256, "astronaut", water=None)
    assert len(features(photo // 4, kind)[0]) < len(features(photo, kind)[0]) / 2
    for picture in (photo, photo // 4):
        assert len(features(picture, kind, 200)[0]) == pytest.approx(200, abs=15)


def test_a_cut_ends_every_track(kind):
    def pan(name):
        wide = scene(300, 200, name, water=None)
        return [wide[:, left : left + 256] for left in range(0, 24, 4)]

    lengths = track_lengths(pan("astronaut") + pan("coffee"), kind, 200)
    assert lengths.max() == 6 and (lengths == 6).sum() > 50

"""A set of sequences, with a tracker that reads its position from each frame's colour."""

from pathlib import Path

import numpy as np
import pytest

import uieplug
from tests.support import save

PATH = np.random.default_rng(0).integers(20, 200, (8, 3))
CONFIG = """
sets.Dives = { folder = "dives", tracker = "slam.py:track" }
rows.Raw.method = "identity"
rows.Bent.method = "slam.py:bend"
rows.Black.method = "slam.py:black"
"""
CODE = """
from PIL import Image
def track(frames, sequence):
    assert (sequence / "lens.yaml").exists()
    return {number: Image.open(path).getpixel((0, 0)) for number, path in frames.items()}
def bend(x): return x**2
def black(x): return 0 * x
"""


@pytest.fixture(autouse=True)
def dives(here):
    Path("table.toml").write_text(CONFIG), Path("slam.py").write_text(CODE)
    for number, place in enumerate(PATH):
        save(Path(f"dives/a/cam0_{5 * number}.png"), np.full((16, 16, 3), place, np.uint8))
    Path("dives/a/lens.yaml").touch()
    lines = (
        f"{5 * n} {y / 100} {z / 100 + 7} {x / 100} 0 0 0 1\r\n" for n, (x, y, z) in enumerate(PATH)
    )
    Path("dives/a.txt").write_text("# frame x y z\n" + "".join(lines), "utf-8-sig")


def test_each_row_is_scored_by_the_path_found_in_its_own_frames():
    scores = uieplug.evaluate(config="table.toml", costs=False, out="out")
    errors = {key: row["mean"]["ate"] for key, row in scores.to_dict()["methods"].items()}
    assert errors["Raw"] < 1e-9 and 0.02 < errors["Bent"] < 0.5 and errors["Black"] is None
    assert not scores.problems and "1 sequence, tracked by slam.py:track," in scores.to_markdown()

    Path("slam.py").write_text(CODE.replace("lens.yaml", "other.yaml"))
    with pytest.raises(uieplug.UieplugError, match="nothing could be scored"):
        uieplug.evaluate(config="table.toml", costs=False, out="out")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "it lacks its true path"),
        ("0,1,2,3\n", "spaces between them"),
        ("1403636579.76 1 2 3\n", "a frame's whole number"),
        ("77 1 2 3\n", "one of its frames' numbers"),
    ],
)
def test_a_sequence_with_a_bad_true_path_is_named(text, cause):
    save(Path("dives/b/0.png"))
    if text:
        Path("dives/b.txt").write_text(text)
    scores = uieplug.evaluate(config="table.toml", costs=False)
    assert cause in scores.problems[0] and [*scores.sets[0].entries["Raw"].images] == ["a"]

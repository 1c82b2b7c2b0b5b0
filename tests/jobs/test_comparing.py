"""`--compare` and `--save-correction` show what a run makes, and run the method no further time."""

from pathlib import Path

import av
import numpy as np
import pytest

from tests.jobs.support import enhance, save_clip
from tests.jobs.test_sharing import frames_of
from tests.support import delta_e, pixels_of, save, scene

pytestmark = pytest.mark.usefixtures("here")

COUNTING = """
def net(picture):
    with open("runs", "a") as file:
        file.write(".")
    return picture.sqrt()
"""


def runs(*words):
    Path("counting.py").write_text(COUNTING)
    Path("runs").write_text("")
    enhance(*words, "--method", "counting.py:net", "--option", "needs_weights=false")
    return len(Path("runs").read_text())


@pytest.mark.parametrize("kind", ["photos", "clip"])
@pytest.mark.parametrize(
    ("words", "more"),
    [
        (("--resolution", 32), ()),
        (("--resolution", "native"), ()),
        (("--resolution", 32, "--consistent"), ("--save-correction", "dive.json")),
    ],
)
def test_the_method_runs_as_often_as_without_them(kind, words, more):
    if kind == "clip":
        save_clip(Path("in/a.mp4"), frames=10)
    else:
        save(Path("in/a.png")), save(Path("in/b.jpg"))
    plain = runs("in", "-o", "plain", *words)
    assert runs("in", "-o", "compared", *words, *more, "--compare") == plain > 1
    assert len(list(Path("compared").glob("*.compare.*"))) == len(list(Path("in").iterdir()))


def test_saving_a_clips_correction_changes_neither_the_clip_nor_its_record():
    words = save_clip(Path("a.mp4")), "--consistent"
    enhance(*words, "-o", "plain")
    enhance(*words, "-o", "saved", "--save-correction", "a.json")
    assert Path("plain/a.mp4").read_bytes() == Path("saved/a.mp4").read_bytes()


@pytest.mark.parametrize("more", [(), ("--format", "bmp"), ("--max-size", 48)])
def test_a_comparison_shows_the_result_itself(more):
    enhance(save(Path("a.png")), "--compare", "--exposure", 1, "--quality", 100, *more)
    (both,) = Path("enhanced").glob("*.compare.jpg")
    before, after = np.hsplit(pixels_of(both), 2)
    assert delta_e(after, pixels_of(str(both).removesuffix(".compare.jpg"))) < 1
    assert delta_e(before, scene(*before.shape[1::-1])) < 3 < delta_e(before, after)


def test_a_failed_input_gets_no_comparison_and_one_message():
    Path("a.png").write_text("no photo")
    assert "1 failed" in enhance("a.png", "--compare", status=1)
    assert not list(Path("enhanced").glob("*.jpg"))


@pytest.mark.parametrize("trim", [(), ("--start", 0.13)])
@pytest.mark.parametrize("is_whole", [False, True])
def test_a_samples_halves_show_the_same_moment(trim, is_whole):
    with av.open("a.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, {"crf": "0"}, width=32, height=32)
        for level in range(20, 250, 4):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), level, np.uint8), "rgb24")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    words = "a.mp4", "--method", "identity", "--crf", 0, *trim
    if is_whole:
        enhance(*words)
    enhance(*words, "--sample", 1, "--compare")
    both = np.array(frames_of("enhanced/a.mp4.compare.mp4"), float)
    assert len(both) == 40 and abs(both[:, :, :32] - both[:, :, 32:]).mean((1, 2, 3)).max() < 2

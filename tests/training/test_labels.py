"""`uieplug label`, and training on its labels."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support import cli, save, scene
from uieplug.data.labels import label_path, read_label, write_label
from uieplug.errors import FileError
from uieplug.losses.features import from_hub
from uieplug.models.teacher import REPOSITORY
from uieplug.plugin import Recipe, Source
from uieplug.training.batches import Batches, to_batch
from uieplug.training.data import SampleReader

pytestmark = pytest.mark.usefixtures("here", "one_thread")


def test_the_teacher_labels_each_photo_once(data):
    try:
        from_hub(REPOSITORY, "")
    except FileError:
        pytest.skip(f"needs {REPOSITORY} from huggingface.co")
    photo, mask = (sorted((data / name).iterdir())[3] for name in ("unpaired/suim", "scene/water"))
    Path("dive").mkdir()
    Path("dive/a.jpg").write_bytes(photo.read_bytes())
    Path("dive/b.jpg").write_bytes(b"no photo")
    said = cli("label", "dive", "-o", "labels", status=1).output
    assert "b.jpg" in said and "Wrote 1 labels" in said
    Path("dive/b.jpg").unlink()
    assert "Wrote 0 labels to labels; 1 were" in cli("label", "dive", "-o", "labels").output
    water = read_label(Path("labels"), photo)[..., 0] > 0.5
    wanted = cv2.resize(cv2.imread(str(mask), cv2.IMREAD_GRAYSCALE), water.shape) > 127
    assert 0.2 < wanted.mean() < 0.9 and (water == wanted).mean() > 0.88


def test_a_file_that_is_not_the_teacher_is_named():
    save(Path("dive/a.png"))
    Path("other").write_bytes(b"no weights")
    assert (
        "does not hold"
        in cli("label", "dive", "-o", "labels", "--weights", "other", status=1).output
    )


def test_labels_are_cropped_and_turned_with_their_photos():
    photo = save(Path("dive/a.png"), cv2.blur(scene(120, 80), (9, 9)))
    write_label(
        label_path(Path("labels"), photo), cv2.imread(str(photo)).transpose(2, 0, 1)[1:] / 255
    )
    samples = SampleReader(1).load(["dive"], 80, lambda path, _: read_label(Path("labels"), path))
    settings = Recipe.defaults | {"size": 48, "min_crop": 0.3, "flip": True}
    batch = to_batch(Batches({Source.UNPAIRED: samples}, settings, 16, 0)[0], "cpu")
    assert (batch.scene - batch.raw[:, [1, 0]]).abs().max() < 0.01


def test_a_missing_or_damaged_label_stops_the_run():
    photos = [
        save(Path(f"dive/{name}.png"), scene(name=name)) for name in ("coffee", "rocket", "chelsea")
    ]
    write_label(label_path(Path("labels"), photos[0]), np.zeros((2, 8, 8)))
    label_path(Path("labels"), photos[1]).write_bytes(b"cut off")
    words = "train", "--method", "mcfr", "--data", "dive", "--labels", "labels", "--out", "run"
    words += "--steps", 1, "--batch-size", 1, "--setting", "look=vivid", "--setting", "size=32"
    said = cli(*words, status=1).output
    assert "rocket.png: its label" in said and "chelsea.png: it has no label" in said
    cli(*words, "--skip-bad")

import pytest

from tests.support import cli, paired_set, save, scene
from uieplug.data.pairs import read_training_pair
from uieplug.data.sets import TRAINING_PARTS, find_set
from uieplug.errors import FileError


def names(where):
    found = find_set(str(where), within=TRAINING_PARTS)
    assert found.problems == []
    return [(item.name, bool(item.reference)) for item in found.items]


@pytest.mark.parametrize(
    ("raw", "reference"), [("raw-890", "reference-890"), ("input", "GT"), ("Inp", "GTr")]
)
def test_uieb_lsui_and_euvps_test_part(tmp_path, raw, reference):
    save(paired_set(tmp_path, 2, raw=raw, reference=reference) / "challenging-60/x.png")
    assert names(tmp_path) == [("0.png", True), ("1.png", True)]


@pytest.mark.parametrize(
    ("raw", "reference"),
    [("input", "target"), ("testA", "testB"), ("Raw_images", "Ground truth"), ("LQ", "HQ")],
)
def test_other_usual_names_are_pairs_too(tmp_path, raw, reference):
    paired_set(tmp_path / "train", 2, raw=raw, reference=reference)
    assert names(tmp_path) == [("0.png", True), ("1.png", True)]
    assert find_set(str(tmp_path / "train")).items[0].reference.parent.name == reference


@pytest.mark.parametrize(
    ("raw", "reference"),
    [
        ("before/{}.png", "after/{}.jpg"),
        ("{}.png", "nice/{}.png"),
        ("{}_raw.png", "{}_GT.png"),
        ("a/b/c/input/{}.png", "a/b/c/target/{}.png"),
        ("photos/{}.png", "gt/other {}.png"),
    ],
)
def test_references_in_a_plain_folder_are_refused(tmp_path, raw, reference):
    for name in ("coffee", "astronaut"):
        save(tmp_path / raw.format(name), scene(name=name))
        save(tmp_path / reference.format(name), scene(name=name, water=None))
    with pytest.raises(FileError, match="raw/ and reference/"):
        names(tmp_path)
    (tmp_path / "list.txt").write_text(str(tmp_path.resolve() / raw.format("coffee")))
    assert names(f"{tmp_path}@{tmp_path / 'list.txt'}") == [(raw.format("coffee"), False)]


def test_two_dives_that_share_names_are_plain_photos(tmp_path):
    for folder, name in (("day 1", "coffee"), ("day 2", "astronaut"), ("backup", "coffee")):
        save(tmp_path / folder / "GOPR1.png", scene(name=name))
    assert len(names(tmp_path)) == 3


def test_earlier_results_and_unreadable_formats_are_named_and_left_out(tmp_path, caplog):
    save(tmp_path / "a.png"), save(tmp_path / "b.gif")
    cli("enhance", tmp_path / "a.png", "-o", tmp_path / "enhanced", "--method", "balance")
    with caplog.at_level("INFO"):
        assert names(tmp_path) == [("a.png", False)]
    assert "b.gif" in caplog.text and "earlier results" in caplog.text


def test_euvps_root_gives_only_its_paired_training_part(tmp_path):
    for index, part in enumerate(
        ("Paired/underwater_dark", "Paired/underwater_scenes", "Unpaired")
    ):
        save(
            paired_set(tmp_path / part, 1, raw="trainA", reference="trainB", first=index)
            / "validation/x.png"
        )
    paired_set(tmp_path / "test_samples", 1, raw="Inp", reference="GTr", first=5)
    assert names(tmp_path) == names(tmp_path / "Paired") == [("0.png", True), ("1.png", True)]
    assert names(tmp_path / "Unpaired") == [("2.png", False)]


def test_a_folder_of_sets_is_not_taken_for_a_plain_one(tmp_path):
    paired_set(tmp_path / "val", 1)
    with pytest.raises(FileError, match=r"name one of .*val"):
        find_set(str(tmp_path))


def test_ufo120s_references_are_halved(tmp_path):
    for part in ("train_val", "TEST"):
        (
            save(tmp_path / part / f"lrd/{part}.jpg", scene(40, 30)),
            save(tmp_path / part / f"hr/{part}.png", scene(80, 60)),
        )
    (item,) = find_set(str(tmp_path), within=TRAINING_PARTS).items
    assert (
        item.name == "train_val.jpg"
        and [p.shape for p in read_training_pair(item)] == [(30, 40, 3)] * 2
    )


@pytest.mark.parametrize(
    "text",
    [
        "1.png\n3.png\n",
        "\ufeff1.png\r\n\r\n 3 \r\n",
        '# mine\n"1.png"\n3.JPG',
        "raw/1.png\n.\\raw\\3.png\n",
    ],
)
def test_split_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "list.txt").write_bytes(text.encode())
    assert names(f"{paired_set(tmp_path / 'set')}@{tmp_path / 'list.txt'}") == [
        ("1.png", True),
        ("3.png", True),
    ]


def test_a_list_that_does_not_fit_is_explained(tmp_path):
    where = f"{paired_set(tmp_path / 'set')}@{tmp_path / 'list.txt'}"
    (tmp_path / "list.txt").write_text("1.png\nnine.png")
    assert "nine is not in" in find_set(where).problems[0]
    (tmp_path / "list.txt").write_text("1.png", "utf-16")
    with pytest.raises(FileError, match="UTF-8"):
        find_set(where)

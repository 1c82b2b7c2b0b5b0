"""Every table of the two papers, by the command in its config, on tiny sets."""

import json
import os
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from tests.support import ROOT, cli, paired_set, save, scene
from uieplug.evaluation.config import read_config
from uieplug.evaluation.preparing import make_data
from uieplug.models.state import save_weights
from uieplug.models.weights import Record, read_record
from uieplug.pipeline.method import Method

pytestmark = pytest.mark.usefixtures("one_thread")

STAND_IN = """
import torch
class {name}(torch.nn.Conv2d):
    def __init__(self, *_): super().__init__(3, 3, 1)
"""


@pytest.fixture
def papers(here):
    """The configs as they are, but for narrow networks and small samples."""
    folder = Path("papers")
    folder.mkdir()
    for path in (path for path in (ROOT / "papers").iterdir() if path.is_file()):
        text = path.read_text("utf-8")
        if path.name.endswith("-train.toml"):
            text = text.replace("size = 256", "size = 32\nbatch_size = 2")
            text = text.replace('"unet"', '"uwcnn"').replace("# feature_w", "feature_w")
            text += "[options]\nwidth = 8\n" * ('"paper"' in text)
        (folder / path.name).write_text(text, "utf-8")
    paired_set(folder / "data/UIEB", raw="raw-890", reference="reference-890")
    return folder


def provide_baselines(config):
    """Random weights, a stand-in for each author's code, and the raw pictures as any results."""
    for row in read_config(config).rows:
        if row.training or not row.files or (file := row.files[0]).exists():
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        if row.results:
            for name in "0123a":
                save(file / f"{name}.png")
        elif ".py:" in row.method:
            code, name = row.method.rsplit(":", 1)
            Path(code).parent.mkdir(parents=True, exist_ok=True)
            Path(code).write_text(STAND_IN.format(name=name))
            torch.save({"weight": torch.eye(3)[..., None, None], "bias": torch.zeros(3)}, file)
        else:
            method = Method.choose(row.method, None, None, row.options, untrained_ok=True)
            record = Record(row.method, None, method.options, None, {})
            save_weights(file, method.build(untrained_ok=True).state_dict(), record)


def make_table(name, *more, status=0):
    words = shlex.split(Path(f"papers/{name}.toml").read_text("utf-8").splitlines()[1])[2:]
    said = cli(*words, *["--steps", 1] * ("--train" in words), *more, status=status).output
    out = Path(words[-1])
    scores = json.loads((out / "scores.json").read_text())
    markdown = (out / "table.md").read_text("utf-8")
    for row, figures in scores["published"]["rows"].items():
        assert re.search(rf"\| {row}( †)? \| {re.escape(' | '.join(figures))} \|", markdown)
    assert "Published: " in (out / "table.tex").read_text("utf-8")
    return scores, said


def test_mcfr_nets_tables(papers):
    for folder in "UIEB/challenging-60", "EUVP/Unpaired/validation", "U45", "clean":
        save(papers / "data" / folder / "a.png", scene(48, 32))

    scores, said = make_table("mcfr-table-5", "--size", 32, status=1)
    assert (
        said.replace(os.sep, "/").count(" lacks papers/code/") == 3
        and not (papers / "runs").exists()
    )
    assert scores["methods"]["WaterNet"]["parameters"] == 1_090_668 and scores["metrics"] == []

    for number in range(1, 7):
        provide_baselines(papers / f"mcfr-table-{number}.toml")
        scores, said = make_table(f"mcfr-table-{number}", "--size", 32)
        rows = scores["methods"]
        assert [*rows] == [r for r in scores["published"]["rows"] if (r, number) != ("Ucolor", 5)]
        assert all(len(row["images"]) == 1 for row in rows.values())
        assert said.count("Training ") == {1: 1, 6: 4}.get(number, 0)
        assert rows["MCFR-Net"]["preset"] == "paper"
        assert rows["MCFR-Net"]["caveats"] == ["trained for only 1 of 80,000 steps"]

    blocks = [[b for b in ("afae", "rdam", "mffd") if r["options"][b]] for r in rows.values()]
    assert [*map(len, blocks)] == [3, 2, 2, 2, 0] and len({*map(tuple, blocks)}) == 5
    trained = (papers / "runs/uieb-800.txt").read_text().split()
    assert sorted([*trained, *rows["Baseline"]["images"]]) == [f"{n}.png" for n in range(4)]
    record = read_record(papers / "runs/mcfr-baseline/weights.safetensors")
    assert record.training["pictures"]["paired"] == 3 + 10


def test_utrs_tables(papers):
    paired_set(papers / "data/EUVP/Paired/underwater_dark", 2, raw="trainA", reference="trainB")
    paired_set(papers / "data/EUVP/test_samples", 1, raw="Inp", reference="GTr")
    save(papers / "data/UFO-120/TEST/lrd/a.png", scene(48, 32))
    save(papers / "data/UFO-120/TEST/hr/a.png", scene(96, 64, water=None))
    for path in papers.glob("data/UIEB/*/[123].png"):
        path.unlink()
    shapes = {"weight": (3, 3, 3, 3), "bias": (3,)}
    vgg = {
        f"features.{n}.{part}": torch.rand(shapes[part]) / 9 for n in range(35) for part in shapes
    }
    (papers / "weights").mkdir()
    torch.save(vgg, papers / "weights/vgg19.safetensors")

    for number in range(1, 5):
        provide_baselines(papers / f"utr-table-{number}.toml")
        scores, said = make_table(f"utr-table-{number}", "--size", 32)
        rows, published = scores["methods"], scores["published"]["rows"]
        assert published.keys() - rows.keys() == ({"HIFI-Net"} if number == 3 else set())
        assert all(row["mean"]["psnr"] for row in rows.values())
        assert said.count("Training ") == {1: 3, 4: 2}.get(number, 0)
    assert rows["UTR"]["parameters"] > rows["w/o R-MSFM"]["parameters"]
    assert rows["UTR"]["parameters"] > rows["w/o Transformer"]["parameters"]

    # A camera slides past three walls at different distances, ever faster.
    noise = np.random.default_rng(0).normal(size=(150, 400)).astype(np.float32)
    walls = (128 + 300 * cv2.GaussianBlur(noise, None, 2.5)).clip(0, 255).astype(np.uint8)
    steps = [0, 2, 5, 9, 14, 20]
    for number, step in enumerate(steps):
        bands = [walls[50 * at : 50 * at + 50, step * (at + 2) :][:, :240] for at in range(3)]
        save(papers / f"data/Aqualoc/harbor/frame{number:06}.png", np.vstack(bands))
    lines = (f"{number}.0 {step / 20} 0 0 0 0 0 1\n" for number, step in enumerate(steps))
    (papers / "data/Aqualoc/harbor.txt").write_text("".join(lines))
    rows = make_table("utr-table-5")[0]["methods"]
    assert rows["Raw"]["mean"]["ate"] < 0.05 and "ate" in rows["Enhanced"]["images"]["harbor"]


def test_a_synthetic_set_that_is_there_is_taken_as_it_is(papers):
    words = "evaluate", "--config", "papers/mcfr-table-6.toml", "--train", "--steps", 1
    said = cli(*words, status=1).output.replace(os.sep, "/")
    assert "lacks papers/data/synthetic (or papers/data/clean, to make it from)" in said
    assert not (papers / "runs").exists()
    paired_set(papers / "data/synthetic", 2, first=4), save(papers / "data/clean/a.png")
    assert "lacks nothing" in cli(*words, "--check").output
    config = papers / "mcfr-table-6.toml"
    config.write_text(config.read_text("utf-8").partition('[rows."w/o')[0], "utf-8")
    cli(*words, "--size", 32)
    record = read_record(papers / "runs/mcfr/weights.safetensors")
    assert record.training["pictures"]["paired"] == 3 + 2
    assert len([*papers.glob("data/synthetic/raw/*")]) == 2


def test_uieb_is_split_into_800_and_90(papers):
    shutil.rmtree(papers / "data/UIEB")
    for part in "raw-890", "reference-890":
        (folder := papers / "data/UIEB" / part).mkdir(parents=True)
        for number in range(890):
            (folder / f"{number}.png").touch()
    config = read_config(papers / "mcfr-table-1.toml")
    make_data(config, [config.sets[0].where])
    lists = [(papers / "runs" / name).read_text().split() for name in ("uieb-800.txt", "r90.txt")]
    assert [*map(len, lists)] == [800, 90] and len({*lists[0], *lists[1]}) == 890


def published(name):
    (table,) = tomllib.loads((ROOT / f"papers/{name}.toml").read_text("utf-8"))["sets"].values()
    return table["published"]["rows"]


@pytest.mark.parametrize(("number", "reference"), [(1, 2.813), (2, 2.937), (3, 2.795)])
def test_utrs_published_figures_agree_with_each_other(number, reference):
    """A slip in copying would break the sums by which the paper made two of its columns."""
    for figures in published(f"utr-table-{number}").values():
        mse, psnr, _, uiqm, a_uiqm = (float(text.replace("−", "-")) for text in figures)
        assert 255**2 / 10 ** (psnr / 10) / 1000 == pytest.approx(mse, abs=0.001)
        assert uiqm - a_uiqm == pytest.approx(reference)


def test_figures_that_the_papers_print_twice_are_the_same():
    assert published("mcfr-table-1")["MCFR-Net"] == published("mcfr-table-6")["MCFR-Net"]
    for row, figures in published("utr-table-4").items():
        assert published("utr-table-1")[row][1:3] == figures

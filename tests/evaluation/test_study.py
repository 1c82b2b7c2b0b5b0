"""Several sets, configs, sizes, and what goes into a paper."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch.nn.functional as F
from PIL import Image

import uieplug
from tests.support import ROOT, cli, paired_set, pixels_of, psnr, save
from uieplug.errors import FileError, UsageError
from uieplug.evaluation.comparison import Comparison
from uieplug.media.pixels import resize
from uieplug.plugin import EnhancerSpec

CONFIG = """
metrics = ["psnr", "entropy"]

[sets.Paired]
folder = "../pairs"
pictures = ["1@0.25,0.25"]

[sets."R&D"]
folder = "../pairs/raw"
pictures = ["0.png"]

[rows.Nothing]
method = "identity"

[rows.Truth]
results = { Paired = "../pairs/reference" }
parameters = 1.5e6
cite = "li_2020,peng:2023"

[rows."Half red"]
method = "wb"
options = { lend_red = true }
strength = 0.5

[rows.Own]
method = "own.py:dim"
"""


@pytest.fixture(autouse=True)
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("paper").mkdir()
    Path("paper/study.toml").write_text(CONFIG)
    Path("paper/own.py").write_text("def dim(x): return x / 2")
    return paired_set(Path("pairs"), 3)


def scored(*arguments, **settings):
    scores = uieplug.evaluate(*arguments, metrics="psnr", costs=False, **settings)
    assert not scores.problems
    return scores.to_dict()["methods"]


def copies(source, pattern, change=lambda picture: picture):
    for path in Path(source).iterdir():
        save(Path(pattern.format(path.stem)), change(pixels_of(path)))


def test_a_config_gives_a_table_and_a_figure_and_its_json_gives_them_again():
    words = "--latex", "a.tex", "--markdown", "a.md", "--csv", "a.csv", "--figure", "a.png"
    cli("evaluate", "--config", "paper/study.toml", "--json", "s.json", *words)
    sets = json.loads(Path("s.json").read_text())["sets"]
    assert [each["metrics"] for each in sets.values()] == [["psnr", "entropy"], ["entropy"]]
    half = uieplug.enhance(pixels_of("pairs/raw/0.png"), "wb", 0.5, lend_red=True)
    assert sets["Paired"]["methods"]["Half red"]["images"]["0.png"]["psnr"] == pytest.approx(
        psnr(half, pixels_of("pairs/reference/0.png"))
    )
    table = Path("a.tex").read_text()
    assert r"\multicolumn{2}{c}{Paired} & \multicolumn{1}{c}{R\&D}" in table
    assert r"Truth~\cite{li_2020,peng:2023} &" in table and table.count("wb, lend_red=true") == 1
    table = re.sub(r"~\\cite{.*?}", "", table)
    rows = {line.partition(" & ")[0]: line.split(" & ") for line in table.splitlines()}
    assert [name for name in rows if name in CONFIG and name][-4:] == [
        "Nothing",
        "Truth",
        "Half red",
        "Own",
    ]
    assert rows["Truth"][1].startswith(r"\textbf{100.0") and rows["Truth"][3:5] == ["--", "1.50"]
    means = {name: each["mean"]["psnr"] for name, each in sets["Paired"]["methods"].items()}
    assert rows[sorted(means, key=means.get)[-2]][1].startswith(r"\underline")

    Path("pairs").rename("gone"), Path("paper/own.py").unlink()
    cli("evaluate", "--from", "s.json", "--json", "t.json", *(w.replace("a.", "b.") for w in words))
    for suffix in "tex", "md", "csv", "png":
        assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()
    assert Path("s.json").read_text() == Path("t.json").read_text()
    cli("evaluate", "--from", "s.json", "--latex", "b.tex", "--no-intervals", "--figure", "b.pdf")
    assert r"\pm" in table and r"\pm" not in Path("b.tex").read_text()
    assert "95%" in table and "95%" not in Path("b.tex").read_text()
    assert Path("b.pdf").read_bytes().startswith(b"%PDF")


def test_the_figure_shows_each_version_and_zooms_where_it_is_told():
    picture = np.full((90, 120, 3), (0, 0, 200), np.uint8)
    picture[:45, :60] = 0, 200, 0
    save(Path("one/raw/a.png"), picture), save(Path("one/reference/a.png"), picture[..., [1, 0, 2]])
    uieplug.evaluate("one", "paper/own.py:dim", "mse", pictures="a@0.25,0.25").save_figure("f.png")
    columns = np.array_split(np.array(Image.open("f.png").convert("RGB")), 3, axis=1)
    seen = [
        [c[int(len(c) * y), int(c.shape[1] * 0.7)].tolist() for y in (0.5, 0.85)] for c in columns
    ]
    assert seen == [
        [[0, 0, 200], [0, 200, 0]],
        [[0, 0, 100], [0, 100, 0]],
        [[0, 0, 200], [200, 0, 0]],
    ]
    assert "left alone" in cli("evaluate", "one", "--figure", "one/raw/a.png", status=2).output
    assert "no picture b" in cli("evaluate", "one", "--picture", "b", status=2).output


def test_python_gives_what_json_does():
    cli("evaluate", "pairs", "--method", "utr", "--metric", "psnr", "--size", 32, "--json", "s")
    saved, own = (
        json.loads(Path("s").read_text()),
        uieplug.evaluate("pairs", ["utr"], ["psnr"], 32).to_dict(),
    )
    own["methods"]["utr"]["median_ms"] = saved["methods"]["utr"]["median_ms"]
    assert own == saved and round(own["methods"]["utr"]["parameters"], -4) == 1_710_000


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_scores_of_each_format_still_make_a_table(version):
    path = ROOT / f"tests/formats/scores-{version}.json"
    scores, stored = Comparison.read(path), json.loads(path.read_text())["methods"]["balance"]
    assert scores.to_dict()["methods"]["balance"].items() >= stored.items()
    assert f"{stored['mean']['psnr']:.2f}" in scores.to_markdown()
    assert ("| balance | 20.10 |" in scores.to_markdown()) == (version > 3)
    if version > 1:
        scores.save_figure("f.pdf")


@pytest.mark.parametrize("text", ["", "[]", '{"format": 9}', '{"metrics": [], "methods": 1}'])
def test_what_is_not_scores(text):
    Path("s.json").write_text(text)
    with pytest.raises(FileError, match=r"damaged|newer"):
        Comparison.read("s.json")


@pytest.mark.parametrize("pattern", ["good/{}.png", "good/{}_gt.tif", "pairs/raw/good/{}.png"])
def test_references_in_any_folder(pattern):
    expected = scored("pairs", "identity")["identity"]["images"]
    copies("pairs/reference", pattern)
    assert (
        scored("pairs/raw", "identity", reference=Path(pattern).parent)["identity"]["images"]
        == expected
    )


@pytest.mark.parametrize("suffix", ["_out", "-fake_B", "SESR", ".jpg", "_2"])
def test_results_are_matched_despite_a_suffix(suffix):
    for part in "raw", "reference":
        Path(f"pairs/{part}/2.png").rename(f"pairs/{part}/11.png")  # which starts as 1 does
    copies("pairs/reference", f"theirs/{{}}{suffix}.png")
    assert scored("pairs", results={"t": "theirs"})["t"]["mean"] == {"psnr": 100}


def test_two_suffixes_are_not_guessed_between():
    copies("pairs/reference", "theirs/{}_fake.png"), copies("pairs/raw", "theirs/{}_real.png")
    with pytest.raises(FileError, match=r"theirs.\*_fake"):
        scored("pairs", results={"t": "theirs"})
    methods = scored("pairs", results={"t": "theirs/*_fake", "u": "theirs/*_real.png"})
    assert methods["t"]["mean"]["psnr"] == 100 > methods["u"]["mean"]["psnr"]


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("theirs/out_{}.png", "give 'theirs/out_*'"),
        ("theirs/images/{}_fake.png", "give 'theirs/images/*_fake'"),
        ("theirs/x.png", "names like x"),
    ],
)
def test_a_folder_in_which_nothing_matches_is_named_once(pattern, advice):
    copies("pairs/reference", pattern)
    for where in {"results": {"t": "theirs"}}, {"reference": "theirs"}:
        with pytest.raises(FileError, match=re.escape(advice.replace("/", os.sep))):
            scored("pairs", "identity", **where)


@pytest.mark.parametrize("flag", ["--latex", "--markdown"])
def test_a_table_replaces_only_a_table(flag):
    words = "evaluate", "--from", ROOT / "tests/formats/scores-2.json", flag, "paper.txt"
    cli(*words), cli(*words)
    for writing in "Our results", f"\\documentclass{{article}}\n{Path('paper.txt').read_text()}":
        Path("paper.txt").write_text(writing)
        assert "left alone" in cli(*words, status=2).output
        assert Path("paper.txt").read_text() == writing


def test_references_of_twice_the_size(add_plugin):
    add_plugin(
        EnhancerSpec("double", "", lambda: lambda x: F.interpolate(x, scale_factor=2), scale=2)
    )
    copies("pairs/raw", "pairs/reference/{}.png", lambda p: p.repeat(2, 0).repeat(2, 1))
    methods = scored("pairs", ["identity", "double"], results={"t": "pairs/reference"})
    assert [each["mean"]["psnr"] for each in methods.values()] == [100] * 3
    assert [bool(each["caveats"]) for each in methods.values()] == [False, True, True]


def test_rows_are_resized_in_one_order_or_told_apart():
    copies("pairs/raw", "late/{}.png", lambda p: uieplug.enhance(p, "balance"))
    copies("pairs/raw", "early/{}.png", lambda p: uieplug.enhance(resize(p, 20, 20), "balance"))
    folders = {"early": "early", "late": "late"}
    for order, alike, other in ("before", "early", "late"), ("after", "late", "early"):
        rows = scored("pairs", "balance", size=20, results=folders, resize=order)
        assert rows["balance"]["images"] == rows[alike]["images"] != rows[other]["images"]
        assert [name for name in rows if rows[name]["caveats"]] == [other]
    table = uieplug.evaluate("pairs", (), "psnr", 20, results=folders).to_latex()
    assert r"late\textsuperscript{a} &" in table and r"{a}resized after enhancing" in table


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("strength", "strenght", "did you mean 'strength'"),
        ("0.5\n", '"half"\n', "strength must be a number"),
        ('["psnr", "entropy"]', '"psnr"', "must be a list"),
        ("{ Paired =", "{ Pared =", "did you mean 'Paired'"),
        ('{ Paired = "../pairs/reference" }', '"../pairs/reference"', "a folder for each"),
        ("../pairs/raw", r"..\raw", "single quotes"),
        ("parameters = 1.5e6", 'method = "wb"', "takes no method"),
        ('method = "identity"', "", "needs a method"),
        ('"li_2020,peng:2023"', r"'\cite{li}'", "BibTeX keys alone"),
        ('"identity"', '""', "method is empty"),
        ("[rows.Own]", "[rows.Own", "line 25"),
        ('pictures = ["0.png"]', 'metrics = ["psnr"]', "psnr needs references for R&D"),
    ],
)
def test_slips_in_a_config_are_named(old, new, cause):
    Path("paper/study.toml").write_text(CONFIG.replace(old, new))
    with pytest.raises((UsageError, FileError), match=re.escape(cause)):
        uieplug.evaluate(config="paper/study.toml", costs=False)

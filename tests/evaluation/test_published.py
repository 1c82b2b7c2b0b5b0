"""A config with a paper's figures: what it lacks, what it trains, and how it goes on."""

import json
import re
import sys
from pathlib import Path

import pytest

import uieplug
from tests.support import cli, paired_set, run, save
from uieplug.errors import FileError, UsageError
from uieplug.evaluation.comparison import Comparison
from uieplug.models.weights import read_record

pytestmark = pytest.mark.usefixtures("one_thread")

BASE = """
size = 32
metrics = ["psnr"]

[split]
folder = "pairs"
train = "train.txt"
test = "test.txt"
test_share = 0.5

[rows.WB]
method = "wb"

[rows.Unused]
method = "udcp"

[rows.Theirs]
method = "funie"
weights = "theirs.pth"
origin = "ask them"

[rows.Nothing]
method = "identity"
note = "as it was shot"
"""
TABLE = """
base = "base.toml"

[sets.Test]
folder = "pairs@test.txt"

[sets.Test.published]
source = "A & B's Table 9"
columns = ["PSNR↑", "Bias"]
notes = ["They say little."]
rows.Nothing = ["99.10", "−0.5"]
rows.Theirs = ["98.00", "×"]
rows.Unknown = ["1.20", "<b>"]
rows.WB = ["0.10", "0"]
"""
TRAINED = '[rows.Mine]\ntrain = "train.toml"\nrun = "run"\n'
TRAINING = """
method = "uwcnn"
data = ["pairs@train.txt"]
steps = 3
size = 32
batch_size = 1
settings.rate = 0.001
"""
COMMAND = "evaluate", "--config", "table.toml"


@pytest.fixture(autouse=True)
def configs(here):
    for name, text in {"base": BASE, "table": TABLE, "train": TRAINING}.items():
        Path(f"{name}.toml").write_text(text, "utf-8")
    paired_set(Path("pairs"))


def change(name, old, new):
    text = Path(name).read_text("utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), "utf-8")


def test_published_figures_stand_beside_ours_and_never_among_them():
    said = cli(*COMMAND, "--out", "out", "--csv", "s.csv", "--report", "r.html", status=1).output
    assert said.count("The row Theirs lacks theirs.pth; ask them") == 1
    assert re.search(r"Nothing +99\.10 +−0\.5 +\d", said)
    scores = json.loads(Path("out/scores.json").read_text())
    ours = {key: f"{row['mean']['psnr']:.2f}" for key, row in scores["methods"].items()}
    best = max(ours, key=lambda key: float(ours[key]))
    assert [*ours] == ["Nothing", "WB"] and "99.10" not in Path("s.csv").read_text()

    markdown = Path("out/table.md").read_text("utf-8")
    head, _, *rows = (line[2:-2].split(" | ") for line in markdown.split("\n\n")[0].splitlines())
    assert head[:4] == ["Method", "Published PSNR↑", "Published Bias", "Our psnr ↑"]
    assert [row[:3] for row in rows] == [
        ["Nothing", "99.10", "−0.5"],
        ["Theirs", "98.00", "×"],
        ["Unknown", "1.20", r"\<b\>"],
        ["WB", "0.10", "0"],
    ]
    assert {row[0]: row[3].strip("*").split()[0] for row in rows if row[3]} == ours
    assert [row[0] for row in rows if "**" in "".join(row)] == [best]
    for note in "Not run here: Theirs, Unknown.", "They say little.", "; as it was shot.":
        assert note in markdown

    latex = Path("out/table.tex").read_text("utf-8")
    assert (
        r"\multicolumn{2}{c}{Published: A \& B's Table 9} & \multicolumn{1}{c}{Ours: Test}" in latex
    )
    assert r"Theirs & 98.00 & $\times$ & -- &" in latex and "Nothing & 99.10 & $-$0.5 &" in latex
    assert "&lt;b&gt;" in Path("r.html").read_text("utf-8")

    cli("evaluate", "--from", "out/scores.json", "--out", "again", status=1)
    for name in "table.md", "table.tex", "scores.json":
        assert Path("again", name).read_bytes() == Path("out", name).read_bytes()


def test_all_that_is_lacking_is_named_before_any_work():
    Path("table.toml").write_text(TABLE + TRAINED, "utf-8")
    change("base.toml", '"wb"', '"nowhere"'), Path("pairs").rename("gone")
    for words in ["--check", "--train"], ["--train"]:
        said = cli(*COMMAND, *words, status=1).output
        for line in (
            "The set Test lacks pairs",
            "Training Mine lacks pairs",
            "The row Theirs lacks theirs.pth",
            "The row WB lacks the plugin with the method nowhere",
        ):
            assert said.count(line) == 1
    said = cli(*COMMAND, "--check", status=1).output
    assert "weights.safetensors; --train makes the weights, given pairs" in said
    assert {path.suffix for path in Path().iterdir() if path.name != "gone"} == {".toml"}


def test_neither_checking_nor_methods_without_torch_import_it():
    Path("table.toml").write_text(TABLE + TRAINED, "utf-8")
    code = (
        "import sys, uieplug; scores = uieplug.evaluate(config='table.toml', methods='mcfr', "
        "out='out', batch_size=4); print(len(scores.sets[0].entries), 'torch' in sys.modules)"
    )
    assert run(sys.executable, "-c", code).stdout.split() == ["3", "False"]


def test_a_trial_never_passes_for_the_whole_training():
    Path("table.toml").write_text(TABLE + TRAINED, "utf-8")

    def caveats(**settings):
        row = uieplug.evaluate(config="table.toml", costs=False, out="out", **settings).sets[0]
        step = read_record(Path("run/weights.safetensors")).training["step"]
        return step, row.entries["Mine"].caveats

    short = ["trained for only 1 of 3 steps"]
    assert caveats(train=True, steps=1) == caveats() == (1, short)
    assert caveats(train=True) == (3, [])
    assert "from step 1" in Path("run/train.log").read_text()
    Path("run/checkpoint.pt").rename("kept.pt")
    assert caveats(train=True) == caveats(train=True, steps=1) == (3, [])
    Path("kept.pt").rename("run/checkpoint.pt")
    change("train.toml", "0.001", "0.002")
    assert caveats() == (3, ["trained with rate=0.001, not 0.002"])
    with pytest.raises(UsageError, match="from a different run: setting rate"):
        caveats(train=True)
    change("train.toml", "0.002", "0.001")
    assert caveats() == (3, [])
    change("train.toml", "pairs@train.txt", "pairs")
    assert caveats() == (3, ["trained with data=train.txt, not pairs"])


def test_your_own_list_decides_the_split_and_may_not_leak():
    Path("test.txt").write_text("2\n")
    assert [*uieplug.evaluate(config="table.toml").sets[0].entries["WB"].images] == ["2.png"]
    assert Path("train.txt").read_text().split() == ["0.png", "1.png", "3.png"]
    Path("test.txt").write_text("2\n3\n")
    with pytest.raises(FileError, match=r"3\.png is in both"):
        uieplug.evaluate(config="table.toml")


def test_a_run_goes_on_from_its_scores_and_keeps_only_those_that_hold(add_plugin, monkeypatch):
    seen, last = [], [3]

    def darkness(picture):
        if len(seen) == last[0]:
            raise KeyboardInterrupt
        seen.append(Path("out/scores.json").exists())
        return picture.mean()

    add_plugin(uieplug.plugin.MetricSpec("dark", "", lambda: darkness))

    def scored(size=32, **settings):
        seen.clear()
        scores = uieplug.evaluate("pairs", "wb", "dark", size, out="out", **settings)
        return len(seen), scores.sets[0].entries["wb"].images

    monkeypatch.setattr("uieplug.evaluation.progress.SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(KeyboardInterrupt):
        scored()
    assert seen == [False, True, True]
    assert Comparison.read("out/scores.json").problems == ["the run had not reached its end"]
    last[0] = None
    whole = uieplug.evaluate("pairs", "wb", "dark", 32).sets[0].entries["wb"].images
    assert scored() == (1, whole) and scored() == (0, whole)
    assert Comparison.read("out/scores.json").problems == []
    save(Path("pairs/raw/1.png"))
    assert [scored()[0], scored(24)[0], scored(24, strength=0.5)[0]] == [1, 4, 4]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("table.toml", '"99.10"', "99.10", "text in quotes"),
        ("table.toml", '"0.10", "0"', '"0.10"', "needs 2 figures for WB"),
        ("table.toml", "source =", "sauce =", "did you mean 'source'"),
        ("table.toml", "base.toml", "table.toml", "cannot have a base itself"),
        ("table.toml", "base.toml", "none.toml", "cannot read none.toml"),
        ("table.toml", 'run = "run"', 'method = "wb"', "has train, which gives its method"),
        ("table.toml", 'train = "train.toml"', 'method = "wb"', "has a run, so it needs train"),
        ("train.toml", "steps = 3", "", "to give its steps"),
        ("base.toml", "0.5", "1", "base.toml: in [split]: test_share must be a number between"),
    ],
)
def test_slips_are_named(file, old, new, cause):
    Path("table.toml").write_text(TABLE + TRAINED, "utf-8")
    change(file, old, new)
    with pytest.raises((UsageError, FileError), match=re.escape(cause)):
        uieplug.evaluate(config="table.toml")


def test_random_weights_are_timed_but_never_scored():
    change("base.toml", "size = 32", "size = 32\ncosts_only = true")
    row = uieplug.evaluate(config="table.toml").to_dict()["methods"]["Theirs"]
    assert (row["parameters"], row["weights"], row["mean"]) == (7_019_587, None, {})
    for words in ["--metric", "psnr"], ["--figure", "f.png"]:
        assert "costs_only" in cli(*COMMAND, *words, status=2).output

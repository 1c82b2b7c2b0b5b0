"""Which rows are marked, how seeds are shown, and what the figure says."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch

import uieplug
from tests.support import cli, paired_set, pixels_of, psnr, save, scene
from uieplug.errors import FileError, UsageError
from uieplug.evaluation.comparison import Comparison
from uieplug.evaluation.results import Evaluation, MethodScores
from uieplug.evaluation.writers.tables import column
from uieplug.media.pixels import resize
from uieplug.plugin import MetricSpec

GAIN = """
import torch
class Gain(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(1))
    def forward(self, x):
        return self.gain * x
"""


@pytest.mark.parametrize(
    ("better", "means", "places", "printed"),
    [
        ("lower", [0.0001, 0.0004, 0.0009], [1, 2, 0], ["0.000100", "0.000400", "0.000900"]),
        ("higher", [20.004, 20.001, 19], [1, 2, 0], ["20.004", "20.001", "19.000"]),
        ("higher", [20.0000001, 20, 19], [1, 2, 0], ["20.0000", "20.0000", "19.0000"]),
        ("higher", [2, 2, 1], [1, 1, 0], ["2.000", "2.000", "1.000"]),
        ("higher", [2, 1, 1], [1, 0, 0], ["2.000", "1.000", "1.000"]),
        ("zero", [-0.5, 0.25], [0, 1], ["-0.500", "0.250"]),
        ("higher", [1, 1], [0, 0], ["1.000", "1.000"]),
    ],
)
def test_rows_are_ranked_by_their_exact_means(better, means, places, printed):
    metric = MetricSpec("m", "", dict, better=better)
    entries = {str(i): MethodScores("", {}, {"a.png": {"m": m}}) for i, m in enumerate(means)}
    cells = column(Evaluation("", "", None, "before", [metric], entries), metric).values()
    assert [(cell.place, cell.mean) for cell in cells] == [*zip(places, printed, strict=True)]


@pytest.fixture
def seeds(here):
    """The mean PSNR of each of three."""
    Path("gain.py").write_text(GAIN), paired_set(Path("pairs"), 3)
    means = []
    for seed, gain in enumerate((0.6, 0.8, 1.2)):
        Path(f"runs/{seed}").mkdir(parents=True)
        torch.save({"gain": torch.tensor([gain])}, f"runs/{seed}/w.pt")
        enhance = uieplug.load("gain.py:Gain", f"runs/{seed}/w.pt")
        for i in range(3):
            save(Path(f"runs/{seed}/out/{i}.png"), enhance(pixels_of(f"pairs/raw/{i}.png")))
        pairs = ((f"runs/{seed}/out/{i}.png", f"pairs/reference/{i}.png") for i in range(3))
        means.append(np.mean([psnr(*map(pixels_of, pair)) for pair in pairs]))
    return np.array(means)


def test_a_row_of_seeds_has_their_mean_and_deviation(seeds):
    outputs = "--json", "s.json", "--markdown", "t.md", "--latex", "t.tex", "--csv", "t.csv"
    cli("evaluate", "pairs", "--method", "gain.py:Gain=runs/*/w.pt", "--metric", "psnr", *outputs)
    row, deviation = json.loads(Path("s.json").read_text())["methods"]["Gain"], seeds.std(ddof=1)
    assert [seed["mean"]["psnr"] for seed in row["seeds"]] == pytest.approx(seeds)
    assert row["mean"]["psnr"] == pytest.approx(seeds.mean())
    assert row["seed_deviation"]["psnr"] == pytest.approx(deviation)
    assert all(f"(SD {deviation:.2f}" in Path(name).read_text() for name in ("t.md", "t.tex"))
    lines = [*csv.DictReader(Path("t.csv").read_text().splitlines())]
    assert "".join(line["seed"] for line in lines) == "000111222"

    scores = Comparison.read("s.json")
    assert scores.to_dict()["methods"]["Gain"]["seeds"] == row["seeds"]
    scores.intervals = False
    assert f"± {deviation:.2f}" in scores.to_markdown() and "3 seeds" in scores.to_markdown()


def test_a_config_lists_seeds_weights_or_results(seeds):
    Path("c.toml").write_text("""
        [rows.Listed]
        method = "gain.py:Gain"
        weights = ["runs/0/w.pt", "runs/1/w.pt", "runs/2/w.pt"]
        [rows.Matched]
        method = "gain.py:Gain"
        weights = { pairs = "runs/*/w.pt" }
        [rows.Folders]
        results = ["runs/0/out", "runs/1/out", "runs/2/out"]
    """)
    rows = uieplug.evaluate("pairs", metrics="psnr", config="c.toml").to_dict()["methods"]
    deviations = [row["seed_deviation"]["psnr"] for row in rows.values()]
    assert deviations == [pytest.approx(seeds.std(ddof=1))] * 3
    with pytest.raises(UsageError, match="two seeds of t have the same results"):
        uieplug.evaluate("pairs", results={"t": ["runs/0/out", "runs/0/out"]})
    with pytest.raises(FileError, match="no file matches"):
        uieplug.evaluate("pairs", "gain.py:Gain=runs/*/none.pt")


def test_a_size_has_one_form_in_every_command(here):
    paired_set(Path("pairs"), 1)
    raw, reference = (resize(pixels_of(f"pairs/{p}/0.png"), 40, 24) for p in ("raw", "reference"))
    words = "--method", "identity", "--json", "s.json", "--size"
    cli("evaluate", "pairs", "--metric", "psnr", *words, "40x24")
    scores = Comparison.read("s.json").to_dict()
    assert scores["size"] == "40x24"
    assert scores["methods"]["identity"]["mean"]["psnr"] == pytest.approx(psnr(raw, reference))
    cli("profile", "--runs", 1, "--overwrite", *words, 32)
    Path("s.json").unlink()
    for command in ("evaluate", "pairs"), ("profile",):
        assert "N or WIDTHxHEIGHT" in cli(*command, *words, "40,24", status=2).output


def test_the_figure_has_scores_under_its_panels(here, monkeypatch):
    from matplotlib.figure import Figure

    written = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: written.extend(figure.texts))
    paired_set(Path("pairs"), 1)
    scores = uieplug.evaluate("pairs", "identity", ["psnr", "mse", "ssim"], figure=True)
    scores.save_figure("f.png")
    own = scores.to_dict()["methods"]["identity"]["images"]["0.png"]
    across = {text.get_text(): text.get_position()[0] for text in written}
    assert across[f"{own['psnr']:.2f} / {own['mse']:.1f}"] == across["identity"]
    assert across["PSNR ↑ / MSE ↓"] == across["Input"]


def test_the_figure_zooms_on_things_and_not_on_noise_or_borders(here):
    noise = np.random.default_rng(0).normal(0, 25, (150, 300, 3))
    picture = np.full((300, 300, 3), (20, 110, 150), float)
    picture[:150] += noise
    picture[:25] = 0
    picture[200:290, 20:280] = scene(260, 90, "astronaut")
    save(Path("set/a.png"), picture.clip(0, 255).astype(np.uint8))
    (row,) = uieplug.evaluate("set", "identity", "entropy", figure=True).sets[0].figure_rows
    assert [200 < 300 * (top + down / 2) < 290 for _, top, _, down in row.boxes] == [True, True]
    assert abs(row.boxes[0][0] - row.boxes[1][0]) >= row.boxes[0][2]

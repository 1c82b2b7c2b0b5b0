import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats

import uieplug
from tests.support import cli, paired_set, pixels_of, psnr, save, scene
from uieplug.evaluation.writers.latex import escape
from uieplug.models.plugin import SHIPPED
from uieplug.plugin import EnhancerSpec, MetricSpec

pytestmark = pytest.mark.usefixtures("one_thread")

HOSTILE = "=1+1 <img src=x onerror=alert(1)> {{7}} \\x_%$.png"


@pytest.fixture
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return paired_set(tmp_path / "pairs", 6)


def evaluated(*words, status=0):
    said = cli("evaluate", *words, "--json", "out.json", status=status).output
    return json.loads(Path("out.json").read_text()), said


def test_means_intervals_and_paired_differences(pairs):
    document, said = evaluated(
        pairs, "--method", "identity", "--method", "balance", "--metric", "psnr", "--metric", "niqe"
    )
    scores = {
        name: np.array([each["psnr"] for each in m["images"].values()])
        for name, m in document["methods"].items()
    }
    assert scores["balance"][0] == pytest.approx(
        psnr(
            uieplug.enhance(pixels_of("pairs/raw/0.png"), "balance"),
            pixels_of("pairs/reference/0.png"),
        )
    )
    worse, best = sorted(scores, key=lambda name: scores[name].mean())
    low, high = stats.ttest_rel(scores[worse], scores[best]).confidence_interval()
    assert document["methods"][worse]["difference_from_best"]["psnr"] == pytest.approx(
        {"mean": (low + high) / 2, "margin": (high - low) / 2}, rel=1e-4
    )
    assert document["methods"][best]["margin_95"]["psnr"] == pytest.approx(
        stats.t.ppf(0.975, 5) * stats.sem(scores[best]), rel=1e-4
    )
    assert document["methods"][best]["mean"] == {
        "psnr": pytest.approx(scores[best].mean()),
        "niqe": None,
    }
    assert "6 unscored" in said


def test_every_output_says_what_was_measured(pairs):
    files = {"--csv": "t.csv", "--markdown": "t.md", "--latex": "t.tex", "--report": "t.html"}
    document, said = evaluated(
        pairs,
        "--method",
        f"utr={SHIPPED / 'utr.safetensors'}",
        "--method",
        "mcfr",
        "--size",
        40,
        *sum(files.items(), ()),
    )
    utr = document["methods"]["utr"]
    assert (document["size"], utr["preset"], utr["working_size"]) == (40, "compact", 256)
    for text in (said, *(Path(name).read_text() for name in files.values())):
        assert all(fact in text for fact in ("40", "compact", utr["weights"], "256", "psnr-y"))
    assert "mcfr (compact)" in said


def test_other_programs_results_and_what_is_missing(pairs, tmp_path):
    for index in range(4):
        save(
            tmp_path / f"theirs/{index}.tif",
            pixels_of(pairs / f"reference/{index}.png") if index else scene(20, 20),
        )
    (pairs / "reference/5.png").unlink()
    save(pairs / "raw/big.png", scene(20, 20)), save(pairs / "reference/big.png", scene(40, 30))
    document, said = evaluated(pairs, "--results", "theirs=theirs", "--metric", "psnr", status=1)
    assert document["methods"].keys() == {"theirs"}
    assert document["methods"]["theirs"]["images"] == {
        f"{index}.png": {"psnr": 100} for index in (1, 2, 3)
    }
    for complaint in (
        "5.png: it has no reference",
        "0.tif is 20×20, not 48×48",
        "4.png: theirs needs exactly one",
        "big.png: it is 20×20 and its reference 40×30",
    ):
        assert complaint in said


def test_a_plain_folder_gets_the_metrics_that_need_no_reference(pairs):
    save(pairs / "raw/0.png.compare.jpg")
    document, _ = evaluated(pairs / "raw", "--method", "identity")
    assert len(document["methods"]["identity"]["images"]) == 6
    assert "same name" in cli("evaluate", pairs, "--json", "x", "--csv", "x", status=2).output
    assert "entropy" in document["metrics"] and "psnr" not in document["metrics"]
    assert "needs references" in cli("evaluate", pairs / "raw", "--metric", "psnr", status=2).output
    assert "did you mean 'uiqm'" in cli("evaluate", pairs, "--metric", "uiqn", status=2).output
    assert "left alone" in cli("evaluate", pairs, "--json", pairs / "raw/0.png", status=2).output


def test_faulty_plugins_are_named_and_the_others_scored(pairs, add_plugin):
    add_plugin(
        EnhancerSpec("flat", "", lambda: lambda x: x[0]),
        EnhancerSpec("unbuilt", "", "no.such:thing"),
        MetricSpec("nan", "", lambda: lambda _: np.nan),
    )
    document, said = evaluated(
        pairs,
        *("--method", "flat", "--method", "unbuilt", "--method", "balance"),
        "--metric",
        "nan",
        "--metric",
        "psnr",
        status=1,
    )
    assert all(
        cause in said
        for cause in ("flat: it returned shape", "cannot import no.such:thing", "metric nan failed")
    )
    assert document["methods"]["balance"]["unscored"] == {"nan": 6, "psnr": 0}


@pytest.mark.posix("< in a name")
def test_names_stay_text_in_tables(pairs, tmp_path):
    save(tmp_path / "odd" / HOSTILE)
    cli(
        "evaluate",
        "odd",
        "--results",
        r"@a_b\input{x}|<i>=odd",
        "--metric",
        "entropy",
        "--csv",
        "t.csv",
        "--latex",
        "t.tex",
        "--markdown",
        "t.md",
    )
    assert (
        next(csv.DictReader(Path("t.csv").read_text().splitlines())).items()
        >= {"image": f"'{HOSTILE}", "method": r"'@a_b\input{x}|<i>"}.items()
    )
    assert (
        r"@a\_b\textbackslash{}input\{x\}\textbar{}\textless{}i\textgreater{} &"
        in Path("t.tex").read_text()
    )
    assert r"| @a\_b\\input{x}\|\<i\> |" in Path("t.md").read_text()


@pytest.mark.posix("/dev/fd")
def test_an_output_can_go_to_a_pipe(pairs):
    reading, writing = os.pipe()
    with os.fdopen(reading) as pipe:
        with os.fdopen(writing, "w"):
            words = "--method", "identity", "--metric", "mse", "--csv", f"/dev/fd/{writing}"
            cli("evaluate", pairs, *words)
        assert len(list(csv.DictReader(pipe))) == 6


def test_greek_letters_are_written_for_pdflatex():
    assert escape("FA⁺Net, λ=2, Δ") == r"FA\textsuperscript{+}Net, $\lambda$=2, $\Delta$"


@pytest.mark.posix("< in a name")
def test_the_report_in_a_browser(pairs, tmp_path, program):
    for part in ("raw", "reference"):
        (pairs / part / "0.png").rename(pairs / part / HOSTILE)
    methods = "identity", "mcfr", "balance"
    document, _ = evaluated(
        pairs,
        *(word for m in methods for word in ("--method", m)),
        "--report",
        "report.html",
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page(
            offline=True
        )
        events = []
        for kind in ("request", "dialog", "pageerror", "console"):
            page.on(kind, lambda event: events.append(event))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.get_by_text(HOSTILE).count() >= 1 and len(events) == 1

        rising = [
            m["label"]
            for m in sorted(document["methods"].values(), key=lambda m: m["mean"]["psnr"])
        ]
        for expected in (rising, rising[::-1]):
            page.get_by_role("button", name="psnr ↑").click()
            assert (
                page.locator("tbody").first.locator("td:first-child").all_inner_texts() == expected
            )

        captions = page.locator(".versions").first.locator("figcaption").all_inner_texts()
        assert captions == ["Raw", "identity", "mcfr (compact)", "balance", "Reference"]
        assert page.locator("th").count() > 12 and page.locator(".scroll, html").evaluate_all(
            "all => all.every(e => e.scrollWidth <= e.clientWidth)"
        )

        slider = page.locator(".slider").nth(8)
        halfway = slider.screenshot()
        slider.click(position={"x": 10, "y": 40})
        assert slider.screenshot() != halfway and "calc(" not in slider.locator(".before").evaluate(
            "e => getComputedStyle(e).clipPath"
        )

        scores = document["methods"]["identity"]["images"]
        worst = page.locator("section .cases").nth(1).locator("figcaption").first.inner_text()
        assert worst.startswith(min(scores, key=lambda name: scores[name]["psnr"]))

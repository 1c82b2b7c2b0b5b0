"""`--from`: several files, and further methods and metrics."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
import torch

import uieplug
from tests.support import ROOT, cli, paired_set, pixels_of, save
from uieplug.plugin import EnhancerSpec, MetricSpec


@pytest.fixture(autouse=True)
def calls(here, add_plugin):
    """Of two methods and a metric."""
    paired_set(Path("pairs"), 3)
    counts = Counter()

    def counted(name, function):
        return lambda: lambda *pictures: counts.update([name]) or function(*pictures)

    add_plugin(
        EnhancerSpec("dim", "", counted("dim", lambda p: p / 2), arrays="numpy"),
        EnhancerSpec("lift", "", counted("lift", lambda p: p**0.5), arrays="numpy"),
        MetricSpec("level", "", counted("level", lambda p: p.mean())),
    )
    return counts


def scored(words, out="out.json", status=0):
    said = cli("evaluate", *words.split(), "--json", out, status=status).output
    return said if status else json.loads(Path(out).read_text())


def images(document):
    return {key: row["images"] for key, row in document["methods"].items()}


def test_files_merge_into_what_one_run_gives():
    whole = scored("pairs --method dim --method lift --metric psnr --metric level --figure w.png")
    scored("pairs --method dim --metric psnr --figure f.png", "a.json")
    scored("pairs --method lift --metric psnr --metric level --figure f.png", "b.json")
    scored("pairs --method dim --metric level", "c.json")
    shutil.rmtree("pairs")
    merged = scored("--from a.json --from b.json --from c.json --figure m.png")
    assert images(merged) == images(whole) and merged["metrics"] == ["psnr", "level"]
    assert Path("m.png").read_bytes() == Path("w.png").read_bytes()


def test_other_sets_become_further_columns():
    scored("pairs --method dim --metric psnr", "a.json")
    scored("pairs/raw --method lift --metric level", "b.json")
    assert list(scored("--from a.json --from b.json")["sets"]) == ["pairs", "pairs/raw"]


def test_two_methods_of_one_name_are_both_kept():
    first = scored("pairs --method dim --metric psnr", "a.json")
    second = scored("pairs --method dim --strength 0.5 --metric psnr", "b.json")
    merged = images(scored("--from a.json --from b.json"))
    assert merged == {"dim": images(first)["dim"], "dim (b)": images(second)["dim"]}


def test_what_cannot_be_compared_is_refused():
    scored("pairs --method dim --metric psnr", "a.json")
    scored("pairs --method lift --metric psnr --size 20", "small.json")
    assert "at 20×20" in scored("--from a.json --from small.json", status=2)
    assert "at its own size" in scored("--from a.json --method lift --size 20", status=2)
    assert "every picture" in scored("--from a.json --report r.html", status=2)
    save(Path("pairs/reference/1.png"), 255 - pixels_of("pairs/reference/1.png"))
    scored("pairs --method lift --metric psnr", "b.json")
    for more in "--from b.json", "--method lift":
        assert "such as 1.png" in scored(f"--from a.json {more}", status=2)


def test_only_what_is_new_is_scored(calls):
    whole = scored("pairs --method dim --method lift --metric level --metric psnr --size 20")
    scored("pairs --method dim --metric level --size 20 --figure f.png", "a.json")
    calls.clear()
    more = scored("--from a.json --method lift --figure f.png", "b.json")
    assert calls == {"lift": 3, "level": 3}
    assert [list(row["results"]) for row in more["figure"]] == [["dim", "lift"]] * 3
    calls.clear()
    assert images(scored("--from b.json --metric psnr", "c.json")) == images(whole)
    assert calls == {"dim": 3, "lift": 3}
    calls.clear()
    assert list(scored("pairs --from c.json --method lift")["methods"]) == ["dim", "lift"]
    assert not calls


def test_saved_scores_never_lead_to_a_file(calls):
    Path("own.py").write_text("def half(x): return x / 2\ndef top(p): return p.max()")
    rows = "--method own.py:half --results truth=pairs/reference"
    scored(f"pairs {rows} --metric own.py:top", "a.json")
    said = scored("--from a.json --metric level --method dim", status=1)
    assert "half has no level; name that row again, with --method" in said
    assert "truth has no level; name that row again, with --results" in said
    assert "dim has no top; name that metric again" in said
    done = scored(f"--from out.json {rows} --metric own.py:top", "b.json")
    assert all(row["unscored"] == {"top": 0, "level": 0} for row in done["methods"].values())
    Path("own.py").write_text("def top(p): return p.min() + 0")
    assert "top from other code" in scored("--from b.json --metric own.py:top", status=2)


def test_other_weights_go_beside_a_saved_row_and_other_settings_replace_it():
    Path("n.py").write_text("import torch\ndef Net(): return torch.nn.Conv2d(3, 3, 1)")
    for name in "ab":
        torch.save(torch.nn.Conv2d(3, 3, 1).state_dict(), name)
    first = scored("pairs --method n.py:Net=a --method dim --metric psnr", "a.json")
    assert images(scored("--from a.json --method n.py:Net=a")) == images(first)
    assert list(images(scored("--from a.json --method n.py:Net=b"))) == ["Net", "dim", "n.py:Net=b"]
    said = cli("evaluate", "--from=a.json", "--method=dim", "--strength=0.5", "--json=c").output
    assert "takes its place" in said
    assert images(json.loads(Path("c").read_text()))["dim"] != images(first)["dim"]


def test_scores_of_an_older_format_take_a_further_method():
    stored = json.loads((ROOT / "tests/formats/scores-2.json").read_text())
    more = scored(f"--from {ROOT / 'tests/formats/scores-2.json'} --method dim")
    assert list(more["methods"]) == [*stored["methods"], "dim"]
    assert images(more)["balance"].items() >= images(stored)["balance"].items()


def test_modules_functions_and_enhancers_as_rows():
    network = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.BatchNorm2d(3, eps=3))
    methods = {"module": network, "function": lambda x: x / 2, "loaded": uieplug.load("dim")}
    scores = uieplug.evaluate("pairs", methods, {"top": lambda picture: picture.max()})
    tops = [row["0.png"]["top"] for row in images(scores.to_dict()).values()]
    assert tops == [pytest.approx(pixels_of("pairs/raw/0.png").max() / 2, abs=0.5)] * 3
    assert scores.to_dict()["methods"]["module"]["parameters"] == 6 and not scores.problems
    assert network.training and all(p.requires_grad for p in network.parameters())
    assert list(uieplug.evaluate("pairs", [network, "dim"], "mse").sets[0].entries) == [
        "Sequential",
        "dim",
    ]

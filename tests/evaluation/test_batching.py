"""Batches are for a GPU, but do the same on the CPU."""

from pathlib import Path

import numpy as np
import pytest

import uieplug
from tests.support import cli, paired_set, save, scene
from uieplug.pipeline.networks.torch_network import TorchNetwork
from uieplug.plugin import EnhancerSpec

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture(autouse=True)
def pairs(here):
    """Five pictures of one size, and among them one of another."""
    save(Path("pairs/raw/2b.png"), scene(70, 40))
    save(Path("pairs/reference/2b.png"), scene(70, 40, water=None))
    return paired_set(Path("pairs"), 5, side=44)


def errors(method, batch_size, **settings):
    scores = uieplug.evaluate(
        "pairs", method, "mse", batch_size=batch_size, costs=False, **settings
    )
    assert not scores.problems
    (row,) = scores.to_dict()["methods"].values()
    return {name: each["mse"] for name, each in row["images"].items()}


@pytest.mark.parametrize(
    ("needs", "settings", "batches"),
    [
        ({}, {}, [3, 1, 2]),
        ({"size_multiple": 32}, {"size": 40}, [4, 2]),
        ({"working_size": 32}, {"size": 40, "resize": "after"}, [3, 1, 2]),
        ({"scale": 2}, {}, [3, 1, 2]),
        ({"tile": 48}, {}, [3, 1, 1, 2]),
    ],
)
def test_each_picture_runs_once_and_gets_its_own_result(add_plugin, needs, settings, batches):
    seen, scale = [], needs.get("scale", 1)

    def network(x):
        seen.append(len(x))
        result = x / x.mean((2, 3), keepdim=True) / 3
        return result.repeat_interleave(scale, 2).repeat_interleave(scale, 3)

    add_plugin(EnhancerSpec("even", "", lambda: network, **needs))
    alone = errors("even", None, **settings)
    assert set(seen) == {1} and len(set(alone.values())) == 6
    seen.clear()
    assert errors("even", 4, **settings) == pytest.approx(alone, rel=1e-4)
    assert seen == [*[1] * batches[0], batches[0], *batches]  # it begins with the check


@pytest.mark.parametrize("method", ["mcfr", "utr"])
def test_the_shipped_networks_score_alike_in_batches(method, monkeypatch):
    seen, real = [], TorchNetwork.run_batch_with_maps

    def counting(network, batch):
        seen.append(len(batch))
        return real(network, batch)

    monkeypatch.setattr(TorchNetwork, "run_batch_with_maps", counting)
    alone = errors(method, 1, backend="plain", size=48)
    assert errors(method, 3, backend="plain", size=48) == pytest.approx(alone, rel=1e-3)
    assert seen[-3:] == [3, 3, 3]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("return x / x.mean() / 3", "depends on the others"),
        ("return x.view(3, *x.shape[2:])[None] / 2", "is invalid for input"),
        ("return x[:1] / 2", "it returned (1, 3,"),
    ],
)
def test_a_network_that_cannot_take_batches_gets_none(code, cause):
    Path("own.py").write_text(f"def net(x): {code}")
    assert errors("own.py:net", 4) == errors("own.py:net", 1)
    said = cli("evaluate", "pairs", "--method", "own.py:net", "--metric", "mse", "--batch-size", 4)
    assert said.output.count("one picture at a time") == 1 and cause in said.output


def test_a_later_batch_that_does_not_fit_costs_no_score():
    def network(x):
        if len(x) == 2:
            raise MemoryError
        return x / 2

    assert errors(network, 4) == errors(network, 1)


def test_the_figure_and_the_report_show_the_same_pictures():
    def shown(batch_size):
        scores = uieplug.evaluate(
            "pairs", lambda x: x / 2, "mse", batch_size=batch_size, figure=True, report=True
        )
        gallery = scores.galleries["pairs"]
        return scores.sets[0].figure_rows, gallery.worst, np.sum([*gallery.histograms.values()])

    assert shown(4) == shown(1)

import json

import numpy as np
import pytest
import torch

import uieplug
from tests.ops.twins import kfsa_inputs
from tests.support import WINDOWS, cli
from uieplug import ops
from uieplug.plugin import EnhancerSpec
from uieplug.profiling.arithmetic import counting_macs
from uieplug.profiling.cost import cost, parts_of

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture(autouse=True)
def _short_warm_up(monkeypatch):
    monkeypatch.setattr("uieplug.profiling.meters.SECONDS_OF_WARM_UP", 0)


def macs_of(run):
    with torch.no_grad(), counting_macs() as count:
        run()
        return count()


def profiled(tmp_path, *words, status=0):
    said = cli("profile", *words, "--runs", 2, "--json", tmp_path / "p.json", status=status).output
    return json.loads((tmp_path / "p.json").read_text()), said


def test_counts_by_hand(cpu_kernels):
    c, pixels, keys = 8, 6 * 10, 4 * 4
    x, *weights = kfsa_inputs(1, c, 6, 10, outputs=5)
    assert macs_of(lambda: ops.kfsa_fuse(x, *weights)) == pixels * (c * (9 + 25) + 2 * c * 5)
    assert macs_of(lambda: torch.ops.uieplug.depthwise_pair(x, *weights[:2])) == pixels * c * (
        9 + 25
    )
    assert macs_of(lambda: ops.SeparableConvGRU(c)(x, x)) == 3 * pixels * (
        3 * 2 * c * c + 3 * c * c
    )
    projections = 2 * pixels * c * c + 2 * keys * c * c
    assert macs_of(lambda: ops.PooledAttention(c, 2, 4)(x)) == projections + 2 * pixels * keys * c
    standard, tokens = torch.nn.MultiheadAttention(c, 2, batch_first=True).eval(), x.flatten(2).mT
    assert (
        macs_of(lambda: standard(tokens, tokens, tokens, need_weights=False))
        == 4 * pixels * c * c + 2 * pixels**2 * c
    )


def test_a_plugins_row(tmp_path, add_plugin):
    def network():
        return torch.nn.Sequential(torch.nn.Conv2d(3, 64, 3, padding=1), torch.nn.Conv2d(64, 3, 1))

    add_plugin(EnhancerSpec("two", "", network), EnhancerSpec("wrong", "", lambda: lambda x: x[0]))
    (row,), said = profiled(
        tmp_path,
        "--method",
        "wrong",
        "--method",
        "two",
        "--size",
        "640x480",
        "--device",
        "cpu",
        status=1,
    )
    assert "wrong: it returned shape" in said
    assert (row["parameters"], row["macs"]) == (64 * 28 + 3 * 65, 640 * 480 * 64 * 30)
    assert (row["size"], row["device"], row["preset"], row["flops"]) == (
        "640x480",
        "cpu",
        None,
        2 * row["macs"],
    )
    assert [part["macs"] for part in row["modules"]] == [640 * 480 * 64 * 27, 640 * 480 * 64 * 3]
    # The hidden map alone is 75 MB, but on Windows torch keeps it from the earlier runs.
    assert (0 if WINDOWS else 75) <= row["peak_memory_mb"] < 400
    assert 0 < row["latency_ms"]["median"] <= row["latency_ms"]["p95"]


def test_several_methods_sizes_and_backends(tmp_path, cpu_kernels):
    backends = "--backend", "native", "--backend", "plain"
    methods = "--method", "identity", "--method", "balance"
    rows, _ = profiled(tmp_path, *methods, "--size", "64x48", "--size", "32x32", *backends)
    assert len({(row["method"], row["size"], row["backend"]) for row in rows}) == 8

    rows, said = profiled(tmp_path, "--size", "400x300", *backends, "--breakdown")
    assert rows[0]["macs"] == rows[1]["macs"] == sum(part["macs"] for part in rows[0]["modules"])
    assert list(rows[1]["stages_ms"]) == [
        "decode",
        "preview",
        "network",
        "fit",
        "apply",
        "encode",
        "write",
    ]
    assert "mcfr (compact)" in said and "backbone.mffd" in said and "…" not in said


@pytest.mark.parametrize("method", ["mcfr", "utr"])
@pytest.mark.parametrize("size", [(40, 24), (150, 200)])  # under and over the grid of keys
def test_a_plan_counts_as_its_torch_modules_do(cpu_kernels, method, size):
    def counts(backend):
        network = uieplug.load(method, backend=backend, device="cpu").network
        parts = parts_of(network, seen := np.zeros((3, *size), np.float32))
        return cost(network, seen), {p.name: (p.parameters, p.macs) for p in parts if p.parameters}

    assert counts("native") == counts("plain")


@pytest.mark.parametrize("words", [("--preset", "paper"), ("--option", "afae=false")])
def test_random_weights_will_do(tmp_path, words):
    (row,), _ = profiled(tmp_path, *words, "--size", "32x32")
    assert row["weights"] is None and row["parameters"] > 1e6

import json
import sys

import pytest
import torch

from tests.support import COMMAND, cli, run, save
from uieplug.cli import main
from uieplug.errors import PluginError
from uieplug.plugin import EnhancerSpec, MetricSpec
from uieplug.plugin.registry import registry
from uieplug.runtime.plan import Plan
from uieplug.testing import check_enhancer, check_metric

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.mark.parametrize(
    "name", [e.spec.name for e in registry().enhancers.entries() if e.spec.factory]
)
def test_every_enhancer_conforms(name):
    for preset in registry().enhancers[name].presets or [None]:
        check_enhancer(name, preset=preset)


@pytest.mark.parametrize(
    "name", [e.spec.name for e in registry().metrics.entries() if e.spec.default]
)
def test_every_metric_conforms(name):
    check_metric(name)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x[..., ::2], "returned shape"),
        (lambda x: 2 * x, r"leaves \[0, 1\]"),
        (lambda x: x / x.amax((1, 2, 3), keepdim=True), "black picture: it returned NaN"),
        (lambda x: x * x.mean(), "batch affect each other"),
        (torch.rand_like, "different results"),
        (lambda x: x.mul_(0.5), "changed its input"),
        (lambda x: x + 0 * x[..., 2:3, :1].max(), "2×2 picture: RuntimeError"),
    ],
)
def test_the_checks_catch_a_faulty_enhancer(function, cause):
    with pytest.raises(AssertionError, match=cause):
        check_enhancer(EnhancerSpec("faulty", "", lambda: function))


def test_a_faulty_plan_is_caught(cpu_kernels):
    with pytest.raises(AssertionError, match="plan that does something else"):
        check_enhancer(EnhancerSpec("dim", "", lambda: lambda x: x / 2, plan=lambda: Plan([])))
    with pytest.raises(PluginError, match="cannot build dim: ZeroDivisionError"):
        check_enhancer(EnhancerSpec("dim", "", lambda: lambda x: x / 2, plan=lambda: 1 / 0))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda p: float("nan"), "returned nan"),
        (lambda p: None, "no score"),
        (lambda p: p[5, 5, 0], "IndexError"),
    ],
)
def test_the_checks_catch_a_faulty_metric(function, cause):
    with pytest.raises(AssertionError, match=cause):
        check_metric(MetricSpec("faulty", "", lambda: function))


def test_help_and_listing_import_no_torch():
    calls = [
        ["--help"],
        ["plugins"],
        ["plugins", "--json"],
        *([name, "--help"] for name in main.commands),
    ]
    code = "import sys; from uieplug.cli import main"
    code += f"; [main(call, standalone_mode=False) for call in {calls}]"
    run(sys.executable, "-c", f"{code}; assert not {{'torch', 'cv2', 'av'}} & sys.modules.keys()")


def test_clashing_names(add_plugin):
    add_plugin(
        EnhancerSpec("mcfr", "impostor", list), EnhancerSpec("twin", "", list), package="first"
    )
    add_plugin(EnhancerSpec("twin", "", list), EnhancerSpec("fine", "", list), package="second")
    assert registry().enhancers["mcfr"].summary != "impostor" and registry().enhancers["fine"]
    with pytest.raises(PluginError, match="first and second both have"):
        registry().enhancers["twin"]
    assert len(json.loads(cli("plugins", "--json").stdout)["problems"]) == 2


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import no_such_module", "ModuleNotFoundError"),
        ("raise SystemExit('no licence')", "no licence"),
        (
            "from uieplug.plugin import hookimpl\n@hookimpl\ndef uieplug_enhancers(): return [1]",
            "must give EnhancerSpecs",
        ),
        (
            "from uieplug.plugin import hookimpl\n@hookimpl\ndef uieplug_enhancer(): pass",
            "unknown hook",
        ),
    ],
)
def test_a_broken_plugin_is_reported_and_the_rest_work(tmp_path, code, cause):
    (tmp_path / "broken.py").write_text(code)
    (info := tmp_path / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[uieplug]\nbroken = broken\n")
    environment = {"PYTHONPATH": str(tmp_path)}
    done = run(*COMMAND, "plugins", "--json", env=environment)
    assert "plugin broken failed" in done.stderr and cause in done.stderr
    assert "mcfr" in [enhancer["name"] for enhancer in json.loads(done.stdout)["enhancers"]]
    if "no_such" in code:
        run(
            *COMMAND, "enhance", save(tmp_path / "a.png"), "-o", tmp_path / "b.png", env=environment
        )
        assert cause in run(*COMMAND, "doctor", env=environment, status=1).stdout

"""All of pyiqa's metrics. They download their weights, so they run only when asked for by name."""

import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from uieplug.errors import PluginError
from uieplug.metrics import plugin as built_in
from uieplug.plugin import MetricSpec, hookimpl

SMALLEST_SIDE = 32  # the networks halve a picture five times
# These are listed even without pyiqa, so that asking for one says what to install.
USUAL: dict[str, tuple[str, str, dict[str, Any]]] = {
    "lpips": (
        "Distance in AlexNet's features",
        "Zhang et al. 2018",
        {"metric_mode": "FR", "lower_better": True},
    ),
    "musiq": ("Quality as people rated KonIQ's photos", "Ke et al. 2021", {"metric_mode": "NR"}),
    "uranker": (
        "Quality as people ranked underwater results",
        "Guo et al. 2023",
        {"metric_mode": "NR"},
    ),
}


def build(name: str, device: str) -> Callable[..., float | None]:
    if not find_spec("pyiqa"):
        raise PluginError("it needs pyiqa, from uieplug-iqa's `pyiqa` extra")
    import pyiqa
    import torch

    with redirect_stdout(sys.stderr):  # it prints what it loads
        network = pyiqa.create_metric(name, device=torch.device(device))

    def score(*pictures: Any) -> float | None:
        if min(pictures[0].shape[:2]) < SMALLEST_SIDE:
            return None
        return float(network(*(torch.tensor(p).permute(2, 0, 1)[None] / 255 for p in pictures)))

    return score


def _pyiqas_table() -> dict[str, dict[str, Any]]:
    """From its one module of plain data, since importing pyiqa itself takes many seconds."""
    if not ((found := find_spec("pyiqa")) and found.origin):
        return {name: facts for name, (_, _, facts) in USUAL.items()}
    module = Path(found.origin).with_name("default_model_configs.py")
    return runpy.run_path(str(module))["DEFAULT_CONFIGS"]


@hookimpl
def uieplug_metrics() -> Iterator[MetricSpec]:
    taken = {spec.name for spec in built_in.uieplug_metrics()}
    for name, facts in _pyiqas_table().items():
        if "fid" in name or name == "inception_score":  # these score a whole set, not a picture
            continue
        summary, citation, _ = USUAL.get(name, (f"pyiqa's {name}", "", {}))
        yield MetricSpec(
            f"pyiqa-{name}" if name in taken else name,
            summary,
            partial(build, name),
            citation=citation,
            needs_reference=facts["metric_mode"] == "FR",
            better="lower" if facts.get("lower_better") else "higher",
            default=False,
            takes_device=True,
        )

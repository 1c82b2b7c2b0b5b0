"""A user's own code as a metric: `FILE.py:name`, a function or a torch module."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

from uieplug.errors import PluginError, UieplugError, UsageError
from uieplug.files import fingerprint_of
from uieplug.plugin import MetricSpec
from uieplug.plugin.failures import explained
from uieplug.plugin.registry import registry
from uieplug.plugin.scripts import file_and_name, member, name_of, running_script

AskedMetric = str | MetricSpec | Callable[..., Any]


def metric_spec(asked: AskedMetric) -> MetricSpec:
    """The installed metric of that name, or one made of the code that it is or points to."""
    if isinstance(spec := getattr(asked, "spec", asked), MetricSpec):  # or a Scorer's
        return spec
    if not isinstance(asked, str):
        return _of_code(name_of(asked), asked)
    if not (found := file_and_name(asked)):
        return registry().metrics[asked]
    try:
        with running_script(found[0]) as (module, _):
            return _of_code(found[1], member(module, found[1]))
    except UieplugError:
        raise
    except Exception as error:
        raise PluginError(f"cannot load the metric {asked}: {explained(error)}") from error


def _of_code(name: str, code: Any) -> MetricSpec:
    """Its arguments show whether it takes a reference. Attributes may tell the rest."""
    code = code() if inspect.isclass(code) else code
    if not callable(code):
        raise UsageError(f"a metric is a name or a function, not {code!r:.80}")
    is_module = "torch" in sys.modules and isinstance(code, sys.modules["torch"].nn.Module)
    function = code.forward if is_module else code
    required = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if len(required) not in (1, 2):
        raise UsageError(f"the metric {name} must take a picture, and at most its reference too")
    takes_tensors = getattr(code, "arrays", "torch" if is_module else "numpy") == "torch"
    revision = None
    with suppress(OSError, TypeError):  # code that was typed at a prompt has no source
        revision = fingerprint_of(inspect.getsource(function).encode())
    try:
        return MetricSpec(
            name,
            "",
            partial(_on_tensors, code) if takes_tensors else partial(_on_arrays, code),
            needs_reference=len(required) == 2,
            better=getattr(code, "better", "unknown"),
            takes_device=takes_tensors,
            revision=revision,
        )
    except ValueError as error:
        raise UsageError(str(error)) from None


def _on_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


def _on_tensors(function: Callable[..., Any], device: str) -> Callable[..., Any]:
    import torch

    if isinstance(function, torch.nn.Module):
        function = deepcopy(function).to(device).eval()

    @torch.no_grad()
    def score(*pictures: Any) -> Any:
        batches = (torch.tensor(p, device=device).permute(2, 0, 1)[None] / 255 for p in pictures)
        return function(*batches)

    return score

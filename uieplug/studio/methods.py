"""The methods that the page offers, each loaded once."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from uieplug.errors import UsageError
from uieplug.models.plugin import LOOKS, WORKING_SIZE
from uieplug.pipeline import Enhancer
from uieplug.pipeline.devices import Machine
from uieplug.pipeline.edit import Edit
from uieplug.plugin import EnhancerSpec
from uieplug.plugin.registry import registry
from uieplug.studio.cache import Cache

MOST_LOADED = 8


class Methods:
    def __init__(self) -> None:
        self._loaded = Cache[Enhancer](MOST_LOADED)

    def for_edit(self, edit: Edit) -> Enhancer:
        loaded = self._loaded.get(edit.method, lambda: Enhancer.of(runnable(edit), Machine()))
        return loaded.with_edit(edit)


def runnable(edit: Edit) -> Edit:
    """With its method at a working size, since some would take minutes on a whole photo.

    An edits file may come from anyone, so it can name no file of code and start no download.
    """
    name = edit.method.name
    if not isinstance(name, str) or name in LOOKS:
        return edit
    if not _is_ready(spec := registry().enhancers[name]):
        raise UsageError(f"its correction, {name}, needs weights or a library that is not here")
    size = min(spec.variant(None).working_size or WORKING_SIZE, WORKING_SIZE)
    return replace(edit, method=replace(edit.method, resolution=size))


def looks() -> list[dict[str, str]]:
    return [
        {"name": name, "label": label, "summary": summary}
        for name, (label, summary) in LOOKS.items()
    ]


def others() -> list[dict[str, str]]:
    """Finding the plugins takes a moment."""
    specs = (entry.spec for entry in registry().enhancers.entries())
    return [
        {"name": spec.name, "label": spec.summary or spec.name, "summary": spec.citation}
        for spec in specs
        if spec.name not in LOOKS and _is_ready(spec)
    ]


def _is_ready(spec: EnhancerSpec) -> bool:
    weights = spec.variant(None).weights
    has_weights = isinstance(weights, Path) or not (weights or spec.needs_weights)
    return has_weights and bool(spec.arrays == "numpy" or spec.plan or find_spec("torch"))

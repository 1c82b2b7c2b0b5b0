"""The methods that the page offers, each loaded once."""

from pathlib import Path

from uieplug.errors import UsageError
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
        loaded = self._loaded.get(edit.method, lambda: Enhancer.of(installed(edit), Machine()))
        return loaded.with_edit(edit)


def installed(edit: Edit) -> Edit:
    """An edits file may come from anyone, so it can name no file of code and start no download."""
    name = edit.method.name
    if isinstance(name, str) and not _is_ready(registry().enhancers[name]):
        raise UsageError(f"{name} needs weights that are not installed; `uieplug enhance` runs it")
    return edit


def usable() -> list[tuple[str, str]]:
    """The name and summary of each."""
    specs = (entry.spec for entry in registry().enhancers.entries())
    return [(spec.name, spec.summary) for spec in specs if _is_ready(spec)]


def _is_ready(spec: EnhancerSpec) -> bool:
    weights = spec.variant(None).weights
    return isinstance(weights, Path) or not (weights or spec.needs_weights)

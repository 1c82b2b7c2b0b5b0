"""A user's own code as a method: `FILE.py:Name`, a module or a function.

Only a name that the user gave may lead to a file, never a stored one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from uieplug.errors import UsageError
from uieplug.extras import require
from uieplug.models.weights import Record
from uieplug.plugin import EnhancerSpec
from uieplug.plugin.options import Options
from uieplug.plugin.registry import registry
from uieplug.plugin.scripts import file_and_name, name_of
from uieplug.plugin.specs import resolve

Asked = str | EnhancerSpec | Callable[..., Any]
IN_MEMORY = "in memory"
"""The revision of code that has no file, and so cannot be recognised again."""

OBJECT_OPTIONS = {
    "signed": False,
    "bgr": False,
    "size": "",
    "output": "",
    "stretch": False,
    "size_multiple": 1,
    "min_size": 1,
    "scale": 1,
    "tile": 0,
    "part": "",
    "strict": True,
}
FILE_OPTIONS = {"arguments": "", **OBJECT_OPTIONS, "needs_weights": True}


def asked_for(asked: Asked, *, with_weights: bool, untrained_ok: bool = False) -> EnhancerSpec:
    """The installed method of that name, or one made of the code that it is or points to."""
    if isinstance(asked, EnhancerSpec):
        return asked
    if not isinstance(asked, str):
        return _of_object(asked, with_weights)
    if not (found := file_and_name(asked)):
        return registry().enhancers[asked]
    path, name = found
    build = partial(_authors, "load", path, name, untrained_ok=untrained_ok)
    from_file = build if with_weights else None
    summary = f"{path.name}:{name}"
    return EnhancerSpec(name, summary, build, options=FILE_OPTIONS, from_file=from_file)


def is_from_a_file(spec: EnhancerSpec) -> bool:
    return spec.options == FILE_OPTIONS


def stored_name(spec: EnhancerSpec) -> str:
    """For a weight file's record."""
    return spec.summary if is_from_a_file(spec) else spec.name


def trained_options(record: Record, given: Options) -> Options:
    """Those that `uieplug train` built a file's network with, except where others are given."""
    stored = {k: v for k, v in record.options.items() if k not in ("part", "strict", *given)}
    if _authors("holds_text", arguments := str(stored.get("arguments", ""))):
        raise UsageError(
            "text from a weight file is never handed to code; if you trust these weights, "
            f"add the option that they were trained with: arguments={arguments!r:.300}"
        )
    return {**stored, **given}


def _of_object(code: Any, with_weights: bool) -> EnhancerSpec:
    if not callable(code) or isinstance(code, type):
        raise UsageError(f"a method is a name, a torch module or a function, not {code!r:.80}")
    described = partial(EnhancerSpec, name_of(code), "", revision=IN_MEMORY)
    if getattr(code, "arrays", "torch") == "numpy":
        return described(partial(_itself, code), arrays="numpy")
    build = partial(_authors, "adapt", _authors("snapshot", code))
    return described(build, options=OBJECT_OPTIONS, from_file=build if with_weights else None)


def _itself(code: Any) -> Any:
    return code


def _authors(function: str, /, *arguments: Any, **named: Any) -> Any:
    """That module imports torch, so it waits until it is needed."""
    require("a method of your own that takes tensors", "torch")
    return resolve(f"uieplug.models.authors:{function}")(*arguments, **named)

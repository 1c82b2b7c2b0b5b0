"""Light descriptions of enhancers and metrics.

Wherever one holds code, it may hold the name "package.module:attribute" instead. That is imported
on first use, so listing the plugins stays instant.
"""

import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, field
from pathlib import Path
from typing import Any, Literal, get_args

from uieplug.errors import PluginError
from uieplug.extras import is_optional, unimportable
from uieplug.plugin.options import Options, check_defaults, unknown
from uieplug.values import frozen

Code = Callable[..., Any] | str
Better = Literal["higher", "lower", "zero", "unknown"]
SMALLEST_TILE, LARGEST_SCALE = 16, 8


def resolve(code: Code) -> Callable[..., Any]:
    if not isinstance(code, str):
        return code
    try:
        return pkgutil.resolve_name(code)
    except Exception as error:
        if isinstance(error, ImportError) and is_optional(error):
            raise unimportable(code, error) from error
        raise PluginError(f"cannot import {code}: {type(error).__name__}: {error}") from error


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError(f"{name!r} is not a usable name: use letters, digits and . _ + -")


@frozen(kw_only=True)
class Weights:
    """A weight file that is downloaded on first use, and kept if it has this hash."""

    url: str
    sha256: str
    licence: str

    def __post_init__(self) -> None:
        if not self.url.startswith(("https://", "http://")):
            raise ValueError(f"weights need an http or https address, not {self.url!r}")
        if not re.fullmatch("[0-9a-fA-F]{64}", self.sha256):
            raise ValueError(f"sha256 must be 64 hexadecimal digits, not {self.sha256!r}")


@frozen(kw_only=True)
class Needs:
    """As an enhancer's attribute `needs`, it replaces these three of its spec's."""

    scale: int = 1
    tile: int | None = None
    min_size: int = 1


@frozen(kw_only=True)
class Preset:
    """A named variant of an enhancer. What it leaves unset comes from the EnhancerSpec."""

    options: Options = field(default_factory=dict)
    working_size: int | None = None
    weights: Path | Weights | None = None
    """The file that is loaded when the user names none."""
    recipe: Code | None = None


@frozen()
class EnhancerSpec:
    """An enhancer maps RGB float32 (N, 3, H, W) in [0, 1] to the same; see `arrays`."""

    name: str
    summary: str
    factory: Code | None
    """Takes the options as keywords and returns the enhancer: a function or a torch module.

    It is None only where `from_file` is the sole way to make one.
    """
    _: KW_ONLY
    citation: str = ""
    options: Options = field(default_factory=dict)
    """Every option, with its default."""
    presets: Mapping[str, Preset] = field(default_factory=dict)
    """The first is the default."""
    arrays: Literal["torch", "numpy"] = "torch"
    """With "numpy", the enhancer maps one float32 (H, W, 3) array, and torch is not imported."""
    scale: int = 1
    """The result's sides are this many times the picture's."""
    tile: int | None = None
    """Pictures with a longer side go through in overlapping squares of this side."""
    min_size: int = 1
    """Shorter sides are padded to this."""
    size_multiple: int = 1
    """Height and width are padded to a multiple of this."""
    working_size: int | None = None
    """Pictures larger in area than this squared are enhanced through a preview."""
    weights: Path | Weights | None = None
    """The file that is loaded when neither the user nor the preset names one."""
    recipe: Code | None = None
    """The Recipe subclass that trains it."""
    from_file: Code | None = None
    """Like `factory`, but first takes the path of a weight file in someone else's format."""
    plan: Code | None = None
    """For a method without weights: takes the options, and returns the same as a runtime `Plan`."""
    revision: str | None = None
    """Results made at another revision are stale. By default it is the package's version.

    A built-in method has none until its results first change, so a release alone changes nothing.
    """

    def __post_init__(self) -> None:
        _check_name(self.name)
        check_defaults(self.options)
        if not (self.factory or self.from_file):
            raise ValueError(f"{self.name}: it needs a factory")
        if not isinstance(self.revision, str | None):
            raise TypeError(f"{self.name}: revision must be text, not {self.revision!r}")
        if self.arrays not in ("torch", "numpy"):
            raise ValueError(f"{self.name}: arrays must be 'torch' or 'numpy'")
        for key in ("size_multiple", "min_size", "scale"):
            if not (isinstance(size := vars(self)[key], int) and size >= 1):
                raise ValueError(f"{self.name}: {key} must be a whole number, at least 1")
        if self.scale > LARGEST_SCALE:
            raise ValueError(f"{self.name}: scale must be at most {LARGEST_SCALE}")
        least = max(SMALLEST_TILE, self.size_multiple, self.min_size)
        if self.tile is not None and not (isinstance(self.tile, int) and self.tile >= least):
            raise ValueError(f"{self.name}: tile must be a whole number, at least {least}")
        for name, preset in self.presets.items():
            if strays := preset.options.keys() - self.options.keys():
                raise ValueError(f"{self.name}: preset {name} sets undeclared options {strays}")

    @property
    def default_preset(self) -> str | None:
        return next(iter(self.presets), None)

    @property
    def needs_weights(self) -> bool:
        variants = map(self.variant, self.presets or [None])
        return bool(self.from_file or any(each.recipe or each.weights for each in variants))

    def variant(self, preset: str | None) -> Preset:
        """The named or default preset, with everything that it leaves unset filled in."""
        if preset is not None and preset not in self.presets:
            raise unknown(f"preset of {self.name}", preset, self.presets)
        chosen = self.presets.get(preset or self.default_preset or "", Preset())
        return Preset(
            options={**self.options, **chosen.options},
            working_size=chosen.working_size or self.working_size,
            weights=chosen.weights or self.weights,
            recipe=chosen.recipe or self.recipe,
        )


@frozen()
class MetricSpec:
    """A metric scores an RGB uint8 (H, W, 3) array, followed by its reference if it needs one.

    It returns a number, or None for a picture that has no score.
    """

    name: str
    summary: str
    factory: Code
    """Takes nothing and returns the metric."""
    _: KW_ONLY
    citation: str = ""
    needs_reference: bool = False
    better: Better = "higher"
    default: bool = True
    """Whether it is used when no metrics are named."""
    takes_device: bool = False
    """The factory then takes the keyword `device`: "cpu" or "cuda"."""
    revision: str | None = None
    """Saved scores are not mixed with those of another revision."""

    def __post_init__(self) -> None:
        _check_name(self.name)
        if self.better not in get_args(Better):
            raise ValueError(f"{self.name}: better must be 'higher', 'lower' or 'zero'")

    def build(self, device: str) -> Callable[..., float | None]:
        return resolve(self.factory)(**({"device": device} if self.takes_device else {}))

"""An author's own class or function, made into an enhancer."""

import ast
import inspect
import math
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from uieplug.errors import UsageError
from uieplug.models.conventions import Adapted
from uieplug.models.without_cuda import CpuForCuda
from uieplug.plugin import Batch, Needs, Recipe, Update, load_checkpoint
from uieplug.plugin.options import LARGEST_SIDE, Options, parse_size
from uieplug.plugin.scripts import member, name_of, running_script


class AuthorsNetwork(Adapted):
    needs: Needs
    size_multiple: int
    recipe: type[Recipe]
    weight_files: list[Path]
    """The code's files. Results are stale when one changes, just as with weights."""
    surroundings: Callable[[], AbstractContextManager[object]] = nullcontext
    size_advice = "; see the options scale and size_multiple"

    def call(self, x: Tensor) -> Any:
        try:
            with self.surroundings():
                return self.network(x)
        except RuntimeError as error:
            if not self.fixed_size and re.search("size|shape", str(error), re.IGNORECASE):
                error.add_note(
                    f"if it cannot take {x.shape[3]}×{x.shape[2]}, "
                    "add --option size_multiple=N, min_size=N or size=N"
                )
            raise


class Namespace(dict[Any, Any]):
    """Stands for a dict or for argparse's namespace, whichever a constructor expects."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the dict in option arguments has no {name!r}")
        return self[name]


class AuthorsRecipe(Recipe):
    """For a network that names no recipe: Adam on the L1 loss, with flips and cosine decay."""

    defaults: ClassVar[Options] = {"flip": True}

    def __init__(self, network: nn.Module, settings: Options) -> None:
        super().__init__(network, settings)
        self.scale = getattr(network, "scale", 1)

    def rate_factor(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2

    def step(self, batch: Batch, update: Update) -> Mapping[str, Tensor]:
        if self.scale > 1:  # a batch's pictures all have the result's size
            batch = batch._replace(raw=nn.functional.avg_pool2d(batch.raw, self.scale))
        return super().step(batch, update)


def load(
    path: Path,
    name: str,
    weights: Path | None = None,
    *,
    untrained_ok: bool,
    arguments: str,
    needs_weights: bool,
    **conventions: Any,
) -> AuthorsNetwork:
    given = _arguments(arguments)
    surroundings = nullcontext if torch.cuda.is_available() else CpuForCuda
    with surroundings(), running_script(path) as (module, files):
        code = member(module, name)
        network = _made(code, *given)
        must_be_trained = needs_weights and not (weights or untrained_ok)
        if must_be_trained and _is_untrained(network, code, *given):
            raise UsageError(
                f"{name} has no trained weights: name a file with --weights, make some with "
                "`uieplug train`, or add --option needs_weights=false if it loads its own"
            )

    adapted = adapt(network, weights, **conventions)
    adapted.weight_files = files
    adapted.checks_range &= bool(weights) or not untrained_ok
    if any(b"cuda" in file.read_bytes() for file in files):  # it slows every operator a little
        adapted.surroundings = surroundings
    return adapted


def adapt(
    network: Callable[[Tensor], Any],
    weights: Path | None = None,
    *,
    size: str,
    size_multiple: int,
    min_size: int,
    tile: int,
    part: str,
    strict: bool,
    **conventions: Any,
) -> AuthorsNetwork:
    for key, value in ("size_multiple", size_multiple), ("min_size", min_size):
        if not 1 <= value <= LARGEST_SIDE:
            raise UsageError(f"option {key} must be from 1 to {LARGEST_SIDE}, not {value}")
    if weights:
        if not isinstance(network, nn.Module):
            raise UsageError(f"{name_of(network)} is no torch module, so it takes no weights")
        load_checkpoint(network, weights, part, strict=strict)
    fixed = parse_size(size, "option size") if size else None
    fixed_size = (fixed.height, fixed.width) if fixed else None
    adapted = AuthorsNetwork(network, fixed_size=fixed_size, **conventions)
    adapted.needs = Needs(scale=adapted.scale, tile=tile or None, min_size=min_size)
    adapted.size_multiple, adapted.weight_files = size_multiple, []
    adapted.recipe = getattr(network, "recipe", AuthorsRecipe)
    return adapted


def snapshot(code: Any) -> Any:
    """A copy of a module, so that its owner's keeps its mode, device and gradients."""
    if not isinstance(code, nn.Module):
        return code
    # torch will not copy computed tensors, such as weight_norm keeps.
    kept = (value for part in code.modules() for value in vars(part).values())
    computed = {id(t): t.detach().clone() for t in kept if isinstance(t, Tensor) and not t.is_leaf}
    return deepcopy(code, computed)


def holds_text(arguments: str) -> bool:
    """Whether any value is text, which research code often hands to `eval`."""

    def is_text(value: Any) -> bool:
        parts = value.values() if isinstance(value, dict) else value
        if isinstance(value, dict | list | tuple | set):
            return any(map(is_text, parts))
        return isinstance(value, str | bytes)

    return is_text(_arguments(arguments))


def _made(code: Any, positional: list[Any], named: dict[str, Any]) -> Any:
    """A class is built, and so is a function that wants no picture. All else is the network."""
    if isinstance(code, nn.Module):
        return code
    try:
        inspect.signature(code).bind(*positional, **named)
    except TypeError as error:
        if inspect.isclass(code) or positional or named:
            raise UsageError(
                f"{code.__name__}{inspect.signature(code)}: {error}; "
                "give its arguments as in --option 'arguments=3, width=64', "
                """or a namespace as in 'arguments=opt={"width": 64}'"""
            ) from None
        return code
    return code(*positional, **named)


def _is_untrained(network: Any, code: Any, positional: list[Any], named: dict[str, Any]) -> bool:
    """A class's weights are as it drew them. A function that loads its own makes the same twice."""
    if not (isinstance(network, nn.Module) and [*network.parameters()]):
        return False
    if inspect.isclass(code):
        return True
    again = _made(code, positional, named)
    return not all(map(torch.equal, network.parameters(), again.parameters()))


def _arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    try:
        match ast.parse(f"f({text})", mode="eval").body:
            case ast.Call(ast.Name(), [ast.Dict() as table], []):  # as a config's table comes
                return [], {str(k): _value(v) for k, v in ast.literal_eval(table).items()}
            case ast.Call(ast.Name(), positional, named) if all(each.arg for each in named):
                values = {str(each.arg): _value(ast.literal_eval(each.value)) for each in named}
                return [_value(ast.literal_eval(each)) for each in positional], values
    except (SyntaxError, ValueError, TypeError):
        pass
    raise UsageError(f"option arguments must be plain values, as in 3, norm='batch'; not {text!r}")


def _value(plain: Any) -> Any:
    return Namespace({k: _value(v) for k, v in plain.items()}) if isinstance(plain, dict) else plain

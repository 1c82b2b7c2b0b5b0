"""An author's own class or function, made into an enhancer."""

import ast
import inspect
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from uieplug.errors import UsageError
from uieplug.models.conventions import Adapted, Size
from uieplug.models.scripts import running_script
from uieplug.models.weights import LARGEST_SIDE
from uieplug.models.without_cuda import CpuForCuda
from uieplug.plugin import Needs, load_checkpoint
from uieplug.plugin.options import parse_size, unknown


class AuthorsNetwork(Adapted):
    needs: Needs
    size_multiple: int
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


def load(
    path: Path,
    name: str,
    weights: Path | None = None,
    *,
    untrained_ok: bool,
    arguments: str,
    size: str,
    size_multiple: int,
    min_size: int,
    tile: int,
    part: str,
    strict: bool,
    needs_weights: bool,
    **conventions: Any,
) -> AuthorsNetwork:
    fixed_size, given = _size(size), _arguments(arguments)
    for key, value in ("size_multiple", size_multiple), ("min_size", min_size):
        if not 1 <= value <= LARGEST_SIDE:
            raise UsageError(f"option {key} must be from 1 to {LARGEST_SIDE}, not {value}")
    surroundings = nullcontext if torch.cuda.is_available() else CpuForCuda
    with surroundings(), running_script(path) as (module, files):
        offered = {k: v for k, v in vars(module).items() if callable(v) and not k.startswith("__")}
        if name not in offered:
            raise unknown(f"class or function of {path.name}", name, offered)
        network = _made(offered[name], *given)
        must_be_trained = needs_weights and not (weights or untrained_ok)
        if must_be_trained and _is_untrained(network, offered[name], *given):
            raise UsageError(
                f"{name} has no trained weights: name a file with --weights, "
                "or add --option needs_weights=false if it loads its own"
            )

    if weights:
        if not isinstance(network, nn.Module):
            raise UsageError(f"{name} makes no torch module, so it takes no weights")
        load_checkpoint(network, weights, part, strict=strict)
    adapted = AuthorsNetwork(network, fixed_size=fixed_size, **conventions)
    adapted.needs = Needs(scale=adapted.scale, tile=tile or None, min_size=min_size)
    adapted.size_multiple, adapted.weight_files = size_multiple, files
    adapted.checks_range &= bool(weights) or not untrained_ok
    if any(b"cuda" in file.read_bytes() for file in files):  # it slows every operator a little
        adapted.surroundings = surroundings
    return adapted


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


def _size(text: str) -> Size | None:
    if not text:
        return None
    if not (size := parse_size(text)) or max(size) > LARGEST_SIDE:
        raise UsageError(
            f"option size must be N or WIDTHxHEIGHT up to {LARGEST_SIDE}, not {text!r}"
        )
    return size[1], size[0]

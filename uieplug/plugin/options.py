"""KEY=VALUE options, whose defaults also give their types."""

import math
import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from uieplug.errors import UsageError
from uieplug.files import at_home, fingerprint, hash_of

Options = Mapping[str, Any]
"""Each value is a bool, int, float or str."""

LARGEST_SIDE = 16_384

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def unknown(kind: str, name: str, known: Mapping[str, object]) -> UsageError:
    near = get_close_matches(name, known, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    choices = f"choose from {', '.join(known)}" if known else "there are none"
    return UsageError(f"unknown {kind} {name!r}{hint}; {choices}")


def override(defaults: Options, given: Options, kind: str = "option") -> dict[str, Any]:
    """The defaults, with `given` converted to their types and put in their place."""
    chosen = dict(defaults)
    for key, value in given.items():
        if key not in defaults:
            raise unknown(kind, key, defaults)
        wanted = type(defaults[key])
        try:
            chosen[key] = _TRUTH[str(value).lower()] if wanted is bool else wanted(str(value))
            if wanted is float and not math.isfinite(chosen[key]):
                raise ValueError
        except (KeyError, ValueError):
            raise UsageError(f"{kind} {key} must be {_KINDS[wanted]}, not {value!r}") from None
    return chosen


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}×{self.height}"

    @property
    def written(self) -> int | str:
        """As `parse_size` takes it."""
        return self.width if self.width == self.height else f"{self.width}x{self.height}"


def parse_size(given: object, what: str = "size") -> Size:
    """From WIDTHxHEIGHT, or from a square's side."""
    found = re.fullmatch(r"([1-9]\d{0,4})(?:[x×]([1-9]\d{0,4}))?", str(given).lower())
    if not found or max(size := Size(int(found[1]), int(found[2] or found[1]))) > LARGEST_SIDE:
        raise UsageError(
            f"{what} must be N or WIDTHxHEIGHT, such as 256 or 640x480, "
            f"with sides up to {LARGEST_SIDE}; not {given!r}"
        )
    return size


def recorded(options: Options) -> dict[str, Any]:
    """For manifests and reports: a path is private, and a file counts by its contents."""

    def record(value: Any) -> Any:
        if not (isinstance(value, str) and {".", "/", os.sep} & set(value)):
            return value
        path = at_home(value)
        if os.path.isfile(path):  # noqa: PTH113 (it never raises, whatever the text)
            return fingerprint(path)
        if path.is_absolute() or os.path.exists(path):  # noqa: PTH110
            return f"path:{hash_of(value)}"
        return value

    return {key: record(value) for key, value in options.items()}


def check_defaults(options: Options) -> None:
    for key, value in options.items():
        if type(value) not in _KINDS:
            raise TypeError(f"option {key} needs a bool, int, float or str default, not {value!r}")

"""Reading TOML, and checking a table against a msgspec Struct with messages for its author."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

from uieplug.errors import FileError, UsageError
from uieplug.files import at_home
from uieplug.plugin.options import unknown

T = TypeVar("T", bound=msgspec.Struct)
Text = Annotated[str, msgspec.Meta(pattern=r"\S")]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise FileError(f"{path} is not UTF-8 text, as TOML must be; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(f"{path} is not valid TOML: {error}") from error


def checked(table: Any, kind: type[T], what: str) -> T:
    """Raises a UsageError that names the key, its value and what is wanted instead."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        complaint = str(error)
    if not isinstance(table, dict):
        raise UsageError(f"{what} must be a table, not {table!r}")
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    if strays := [key for key in table if key not in fields]:
        raise UsageError(f"in {what}: {unknown('key', strays[0], fields)}")
    if not (place := re.search(r" - at `\$\.(\w+)", complaint)):
        lacking = [key for key, field in fields.items() if field.required and key not in table]
        raise UsageError(f"{what} needs a {lacking[0]}" if lacking else f"{what} {complaint}")
    key, value = place[1], table[place[1]]
    if isinstance(value, str) and not value.strip():
        raise UsageError(f"in {what}: {key} is empty")
    wanted = _described(inspect.type_info(fields[key].type))
    raise UsageError(f"in {what}: {key} must be {wanted}, not {value!r:.80}")


def _described(kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata(extra_json_schema={"description": str(description)}):
            return description
        case inspect.UnionType():
            some = [each for each in kind.types if not isinstance(each, inspect.NoneType)]
            return " or ".join(dict.fromkeys(map(_described, some)))
        case inspect.LiteralType():
            return " or ".join(f'"{value}"' for value in kind.values)
        case inspect.IntType() | inspect.FloatType():
            number = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            limits = "" if kind.ge is None else f" from {kind.ge}"
            return number + limits + ("" if kind.le is None else f" to {kind.le}")
        case inspect.BoolType():
            return "true or false"
        case inspect.ListType():
            return f"a list of {_described(kind.item_type)}"
        case inspect.DictType(value_type=inspect.AnyType()):
            return "a table"
        case inspect.DictType():
            return f"a table of {_described(kind.value_type)}"
    return "text in quotes"


def path_from(home: Path, text: str) -> Path:
    """A config's paths start from its own folder."""
    if any(character < " " for character in text):
        raise UsageError(f"{text!r} is no path; write one with / or in single quotes")
    return home / at_home(text)


def set_at(text: str, move: Callable[[str], object], home: Path) -> str:
    """FOLDER or FOLDER@LIST, with `move` applied to each path. They start from `home`."""
    is_listed = "@" in text and not path_from(home, text).exists()
    return "@".join(str(move(part)) for part in text.rsplit("@", is_listed))


def code_at(name: str, move: Callable[[str], object]) -> str:
    """The same for FILE.py:Name. An installed method's or metric's name stays as it is."""
    file, colon, attribute = name.rpartition(".py:")
    return f"{move(f'{file}.py')}:{attribute}" if colon else name

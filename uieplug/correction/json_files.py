"""Reading the JSON files that users keep, pass on and edit: a Grade's and a correction's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from uieplug.errors import FileError, newer_format


@contextmanager
def reading(
    path: Path, kind: str, newest: int, largest: int, wanted: str
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Gives the file's version and its other fields. What is wrong with them is a FileError."""
    key = f"uieplug_{kind}"
    try:
        with path.open("rb") as file:
            data = file.read(largest + 1)
        if len(data) > largest:
            raise ValueError("it is too large")
        fields = json.loads(data, object_pairs_hook=_without_repeats)
        if not isinstance(fields, dict) or key not in fields:
            raise ValueError(f'it has no "{key}"')
        version = fields.pop(key)
        if type(version) not in (int, float) or version < 1 or version % 1:
            raise ValueError(f"{version!r:.40} is not a format's number")
        if version > newest:
            raise newer_format(path, kind, version)
        yield int(version), fields
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise FileError(f"{path} is not {wanted}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"it gives {name!r:.40} twice")
        fields[name] = value
    return fields

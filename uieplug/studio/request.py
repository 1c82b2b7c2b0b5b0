"""What the page asks about one file."""

from dataclasses import dataclass
from typing import Any, Self

from uieplug.errors import UsageError
from uieplug.studio.choices import LONGEST_CLIP, Edit, by_name, number

LARGEST_SCREEN, LARGEST_PICTURE = 16384, 1 << 28


@dataclass(frozen=True)
class RenderRequest:
    edit: Edit | None = None
    """None asks for the original."""
    seconds: float | None = None
    room: tuple[int, ...] = (LARGEST_SCREEN, LARGEST_SCREEN)
    """The width and height that the whole picture is to fit."""
    part: tuple[int, ...] | None = None
    """In place of that: the left, top, width and height of a part at full size."""
    clipping: bool = False
    is_draft: bool = False
    """While a slider is held, a quick answer is better than an exact one."""

    @classmethod
    def from_dict(cls, given: object) -> Self:
        get = by_name(given).get
        edit, seconds, part = get("edit"), get("seconds"), get("part")
        return cls(
            None if edit is None else Edit.from_dict(edit),
            None if seconds is None else number("seconds", seconds, 0, LONGEST_CLIP),
            _lengths("room", get("room", [*cls.room]), 2, LARGEST_SCREEN),
            None if part is None else _lengths("part", part, 4, LARGEST_PICTURE),
            bool(get("clipping")),
            bool(get("draft")),
        )


def _lengths(name: str, values: Any, count: int, most: int) -> tuple[int, ...]:
    if not isinstance(values, list) or len(values) != count:
        raise UsageError(f"{name} must be {count} numbers")
    lengths = tuple(round(number(name, value, 0, most)) for value in values)
    if 0 in lengths[-2:]:
        raise UsageError(f"{name} has no area")
    return lengths

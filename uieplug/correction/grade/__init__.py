"""The user's own taste, on top of any method, and its file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

from uieplug.correction.grade.curves import FURTHEST, neutralising
from uieplug.correction.json_files import reading
from uieplug.errors import UsageError
from uieplug.values import frozen

FORMAT_VERSION = 3  # the earlier ones had fewer controls
LARGEST_FILE = 1 << 16
LIMITS = {
    "exposure": 3.0,
    "contrast": 1.0,
    "shadows": 1.0,
    "highlights": 1.0,
    "dehaze": 1.0,
    "warmth": FURTHEST,
    "tint": FURTHEST,
    "saturation": 1.0,
    "water_blue": 1.0,
}
"""Each control runs from minus its limit to its limit."""


@frozen(kw_only=True)
class Grade:
    """Zeros change nothing. Exposure is in stops, and `LIMITS` has each control's range.

    Above 0 means brighter, more contrast, lighter shadows and highlights, far things more like
    near ones, warmer, more magenta, more colourful, and open water of a deeper blue.
    """

    exposure: float = 0.0
    contrast: float = 0.0
    shadows: float = 0.0
    highlights: float = 0.0
    dehaze: float = 0.0
    warmth: float = 0.0
    tint: float = 0.0
    saturation: float = 0.0
    water_blue: float = 0.0

    def __post_init__(self) -> None:
        for name, limit in LIMITS.items():
            value: Any = getattr(self, name)
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if not (is_number and -limit <= value <= limit):
                raise UsageError(
                    f"{name} must be a number from {-limit:g} to {limit:g}, not {value!r:.40}"
                )
            object.__setattr__(self, name, float(value) + 0.0)  # and -0.0 is 0.0

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in LIMITS)

    def neutralising(self, colour: Sequence[float]) -> Self:
        """With the warmth and tint that make `colour` grey, as nearly as their limits allow.

        It is sRGB from 0 to 1, as the picture shows it with no Grade.
        """
        if len(colour) != 3 or not all(0 <= each <= 1 for each in colour):
            raise UsageError(f"a colour is three numbers from 0 to 1, not {colour!r:.60}")
        warmth, tint = neutralising(colour)
        return replace(self, warmth=warmth, tint=tint)

    def to_dict(self) -> dict[str, float]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """A control that is left out is 0."""
        if not isinstance(values, Mapping):
            raise UsageError(f"a Grade's values go by name, not as {values!r:.40}")
        if unknown := [name for name in values if name not in LIMITS]:
            raise UsageError(f"a Grade has no {unknown[0]!r:.40}; it has {', '.join(LIMITS)}")
        return cls(**values)

    def to_json(self) -> bytes:
        """What `--save-grade` writes."""
        fields = {"uieplug_grade": FORMAT_VERSION, **self.to_dict()}
        return (json.dumps(fields, indent=2) + "\n").encode()

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        wanted = "a Grade as --save-grade writes one"
        with reading(Path(path), "grade", FORMAT_VERSION, LARGEST_FILE, wanted) as (_, fields):
            return cls.from_dict(fields)


NO_GRADE = Grade()

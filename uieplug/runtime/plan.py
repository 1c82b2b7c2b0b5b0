"""A plan: a network as a list of steps, which is data. docs/formats.md describes it."""

import json
from dataclasses import asdict, field
from typing import Any, Self

from uieplug.values import frozen

FORMAT_VERSION = 2
MOST_STEPS = 2000


class PlanError(ValueError):
    """A plan is damaged, or does not fit its tensors."""


@frozen()
class Step:
    layer: str
    """One of `uieplug.runtime.layers.LAYERS`."""
    inputs: list[int | None]
    """0 is the picture, and n the result of the n-th step."""
    settings: dict[str, Any] = field(default_factory=dict)


@frozen()
class Plan:
    steps: list[Step]
    """The last one gives the result."""
    revision: str | None = None
    """Of the method whose code was traced."""
    maps: int | None = None
    """The step that gives the Scene's three maps, if one does. Version 1 has none."""

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **asdict(self)}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self | None:
        """None for a later release's plan: the network can still run through torch."""
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT_VERSION:
                return None
            require(len(fields["steps"]) <= MOST_STEPS, f"it has over {MOST_STEPS} steps")
            steps = [Step(**step) for step in fields["steps"]]
            for number, step in enumerate(steps):
                is_earlier = (
                    type(i) is int and 0 <= i <= number for i in step.inputs if i is not None
                )
                require(all(is_earlier), f"step {number + 1} takes what no earlier step gives")
            maps = fields["maps"] if fields["format"] > 1 else None
            is_step = type(maps) is int and 1 <= maps <= len(steps)
            require(maps is None or is_step, "no step gives its maps")
            return cls(steps, fields["revision"], maps)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise PlanError(error) from error


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise PlanError(complaint)

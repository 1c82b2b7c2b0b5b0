"""Weight files: safetensors, whose header records all that is needed to rebuild the network."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from uieplug.errors import FileError, newer_format
from uieplug.plugin.options import LARGEST_SIDE
from uieplug.runtime import native
from uieplug.runtime.plan import Plan, PlanError
from uieplug.runtime.runner import Runner
from uieplug.values import frozen

FORMAT_VERSION = 1
HEADER_KEY, PLAN_KEY = "uieplug", "uieplug.plan"


@frozen()
class Record:
    method: str
    preset: str | None
    options: dict[str, Any]
    working_size: int | None
    training: dict[str, Any]
    """The data, settings and seed."""


def header(record: Record, plan: Plan | None) -> dict[str, str]:
    """The plan has a key of its own, which releases that know no plans pass over."""
    fields = {HEADER_KEY: json.dumps({"format": FORMAT_VERSION, **asdict(record)})}
    return fields | ({PLAN_KEY: plan.to_json()} if plan else {})


def read_record(path: Path) -> Record | None:
    """None for a file that is not in this format."""
    if not path.is_file():
        raise FileError(f"there is no weight file {path}")
    try:
        with safe_open(path, "np") as file:
            text = (file.metadata() or {}).get(HEADER_KEY)
    except SafetensorError:
        return None
    if text is None:
        return None
    try:
        fields = json.loads(text)
        if (version := fields.pop("format")) != FORMAT_VERSION:
            raise newer_format(path, "weight", version)
        record = Record(**fields)
        if not (
            isinstance(record.method, str)
            and isinstance(record.preset, str | None)
            and isinstance(record.options, dict)
            and isinstance(record.training, dict)
        ):
            raise TypeError
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FileError(f"{path} has a damaged header") from error
    checked_side(path, "working size", record.working_size)
    return record


def checked_side(path: Path, what: str, side: object, largest: int = LARGEST_SIDE) -> int | None:
    """A length in pixels, if the file gives one."""
    if side is None or (type(side) is int and 1 <= side <= largest):
        return side
    raise FileError(f"{path} gives its {what} as {side!r:.40}, not a number from 1 to {largest}")


def read_runner(path: Path, revision: str | None) -> Runner | None:
    """None unless the file has a plan that can run here, for this revision of its method."""
    if "cpu" not in native.kernels:
        return None
    try:
        with safe_open(path, "np") as file:
            text = (file.metadata() or {}).get(PLAN_KEY)
            plan = None if text is None else Plan.from_json(text)
            if plan is None or plan.revision != revision:
                return None
            return Runner(plan, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (PlanError, SafetensorError, TypeError) as error:  # NumPy lacks some of torch's types
        raise FileError(f"{path} has a damaged plan: {error}") from error

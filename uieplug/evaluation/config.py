"""What is to be scored: sets, rows and metrics, from arguments or from a TOML file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from uieplug.errors import UsageError
from uieplug.plugin.documents import Text, checked, code_at, path_from, read_toml, set_at

BibtexKeys = Annotated[str, Meta(pattern=r"^[\w:./+, -]+\Z", description="BibTeX keys alone")]
Files = Sequence[Path]
"""One for each seed."""
Paths = Text | Annotated[list[Text], Meta(min_length=1)]
Count = Annotated[float, Meta(ge=0, le=1e18)]


@dataclass(frozen=True)
class PictureSet:
    name: str
    where: str
    """FOLDER or FOLDER@LIST."""
    reference: Path | None = None
    metrics: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    """For the figure: NAME, or NAME@X,Y with one or more places to zoom in on."""


class _RowSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    method: Text | None = None
    preset: Text | None = None
    options: dict[str, Any] = {}
    strength: float | None = None
    resolution: int | Text | None = None
    parameters: Count | None = None
    macs: Count | None = None
    """These two are for a row whose own cannot be counted."""
    cite: BibtexKeys | None = None
    """For the LaTeX table."""


class Row(_RowSettings):
    """A method to run, or folders of results. Files are by the set's name."""

    name: str
    weights: Files | Mapping[str, Files] = ()
    results: Files | Mapping[str, Files] = ()


@dataclass(frozen=True)
class EvaluationConfig:
    sets: list[PictureSet] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    size: int | str | None = None
    resize: str | None = None
    intervals: bool | None = None


class _TopTable(Struct, forbid_unknown_fields=True):
    size: int | Text | None = None
    resize: Literal["before", "after"] | None = None
    metrics: list[Text] = []
    intervals: bool | None = None
    sets: dict[str, Any] = {}
    rows: dict[str, Any] = {}


class _SetTable(Struct, forbid_unknown_fields=True):
    folder: Text
    reference: Text | None = None
    metrics: list[Text] = []
    pictures: list[Text] = []


class _RowTable(_RowSettings):
    weights: Paths | dict[str, Paths] | None = None
    results: Paths | dict[str, Paths] | None = None


def read_config(path: Path) -> EvaluationConfig:
    try:
        top = checked(read_toml(path), _TopTable, "the file")
        sets = [_set(name, each, path.parent) for name, each in top.sets.items()]
        rows = [_row(name, each, path.parent) for name, each in top.rows.items()]
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    metrics = [code_at(name, partial(path_from, path.parent)) for name in top.metrics]
    return EvaluationConfig(sets, rows, metrics, top.size, top.resize, top.intervals)


def _set(name: str, table: Any, home: Path) -> PictureSet:
    given = checked(table, _SetTable, f"set {name!r}")
    reference = path_from(home, given.reference) if given.reference else None
    metrics = [code_at(each, partial(path_from, home)) for each in given.metrics]
    return PictureSet(
        name,
        set_at(given.folder, partial(path_from, home), home),
        reference,
        metrics,
        given.pictures,
    )


def _row(name: str, table: Any, home: Path) -> Row:
    given = checked(table, _RowTable, f"row {name!r}")
    if given.results and (strays := table.keys() - {"results", "parameters", "macs", "cite"}):
        raise UsageError(f"row {name!r} has results, so it takes no {min(strays)}")
    if not (given.method or given.weights or given.results):
        raise UsageError(f"row {name!r} needs a method, weights or results")

    def located(files: Any) -> Any:
        if isinstance(files, dict):
            return {each: located(file) for each, file in files.items()}
        return [
            path_from(home, each) for each in ([files] if isinstance(files, str) else files or ())
        ]

    paths = {"weights": located(given.weights), "results": located(given.results)}
    given.method = given.method and code_at(given.method, partial(path_from, home))
    return Row(name, **structs.asdict(given) | paths)

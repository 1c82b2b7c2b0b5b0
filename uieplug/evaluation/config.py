"""What is to be scored: sets, rows and metrics, from arguments or from a TOML file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct, structs

from uieplug.errors import UsageError
from uieplug.evaluation.results import Published
from uieplug.plugin.documents import Text, checked, code_at, path_from, read_toml, set_at

if TYPE_CHECKING:
    from uieplug.training.config_file import TrainingConfig

BibtexKeys = Annotated[str, Meta(pattern=r"^[\w:./+, -]+\Z", description="BibTeX keys alone")]
Files = Sequence[Path]
"""One for each seed."""
Paths = Text | Annotated[list[Text], Meta(min_length=1)]
Count = Annotated[float, Meta(ge=0, le=1e18)]
FOR_RESULTS = {"results", "parameters", "macs", "cite", "note", "origin"}


@dataclass(frozen=True)
class PictureSet:
    name: str
    where: str
    """FOLDER or FOLDER@LIST."""
    reference: Path | None = None
    metrics: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    """For the figure: NAME, or NAME@X,Y with one or more places to zoom in on."""
    origin: str | None = None
    """Where to get it, for a user who lacks it."""
    published: Published | None = None
    tracker: str | None = None
    """FILE.py:name, for a set of sequences."""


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
    note: Text | None = None
    origin: Text | None = None


class Row(_RowSettings):
    """A method to run, or folders of results. Files are by the set's name."""

    name: str
    weights: Files | Mapping[str, Files] = ()
    results: Files | Mapping[str, Files] = ()
    training: "TrainingConfig | None" = None
    """The run that makes its weights."""

    @property
    def files(self) -> list[Path]:
        given = self.results or self.weights
        return [*chain(*given.values())] if isinstance(given, Mapping) else [*given]


class Split(Struct, forbid_unknown_fields=True):
    """Two lists of names, which share out a set's pictures."""

    folder: Text
    train: Text
    test: Text
    test_share: Annotated[float, Meta(gt=0, lt=1, description="a number between 0 and 1")]


class Synthetic(Struct, forbid_unknown_fields=True):
    """A set that the water model makes, with `count` photos for each type of water."""

    folder: Text
    clean: Text
    depth: Text | None = None
    count: Annotated[int, Meta(ge=1)] | None = None


Derived = TypeVar("Derived", Split, Synthetic)


@dataclass(frozen=True)
class EvaluationConfig:
    sets: list[PictureSet] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    size: int | str | None = None
    resize: str | None = None
    intervals: bool | None = None
    costs_only: bool | None = None
    """Nothing is scored, so a row without its weights can run with random ones."""
    split: Split | None = None
    synthetic: Synthetic | None = None

    @property
    def published_rows(self) -> list[str]:
        return [name for each in self.sets if each.published for name in each.published.rows]


class _TopTable(Struct, forbid_unknown_fields=True):
    base: Text | None = None
    size: int | Text | None = None
    resize: Literal["before", "after"] | None = None
    metrics: list[Text] = []
    intervals: bool | None = None
    costs_only: bool | None = None
    split: Any = None
    synthetic: Any = None
    sets: dict[str, Any] = {}
    rows: dict[str, Any] = {}


class _SetTable(Struct, forbid_unknown_fields=True):
    folder: Text
    reference: Text | None = None
    metrics: list[Text] = []
    pictures: list[Text] = []
    origin: Text | None = None
    published: Any = None
    tracker: Text | None = None


class _RowTable(_RowSettings):
    weights: Paths | dict[str, Paths] | None = None
    results: Paths | dict[str, Paths] | None = None
    train: Text | None = None
    run: Text | None = None


def read_config(path: Path) -> EvaluationConfig:
    """With what its `base` has and it has not."""
    top = _top(path)
    own = _config(top, path)
    if not top.base:
        return own
    base_path = path_from(path.parent, top.base)
    if (base_top := _top(base_path)).base:
        raise UsageError(f"{base_path} is the base of {path}, so it cannot have a base itself")
    base, order = _config(base_top, base_path), own.published_rows
    # One base can then serve tables that each compare other methods.
    rows = {row.name: row for row in base.rows if row.name in order or not order}
    rows |= {row.name: row for row in own.rows}
    sets = {each.name: each for each in (*base.sets, *own.sets)}
    lists: dict[str, Any] = {
        "sets": list(sets.values()),
        "rows": [rows[name] for name in dict.fromkeys([*order, *rows]) if name in rows],
    }
    given = {key: value for key, value in vars(own).items() if value not in (None, [])}
    return replace(base, **given | lists)


def _top(path: Path) -> _TopTable:
    try:
        return checked(read_toml(path), _TopTable, "the file")
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _config(top: _TopTable, path: Path) -> EvaluationConfig:
    home = path.parent
    try:
        return EvaluationConfig(
            [_set(name, each, home) for name, each in top.sets.items()],
            [_row(name, each, home) for name, each in top.rows.items()],
            [code_at(name, partial(path_from, home)) for name in top.metrics],
            top.size,
            top.resize,
            top.intervals,
            top.costs_only,
            _with_paths(top.split, Split, home),
            _with_paths(top.synthetic, Synthetic, home),
        )
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _with_paths(table: Any, kind: type[Derived], home: Path) -> Derived | None:
    """For a table all of whose texts are paths."""
    if table is None:
        return None
    given = checked(table, kind, f"[{kind.__name__.lower()}]")
    paths = {k: str(path_from(home, v)) for k, v in table.items() if isinstance(v, str)}
    return structs.replace(given, **paths)


def _set(name: str, table: Any, home: Path) -> PictureSet:
    given, located = checked(table, _SetTable, f"set {name!r}"), partial(path_from, home)
    if given.tracker and (strays := table.keys() & {"reference", "metrics", "pictures"}):
        raise UsageError(f"set {name!r} has a tracker, so it takes no {min(strays)}")
    published = f"the published table of set {name!r}"
    return PictureSet(
        name,
        set_at(given.folder, located, home),
        located(given.reference) if given.reference else None,
        [code_at(each, located) for each in given.metrics],
        given.pictures,
        given.origin,
        None if given.published is None else checked(given.published, Published, published),
        given.tracker and code_at(given.tracker, located),
    )


def _row(name: str, table: Any, home: Path) -> Row:
    given = checked(table, _RowTable, f"row {name!r}")
    if given.results and (strays := table.keys() - FOR_RESULTS):
        raise UsageError(f"row {name!r} has results, so it takes no {min(strays)}")
    if given.train and (strays := table.keys() & {"method", "preset", "weights"}):
        raise UsageError(f"row {name!r} has train, which gives its {min(strays)}")
    if given.run and not given.train:
        raise UsageError(f"row {name!r} has a run, so it needs train, a training config")
    if not (given.method or given.weights or given.results or given.train):
        raise UsageError(f"row {name!r} needs a method, weights, results or train")

    def located(files: Any) -> Any:
        if isinstance(files, dict):
            return {each: located(file) for each, file in files.items()}
        return [
            path_from(home, each) for each in ([files] if isinstance(files, str) else files or ())
        ]

    given.method = given.method and code_at(given.method, partial(path_from, home))
    settings = {key: getattr(given, key) for key in _RowSettings.__struct_fields__}
    row = Row(name, located(given.weights), located(given.results), **settings)
    if not given.train:
        return row
    from uieplug.training.config_file import WEIGHTS, choose_config

    folder = {"out": str(path_from(home, given.run))} if given.run else {}
    run = choose_config({"options": row.options} | folder, path_from(home, given.train), False)
    # Without them, a short trial would pass for the whole run.
    if not isinstance(run.settings.get("steps"), int):
        raise UsageError(f"row {name!r} needs {given.train} to give its steps, as a whole number")
    trained = {"method": run.method, "preset": run.preset, "weights": [run.folder / WEIGHTS]}
    return structs.replace(row, training=run, options=run.options, **trained)

"""What a config names that is not there, found before any work is done."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from uieplug.errors import UsageError
from uieplug.evaluation.config import EvaluationConfig, Row
from uieplug.evaluation.preparing import made_from, paths_of, sets_of, untrained
from uieplug.plugin.registry import registry


@dataclass
class Lacking:
    data: list[str] = field(default_factory=list)
    """A line for each folder or list, without which nothing is done."""
    rows: dict[str, str] = field(default_factory=dict)
    """A line for each row that is left out."""
    kept: list[Row] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        return [*self.data, *self.rows.values()]


def find_lacking(config: EvaluationConfig, train: bool, steps: int | None) -> Lacking:
    """A table can do without a row that is yet to be trained, or that has published figures.

    Any other row stops the run when it is loaded.
    """
    lacking, sources = Lacking(), made_from(config)

    def absent(*sets: str) -> list[str]:
        paths = [path for where in sets for path in paths_of(where) if not path.exists()]
        return [
            f"{path} (or {sources[path]}, to make it from)" if path in sources else str(path)
            for path in paths
            if not (path in sources and (sources[path].exists() or sources[path] in paths))
        ]

    for each in config.sets:
        tracker = _code(each.tracker) if each.tracker else []
        if paths := absent(each.where) + tracker:
            lacking.data.append(_line(f"The set {each.name}", paths, each.origin))
    to_train = untrained(config, steps) if train else []
    for row in config.rows:
        if not (row.training or row.name in config.published_rows):
            lacking.kept.append(row)
            continue
        files = [] if row in to_train else [str(path) for path in row.files if not _is_there(path)]
        if files and config.costs_only and row.method:
            row, files = structs.replace(row, weights=(), training=None), []
        needs, origin = [*_code(row.method), *files], row.origin
        if row.training:
            data = absent(*sets_of(row))
            if row in to_train and data:
                lacking.data.append(_line(f"Training {row.name}", data, None))
            if not _code(row.method):
                origin = "--train makes the weights" + f", given {' and '.join(data)}" * bool(data)
        if needs:
            lacking.rows[row.name] = _line(f"The row {row.name}", needs, origin)
        else:
            lacking.kept.append(row)
    return lacking


def _code(name: str | None) -> list[str]:
    file, colon, _ = (name or "").rpartition(".py:")
    if colon:
        return [] if Path(f"{file}.py").is_file() else [f"{file}.py"]
    try:
        if name:
            registry().enhancers[name]
    except UsageError:
        return [f"the plugin with the method {name}"]
    return []


def _is_there(path: Path) -> bool:
    """Of a pattern, only the folder that is searched counts."""
    return next(each for each in (path, *path.parents) if "*" not in str(each)).exists()


def _line(who: str, what: list[str], origin: str | None) -> str:
    return f"{who} lacks {' and '.join(what)}" + f"; {origin}" * bool(origin)

"""A run's config: from the command line, from a TOML file, and as the run stores it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import tomli_w
from msgspec import Meta, Struct

from uieplug.errors import FileError, UsageError
from uieplug.files import write_atomically
from uieplug.plugin import Recipe
from uieplug.plugin.documents import Text, checked, code_at, path_from, read_toml, set_at
from uieplug.plugin.options import parse_size

FORMAT_VERSION = 1
STORED, WEIGHTS = "run.toml", "weights.safetensors"
HEADING = "# Written by `uieplug train`. Its paths start from this folder.\n"
SHORT_SETTINGS = "steps", "batch_size", "size"

Table = dict[str, Any]
Count = Annotated[int, Meta(ge=1)]


class TrainingConfig(Struct, kw_only=True, forbid_unknown_fields=True):
    """The keys of a config file, which are the command's options."""

    method: Text = ""
    preset: Text | None = None
    weights: Text | None = None
    data: list[Text] = []
    clean: list[Text] = []
    labels: Text | None = None
    out: Text = ""
    seed: Annotated[int, Meta(ge=0, le=2**32)] = 0
    precision: Literal["float32", "bfloat16", "float16"] = "float32"
    ema: Annotated[float, Meta(ge=0, lt=1, description="a number from 0 to below 1")] = 0.0
    val: Text | None = None
    val_every: Count | None = None
    val_metric: Text = "psnr"
    val_size: Count | Text | None = None
    log_every: Count = 100
    skip_bad: bool = False
    backend: Literal["auto", "native", "plain", "torch"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    workers: Annotated[int, Meta(ge=0, le=256)] | None = None
    options: Table = {}
    settings: Table = {}

    @property
    def folder(self) -> Path:
        return Path(self.out)


def choose_config(given: Table, file: Path | None, resume: bool) -> TrainingConfig:
    """The command line's values, over the file's, over those that a resumed run stored."""
    layers = [_read(file) if file else {}, _normalised(given, Path(), "the command")]
    if not (out := _merged(layers).get("out")):
        raise UsageError("name the run's folder, with --out")
    if resume and _is_ours(Path(out, STORED)):
        layers.insert(0, _read(Path(out, STORED)))
    config = msgspec.convert(_merged(layers), TrainingConfig)
    if not (config.method and config.data):
        cause = f"{out} holds no {STORED}, so " * resume
        raise UsageError(f"{cause}training needs --method and --data, or a --config with them")
    return config


def store_config(config: TrainingConfig) -> None:
    """Without `out`, so that the file can also start another run."""
    path, folder = config.folder / STORED, config.folder.resolve()
    if path.exists() and not _is_ours(path):
        raise FileError(f"{path} exists and is not uieplug's; choose another --out")

    def from_the_folder(text: str) -> str:
        target = Path(text).parent.resolve() / Path(text).name
        is_near = target.drive == folder.drive
        return Path(os.path.relpath(target, folder) if is_near else target).as_posix()

    table = {k: v for k, v in msgspec.to_builtins(config).items() if v is not None and k != "out"}
    table = {"format": FORMAT_VERSION} | _with_paths(table, from_the_folder, Path())
    write_atomically(path, (HEADING + tomli_w.dumps(table)).encode(errors="replace"))


def _is_ours(path: Path) -> bool:
    return path.is_file() and HEADING.strip().encode() in path.read_bytes()


def _read(path: Path) -> Table:
    table = read_toml(path)
    if (version := table.pop("format", FORMAT_VERSION)) != FORMAT_VERSION:
        raise FileError(f"{path} is in format {version!s:.20}, which needs a newer uieplug")
    try:
        return _normalised(table, path.parent, "the file")
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _normalised(table: Table, home: Path, what: str) -> Table:
    """Checked, with each setting under `settings`, and with paths that start from here."""
    short = {key: table[key] for key in SHORT_SETTINGS if key in table}
    table = {key: value for key, value in table.items() if key not in short}
    for key in table.keys() & Recipe.defaults.keys():
        raise UsageError(f"{key} is a setting of the recipe, so it goes under [settings]")
    table |= {key: [table[key]] for key in ("data", "clean") if isinstance(table.get(key), str)}
    settings = checked(table, TrainingConfig, what).settings
    for key in short.keys() & settings.keys():
        raise UsageError(f"{what} gives {key} twice")
    table["settings"] = settings = settings | short
    if "size" in settings:
        width, height = parse_size(settings["size"])
        settings |= {"size": width, "height": settings.get("height", height * (height != width))}
    return _with_paths(table, lambda text: str(path_from(home, text)), home)


def _with_paths(table: Table, move: Callable[[str], str], home: Path) -> Table:
    """With `move` applied to every path. They start from `home`."""

    def moved(key: str, value: Any) -> Any:
        match key:
            case "out" | "labels" | "weights" if (key, value) != ("weights", "shipped"):
                return move(value)
            case "method" | "val_metric":
                return code_at(value, move)
            case "val":
                return set_at(value, move, home)
            case "data" | "clean":
                return [set_at(each, move, home) for each in value]
            case "settings":
                return {k: move(v) if _names_a_file(v, home) else v for k, v in value.items()}
        return value

    return {key: moved(key, value) for key, value in table.items()}


def _names_a_file(value: Any, home: Path) -> bool:
    return isinstance(value, str) and "." in value and os.path.isfile(home / value)  # noqa: PTH113


def _merged(layers: list[Table]) -> Table:
    merged = {key: value for layer in layers for key, value in layer.items()}
    for key in ("options", "settings"):
        merged[key] = {k: v for layer in layers for k, v in layer.get(key, {}).items()}
    return merged

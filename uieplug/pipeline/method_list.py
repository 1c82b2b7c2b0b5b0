"""Several methods from one command line, each with the options that apply to it."""

import glob
from collections.abc import Sequence
from pathlib import Path

from uieplug.errors import FileError, UsageError
from uieplug.files import at_home
from uieplug.pipeline.method import Method
from uieplug.pipeline.own_file import Asked, asked_for
from uieplug.plugin.options import Options, unknown


def choose_methods(
    words: Sequence[Asked],
    preset: str | None,
    weights: Path | None,
    options: Options,
    *,
    untrained_ok: bool = False,
) -> list[tuple[str, list[Method]]]:
    """From words NAME or NAME=FILE. Each is listed by its name or, if that repeats, its word.

    Where FILE is a pattern, the word gives a method for each file that matches.
    """
    split = [word.partition("=")[::2] if isinstance(word, str) else (word, "") for word in words]
    if len(words) <= 1 and not any(file for _, file in split):
        only = Method.choose(
            words[0] if words else None, preset, weights, options, untrained_ok=untrained_ok
        )
        return [(only.spec.name, [only])]
    if weights:
        raise UsageError("--weights is for one method; give each its own with --method NAME=FILE")

    specs = [
        asked_for(name, with_weights=bool(file), untrained_ok=untrained_ok) for name, file in split
    ]
    names, methods = [spec.name for spec in specs], []
    presets = {name: None for spec in specs for name in spec.presets}
    known = {key: None for spec in specs for key in spec.options}
    if preset is not None and preset not in presets:
        raise unknown("preset", preset, presets)
    for key in options.keys() - known.keys():
        raise unknown("option", key, known)
    for word, (_, file), spec in zip(words, split, specs, strict=True):
        own_preset = preset if preset in spec.presets else None
        own_options = {key: value for key, value in options.items() if key in spec.options}
        seeds = [
            Method.choose(spec, own_preset, path, own_options, untrained_ok=untrained_ok)
            for path in (matching_files(at_home(file)) if file else [None])
        ]
        is_by_word = names.count(spec.name) > 1 and isinstance(word, str)
        methods.append((str(word) if is_by_word else spec.name, seeds))
    return methods


def matching_files(pattern: Path) -> list[Path]:
    """`*` stands for any part of a name, as in runs/*/best.safetensors."""
    if "*" not in str(pattern) or pattern.exists():
        return [pattern]
    if not (found := glob.glob("*".join(map(glob.escape, str(pattern).split("*"))))):  # noqa: PTH207
        raise FileError(f"no file matches {pattern}")
    return sorted(map(Path, found))

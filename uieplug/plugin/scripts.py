"""Importing one file of someone's research code, and leaving no trace of it for the next.

Nearly every such project has a `model`, a `utils` or a `loss`, and several may be run together.
"""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count, islice
from pathlib import Path
from types import ModuleType
from typing import Any

from uieplug.errors import FileError, PluginError
from uieplug.files import at_home
from uieplug.plugin.options import unknown

PROJECT_MARKS = (".git", "README*", "readme*", "LICEN[CS]E*", "requirements.txt")
DEEPEST = 3

_importing, _numbers = threading.RLock(), count()


def file_and_name(word: str) -> tuple[Path, str] | None:
    """From FILE.py:Name. Any other word gives None."""
    if not (found := re.fullmatch(r"(.+\.py)(?::(\w*))?", word)):
        return None
    if not (path := at_home(found[1]).absolute()).is_file():
        raise FileError(f"there is no file {found[1]}")
    if not found[2]:
        raise FileError(f"name a class or function in the file, as in {found[1]}:Net")
    return path, found[2]


def member(module: ModuleType, name: str) -> Any:
    offered = {k: v for k, v in vars(module).items() if callable(v) and not k.startswith("__")}
    if name not in offered:
        raise unknown(f"class or function of {Path(module.__file__ or '').name}", name, offered)
    return offered[name]


def name_of(code: object) -> str:
    """A function's name, or an object's class's, as a spec can have it."""
    return re.sub(r"\W", "", getattr(code, "__name__", type(code).__name__)) or "function"


@contextmanager
def running_script(path: Path) -> Iterator[tuple[ModuleType, list[Path]]]:
    """The file's module, and a list that by the end holds the project's files that were imported.

    Meanwhile its folder and its project's are on the path, and it sees no arguments of ours.
    """
    roots, files = _roots(path), list[Path]()
    package = ModuleType(f"uieplug_script_{next(_numbers)}")  # for its relative imports
    package.__path__ = [str(path.parent)]
    with _importing, redirect_stdout(sys.stderr):
        settings, before = (sys.path, sys.argv, sys.dont_write_bytecode), set(sys.modules)
        sys.path, sys.argv, sys.dont_write_bytecode = (
            [*map(str, roots), *sys.path],
            [path.name],
            True,
        )
        sys.modules[package.__name__] = package
        invalidate_caches()
        try:
            yield _imported(path, package), files
        except SystemExit as error:
            raise PluginError(f"{path.name} ended the program, with {error.code!r}") from error
        finally:
            new = sys.modules.keys() - before
            own = {n for n in new if "." not in n and _lies_in(roots, sys.modules[n])}
            sys.path, sys.argv, sys.dont_write_bytecode = settings
            for name in sorted(new):
                if (top := name.partition(".")[0]) in (*own, package.__name__):
                    module = sys.modules.pop(name) if top in own else sys.modules[name]
                    files += [Path(file) for file in [vars(module).get("__file__")] if file]
            files[:] = sorted({*files})


def _imported(path: Path, package: ModuleType) -> ModuleType:
    name = f"{package.__name__}.{path.stem.replace('.', '_')}"
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _roots(path: Path) -> list[Path]:
    """The file's folder, any above it that its code imports from, and its project's top."""
    folders = path.resolve().parents[:DEEPEST]
    tops = (
        folder
        for folder in folders
        if any(any(folder.glob(mark)) for mark in PROJECT_MARKS)
        and not folder.name.endswith("-packages")  # Python's own, which may hold a README
    )
    code = "\n".join(f.read_text("latin-1") for f in path.parent.glob("*.py") if f.is_file())
    packages = [folder for folder in folders if _is_imported_from(folder, code)]
    # With net/ on the path, net/net.py would hide the package net.
    is_hiding = any((path.parent / f"{package.name}.py").exists() for package in packages)
    own = [] if is_hiding else [path.parent]
    return [*own, *(package.parent for package in packages), *islice(tops, 1)]


def _is_imported_from(folder: Path, code: str) -> bool:
    """As in `import net.sibling`, `from net.sibling import X` or `from net import sibling`."""
    statement = rf"^\s*(?:from|import) +{re.escape(folder.name)}(?:\.| +import[\s(]+)(\w+)"
    members = {*re.findall(statement, code, re.MULTILINE)}
    return any((folder / name).is_dir() or (folder / f"{name}.py").exists() for name in members)


def _lies_in(roots: list[Path], module: ModuleType | None) -> bool:
    spec = vars(module).get("__spec__") if module else None
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return any(place and Path(place).parent in roots for place in places)

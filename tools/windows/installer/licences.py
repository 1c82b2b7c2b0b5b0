"""Gathers the licence of all that the installer holds, and fails if something has none.

python licences.py CONDA_ENVIRONMENT PYTHON_FOLDER OUT
"""

import json
import re
import shutil
import sys
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatch
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
LIBRARIES = tomllib.loads((HERE / "libraries.toml").read_text(encoding="utf-8"))
NOT_INSTALLED = {"ca-certificates", "pip", "python_abi", "tk", "tzdata", "ucrt", "vc"}  # of conda's
IN_THEIR_WHEELS_LICENCES = ["libscipy_openblas*"]
MICROSOFTS = ["msvcp140*", "vcomp140*"]  # which wheels have their own copies of
LICENCE_FILE = re.compile(r"(?i)(^|/)(licen[cs]e|copying|notice|patents)[^/]*(?<!\.py)$")
INTRODUCTION = """\
uieplug's own code is under the MIT licence. This installer also holds Python and other people's
libraries, among them x264 and x265, which are under the GNU General Public License (GPL).

You may use all of it, for any purpose. If you pass it on, the GPL applies to the program as a
whole: keep these licences with it, add no restrictions, and offer the source code of uieplug and
of each GPL and LGPL library below. There is no warranty.

The licences' texts are installed beside this file, in the folder "licences".
"""


class Part(NamedTuple):
    name: str
    description: str
    texts: list[Path]


def from_conda(environment: Path) -> Iterator[Part]:
    for path in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(path.read_bytes())
        if package["name"] not in NOT_INSTALLED and package["license"] != "blessing":  # SQLite's
            texts = sorted(Path(package["extracted_package_dir"]).glob("info/licenses/*"))
            yield Part(package["name"], f"{package['version']}, {package['license']}", texts)


def from_wheels(packages: Path) -> Iterator[Part]:
    for each in sorted(distributions(path=[str(packages)]), key=lambda each: each.name.lower()):
        texts = [packages / file for file in each.files or () if LICENCE_FILE.search(str(file))]
        stated = each.metadata.get("License-Expression") or each.metadata.get("License") or ""
        licence = stated if 0 < len(stated) < 80 else "see its text"
        yield Part(each.name, f"{each.version}, {licence}", texts)


def from_table() -> Iterator[Part]:
    for name, library in LIBRARIES.items():
        if "debian" in library:
            texts = sorted(Path("/usr/share/doc").glob(f"{library['debian']}/copyright"))[:1]
        elif "zig" in library:
            texts = [Path(str(files("ziglang") / library["zig"]))]
        else:
            texts = [HERE / library["file"]]
        yield Part(name, f"{library['licence']}; source: {library['source']}", texts)
    common = sorted(Path("/usr/share/common-licenses").glob("*-*"))
    yield Part("common-licenses", "the texts that those above refer to", common)


def unknown_dlls(packages: Path) -> list[str]:
    known = [pattern for library in LIBRARIES.values() for pattern in library.get("dlls", ())]
    known += IN_THEIR_WHEELS_LICENCES + MICROSOFTS
    names = (path.name for path in packages.rglob("*.dll"))
    return [name for name in names if not any(fnmatch(name, pattern) for pattern in known)]


def gather(environment: Path, python: Path, out: Path) -> None:
    packages = python / "Lib/site-packages"
    parts = [*from_wheels(packages), *from_conda(environment), *from_table()]
    if lacking := [part.name for part in parts if not part.texts] + unknown_dlls(packages):
        sys.exit(f"no licence was found for {', '.join(lacking)}; see {HERE / 'libraries.toml'}")
    for part in parts:
        (folder := out / part.name).mkdir(parents=True)
        for number, text in enumerate(part.texts):
            taken = (folder / text.name).exists()
            shutil.copyfile(text, folder / (f"{number}-{text.name}" if taken else text.name))
    index = "".join(f"{part.name}: {part.description}\n" for part in parts)
    paragraphs = re.sub(r"(?<=\S)\n(?=\S)", " ", INTRODUCTION)  # the installer wraps lines itself
    (out / "README.txt").write_text(f"{paragraphs}\n{index}", encoding="utf-8-sig", newline="\r\n")


if __name__ == "__main__":
    gather(*map(Path, sys.argv[1:]))

"""Data sets on disk: which files are pairs, in the layouts in which the sets are published."""

import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

from uieplug.data.names import folder_and_pattern, under_own_names
from uieplug.data.references import paired_by_name, refuse_references_among
from uieplug.errors import FileError
from uieplug.media.folders import holds_results, some_of, walk
from uieplug.media.recognise import unsupported_picture
from uieplug.media.suffixes import COMPARISON_SUFFIX, PHOTO_SUFFIXES, VIDEO_SUFFIXES

log = logging.getLogger(__name__)

# Ours, UIEB's, EUVP's for training and for testing, LSUI's, and UFO-120's.
LAYOUTS = (
    ("raw", "reference"),
    ("raw-890", "reference-890"),
    ("traina", "trainb"),
    ("inp", "gtr"),
    ("input", "gt"),
    ("lrd", "hr"),
)
# Where a set's root keeps its training part. Test parts must be named directly.
TRAINING_PARTS = ("Paired/*", "underwater_*", "train_val", "train", "Train")


@dataclass(frozen=True)
class Item:
    name: str
    raw: Path
    reference: Path | None = None


@dataclass
class DataSet:
    items: list[Item] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def is_paired(self) -> bool:
        return any(item.reference for item in self.items)


def find_set(where: str, *, within: tuple[str, ...] = (), reference: Path | None = None) -> DataSet:
    """From "FOLDER", or "FOLDER@LIST" for only the pictures that a text file names.

    With `reference`, FOLDER holds the raw pictures themselves.
    """
    folder, split = folder_and_list(where)
    if not folder.is_dir():
        raise FileError(f"{folder} is not a folder")
    listed = _read_list(split) if split else None

    parts = [folder] if _layout(folder) else sorted({p for g in within for p in folder.glob(g)})
    layouts = [layout for part in parts if (layout := _layout(part))]
    pattern = None
    if reference:
        reference, pattern = folder_and_pattern(reference)
        if not reference.is_dir():
            raise FileError(f"{reference} is not a folder")
        if reference.resolve() == folder.resolve():
            raise FileError(f"{folder} cannot hold both the raw pictures and their references")
        layouts = [(layouts[0][0] if layouts else folder, reference)]
    if not layouts:
        _refuse_nested_sets(folder)
    found, seen = DataSet(), set()
    for raw_folder, reference_folder in layouts or [(folder, None)]:
        raws = by_stem(raw_folder, with_results=False)
        references = by_stem(reference_folder) if reference_folder else {}
        if reference:
            apart = reference.resolve()
            if apart.is_relative_to(raw_folder.resolve()):
                raws = {s: p for s, p in raws.items() if not p[0].resolve().is_relative_to(apart)}
            references = under_own_names(references, raws, reference, pattern)
        for stem in sorted(raws.keys() | references.keys()):
            # A list may give a bare name, or a path from anywhere above the picture.
            path = PurePosixPath(raw_folder.resolve().as_posix(), stem)
            names = path.parts[path.is_absolute() :]  # a drive's letter stays
            tails = {"/".join(names[start:]) for start in range(len(names))}
            if listed is None or tails & listed:
                seen |= tails
                partners = references.get(stem, []) if reference_folder else None
                _match(found, raw_folder, raws.get(stem, []), partners)
    if not layouts:
        refuse_references_among([item.raw for item in found.items], folder)
    missing = sorted((listed or set()) - seen)
    found.problems += [f"{split}: {name} is not in {folder}" for name in missing]
    if not found.items and not found.problems:
        raise FileError(f"there are no photos in {where}")
    return found


def folder_and_list(where: str) -> tuple[Path, Path | None]:
    if Path(where).exists() or "@" not in where:
        return Path(where), None
    folder, listed = where.rsplit("@", 1)
    return Path(folder), Path(listed)


def by_stem(folder: Path, *, with_results: bool = True) -> dict[str, list[Path]]:
    """Photos by their path within `folder`, less the suffix, which partners need not share."""

    def skip(inner: Path) -> bool:
        if is_skipped := not with_results and holds_results(inner):
            log.info("Passed over as earlier results: %s", inner)
        return is_skipped

    stems, others = defaultdict(list), []
    for path in walk(folder, skip=skip):
        if path.suffix.lower() not in PHOTO_SUFFIXES:
            with suppress(OSError):
                if path.suffix.lower() in VIDEO_SUFFIXES or unsupported_picture(path):
                    others.append(path)
        elif not path.name.endswith(COMPARISON_SUFFIX):  # ours, and no photo of anything
            stems[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    if others:
        log.warning("Passed over as not photos in a supported format: %s", some_of(others))
    return stems


def partner(path: Path, candidates: list[Path]) -> Path | None:
    same_name = [candidate for candidate in candidates if candidate.name == path.name]
    best = same_name or candidates
    return best[0] if len(best) == 1 else None


def _match(found: DataSet, folder: Path, raws: list[Path], references: list[Path] | None) -> None:
    for raw in raws:
        reference = partner(raw, references or [])
        if reference or references is None:
            found.items.append(Item(raw.relative_to(folder).as_posix(), raw, reference))
        else:
            found.problems.append(
                f"{raw}: it has {'several references' if references else 'no reference'}"
            )
    if not raws:
        found.problems += [f"{reference}: it has no raw picture" for reference in references or []]


def _refuse_nested_sets(folder: Path) -> None:
    """As a plain folder, it would pass references off as underwater photos."""
    inner = (path for pattern in ("*/", "*/*/") for path in sorted(folder.glob(pattern)))
    if nested := [str(path) for path in inner if _layout(path)]:
        raise FileError(f"{folder} holds paired sets; name one of {', '.join(nested)}")


def _layout(folder: Path) -> tuple[Path, Path | None] | None:
    if not folder.is_dir():
        return None
    children = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    published = ((children[a], children[b]) for a, b in LAYOUTS if {a, b} <= children.keys())
    pair = next(published, None) or paired_by_name(list(children.values()))
    # EUVP's unpaired part uses the same names for two unrelated piles.
    return (pair[0], None) if pair and folder.resolve().name == "Unpaired" else pair


def _read_list(path: Path) -> set[str]:
    """One name a line, with or without its suffix."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise FileError(
            f"cannot read the list {path}, which must be UTF-8 text: {error}"
        ) from error
    entries = (line.strip().strip('"') for line in lines)
    names = (PureWindowsPath(entry) for entry in entries if entry and not entry.startswith("#"))
    return {
        (n.with_suffix("") if n.suffix.lower() in PHOTO_SUFFIXES else n).as_posix().lstrip("/")
        for n in names
    }

"""Which result each input gets, settled before any work is done."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from uieplug.errors import UsageError
from uieplug.files import check_name, name_key
from uieplug.media.folders import folder_name, holds_results, real
from uieplug.media.photogrammetry import PHOTO_LISTS, is_mask
from uieplug.media.side_files import SideFiles
from uieplug.media.suffixes import (
    CLIP_COMPARISON_SUFFIX,
    COMPARISON_SUFFIX,
    CONTAINERS,
    DEFAULT_RESULTS,
    READABLE_SUFFIXES,
    VIDEO_SUFFIXES,
    WRITERS,
)
from uieplug.outputs.events import Failed, PassedOver
from uieplug.outputs.inputs import Search

Kind = Literal["photo", "video", "comparison", "clip comparison"]
CLIPS: tuple[Kind, ...] = "video", "clip comparison"


class Task(NamedTuple):
    """Paths are strings, which take a fifth of the memory in a list of 100,000."""

    source: str
    name: str
    """The result's path within the output folder."""
    kind: Kind
    side_files: tuple[tuple[str, str], ...] = ()
    """Each one's source and name, as above."""

    @property
    def is_clip(self) -> bool:
        return self.kind in CLIPS

    @property
    def compared(self) -> str | None:
        """For a comparison, the name of the result that it shows."""
        suffix = CLIP_COMPARISON_SUFFIX if self.is_clip else COMPARISON_SUFFIX
        return self.name.removesuffix(suffix) if self.kind.endswith("comparison") else None


@dataclass
class TaskList:
    folder: Path
    keeps_manifest: bool
    tasks: list[Task] = field(default_factory=list)
    problems: list[Failed] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)
    project_files: list[tuple[str, str]] = field(default_factory=list)
    """Photogrammetry's own that belong to no one photo, each as its source and name."""
    every: float | None = None
    """Clips are to give a photo so many seconds apart, with `frame_suffix`."""
    frame_suffix: str = ".jpg"


def list_tasks(
    inputs: Sequence[Path],
    out: Path,
    suffix: str | None,
    compare: bool,
    out_is_folder: bool = False,
    in_colour: bool = False,
    every: float | None = None,
) -> TaskList:
    """`suffix` is the format asked for; it applies to photos or to videos, whichever it suits.

    `in_colour` says that grey photos will get colour, which PGM cannot hold.
    """
    check_name(out)
    suffix = suffix and _checked_suffix("." + suffix.lower().lstrip("."))
    if every and (suffix in CONTAINERS or out.suffix.lower() in (*WRITERS, *CONTAINERS)):
        raise UsageError("--every makes photos, so it takes a folder and a format of photos")
    inputs = list({os.path.normcase(_whole(path)): path for path in inputs}.values())
    search, given = Search(out), len(inputs)
    inputs = search.without_companions(inputs)
    if (
        len(inputs) == 1
        and not inputs[0].is_dir()
        and (out.suffix if given == 1 else out.suffix.lower() in (*WRITERS, *CONTAINERS))
        and not (out_is_folder or every or out.is_dir())
    ):
        listed = _list_one_file(inputs[0], out, suffix)
    elif out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file, but these results need a folder")
    else:
        listed = _list_folder(inputs, out, suffix, search, in_colour)
    listed.passed_over = search.passed_over()
    side_files = SideFiles()
    for index, task in enumerate(listed.tasks):
        if found := side_files.of(Path(task.source), task.name):
            listed.tasks[index] = task._replace(side_files=found)
    _set_masks_apart(listed)
    listed.every, listed.frame_suffix = every, suffix or listed.frame_suffix
    if compare:
        listed.tasks += [comparison_of(task) for task in listed.tasks]

    sources: dict[str, str] = {}
    for source, name in chain((task[:2] for task in listed.tasks), listed.project_files):
        if (other := sources.setdefault(name_key(name), source)) != source:
            raise UsageError(
                f"{other} and {source} would both become {listed.folder / name}; "
                "name their folders instead, or give each its own -o"
            )
    return listed


def sample_of(tasks: Sequence[Task], count: int) -> list[Task]:
    """Those of `count` inputs: the middle one of each of so many stretches of the run."""
    sources = list(dict.fromkeys(task.source for task in tasks))
    count = min(count, len(sources))
    chosen = {sources[(2 * place + 1) * len(sources) // (2 * count)] for place in range(count)}
    return [task for task in tasks if task.source in chosen]


def comparison_of(task: Task) -> Task:
    if task.is_clip:
        return Task(task.source, task.name + CLIP_COMPARISON_SUFFIX, "clip comparison")
    return Task(task.source, task.name + COMPARISON_SUFFIX, "comparison")


def _set_masks_apart(listed: TaskList) -> None:
    """They are copied as they are, unless there is nothing else to enhance."""
    beside = {source for task in listed.tasks for source, _ in task.side_files}
    tasks = [task for task in listed.tasks if task.source not in beside]
    lone = dict.fromkeys(task for task in tasks if is_mask(task.source))
    if len(lone) < len(tasks):
        tasks = [task for task in tasks if task not in lone]
        # COLMAP knows a mask by its photo's whole name, which may have changed.
        renamed = {Path(x.source).name: Path(x.name).name for x in tasks} if lone else {}
        for source, name in ((Path(task.source), Path(task.name)) for task in lone):
            name = name.with_name(renamed.get(source.stem, source.stem) + source.suffix)
            listed.project_files.append((str(source), name.as_posix()))
    listed.tasks = tasks


def _checked_suffix(suffix: str) -> str:
    if suffix not in WRITERS and suffix not in CONTAINERS:
        raise UsageError(
            f"cannot write {suffix} files; choose from {', '.join([*WRITERS, *CONTAINERS])}"
        )
    return suffix


def _kind(path: Path) -> Kind:
    return "video" if path.suffix.lower() in VIDEO_SUFFIXES else "photo"


def _list_one_file(source: Path, out: Path, suffix: str | None) -> TaskList:
    own = _checked_suffix(out.suffix.lower())
    if suffix and WRITERS.get(suffix, suffix) != WRITERS.get(own, own):
        raise UsageError(f"--format {suffix} contradicts the name {out.name}")
    if source.suffix.lower() in READABLE_SUFFIXES and _kind(source) != _kind(out):
        raise UsageError(f"{source} is a {_kind(source)}, and cannot become {out.name}")
    return TaskList(
        out.parent, keeps_manifest=False, tasks=[Task(str(source), out.name, _kind(out))]
    )


def _list_folder(
    inputs: Sequence[Path], out: Path, suffix: str | None, search: Search, in_colour: bool
) -> TaskList:
    defaults, renamed = DEFAULT_RESULTS | ({".pgm": ".ppm"} if in_colour else {}), {}
    listed = TaskList(out, keeps_manifest=True, problems=search.problems)
    for source, name in search.without_spare_gprs(list(_find(inputs, search))):
        own, kind = source.suffix.lower(), _kind(source)
        if source.name.lower() in PHOTO_LISTS and source.is_file():
            listed.project_files.append((str(source), name.as_posix()))
            continue
        if own not in READABLE_SUFFIXES:
            search.refuse(source)
            continue
        new = suffix if suffix and _kind(Path(f"_{suffix}")) == kind else defaults.get(own, own)
        if new != own:
            renamed[len(listed.tasks)] = name.as_posix() + new
            name = name.with_suffix(new)
        listed.tasks.append(Task(str(source), name.as_posix(), kind))

    if listed.project_files and not (listed.tasks or listed.problems):
        search.refuse(Path(listed.project_files[0][0]))

    # Letter case is ignored, as it is on memory cards and on most Macs and PCs.
    uses = Counter(task.name.casefold() for task in listed.tasks)
    for index, with_old_suffix in renamed.items():
        if uses[listed.tasks[index].name.casefold()] > 1:
            listed.tasks[index] = listed.tasks[index]._replace(name=with_old_suffix)
    return listed


def _whole(path: Path) -> Path:
    """With no `..` in it, and no link followed."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _find(inputs: Sequence[Path], search: Search) -> Iterator[tuple[Path, Path]]:
    """Each input file, with its place among the results."""
    for given in inputs:
        if not given.is_dir():
            yield given, Path(given.name)
            continue
        within = Path(folder_name(_whole(given)).removesuffix(":") if len(inputs) > 1 else "")
        if real(given) == search.out / within:
            raise UsageError(f"the results would replace the inputs in {given}; choose another -o")
        if real(given) == search.out and holds_results(given):  # `uieplug enhance *`, once more
            search.pass_over_results(given)
            continue
        yield from ((path, within / path.relative_to(given)) for path in search.through(given))

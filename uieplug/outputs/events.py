"""What a folder run tells its caller. A `source` is an input's path, as it was given or found."""

from enum import Enum, auto
from pathlib import Path

from uieplug.media.folders import some_of
from uieplug.values import frozen


class Remedy(Enum):
    """What the user can do about a file that is in the way. Each program has its words for it."""

    REPLACE = auto()
    """Have it replaced, or keep both by choosing another folder."""
    RENEW = auto()
    """The same, where it is this input's own untouched result from other settings."""
    SEPARATE = auto()
    """Choose another folder, since it is another input's result."""
    REMOVE = auto()


class Event:
    pass


@frozen()
class PassedOver(Event):
    """Pictures and folders that get no result, on purpose."""

    reason: str
    paths: tuple[Path, ...]

    def __str__(self) -> str:
        return f"Passed over as {self.reason}: {some_of(self.paths)}"


@frozen()
class Failed(Event):
    """An input whose result, or one of whose side files, is not there. The run goes on.

    What there is of a cut-off clip lies under another name, which `cause` gives.
    """

    source: str
    cause: str
    remedy: Remedy | None = None


@frozen()
class Finished(Event):
    """A result is there, to its end and under its name."""

    source: str
    result: Path
    is_new: bool
    left_out: tuple[str, ...] = ()
    """What the input held that the result does not, if this run made it."""
    damage: str = ""
    """Where a clip has glitches, in words."""


@frozen()
class SideFilesCopied(Event):
    source: str
    count: int


@frozen()
class Mixed(Event):
    """The run is about to put its results beside `count` that have other settings."""

    count: int
    example: Path
    why: str
    """How the example differs, in words that follow its name."""


@frozen()
class NotBegun(Event):
    """So many missing results are not made, since all finished ones have other settings."""

    count: int


@frozen()
class Outdated(Event):
    """Files that earlier runs made of these inputs, and that this run's results have outdated."""

    paths: tuple[Path, ...]
    are_removed: bool

    def __str__(self) -> str:
        what = "Removed as outdated" if self.are_removed else "Outdated, and left in place"
        return f"{what}: {some_of(self.paths)}"


@frozen()
class NotStripped(Event):
    """A file that may give a place away, in a folder that was to be stripped of metadata."""

    path: Path
    why: str

    def __str__(self) -> str:
        return f"{self.path} may give a place away: {self.why}"


@frozen()
class Surveyed(Event):
    """How a survey's overlaps agree, and what it found, in words."""

    lines: tuple[str, ...]


@frozen()
class FilesDone(Event):
    """Of the results that were missing. Those that failed count as done."""

    done: int
    total: int


@frozen()
class FramesDone(Event):
    name: str
    """The clip's result, within the output folder."""
    done: int
    total: int | None


@frozen()
class Cancelled(Event):
    """The last event of a run that was cancelled. By now it has let go of the output folder."""

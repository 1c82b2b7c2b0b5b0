"""Whether a file under a result's name is that result, and why not."""

import os
from pathlib import Path
from typing import Any

from uieplug.errors import FileError
from uieplug.media.photo.formats import read_photo
from uieplug.media.photo.marking import provenance_of
from uieplug.media.provenance import Provenance
from uieplug.outputs.events import Remedy
from uieplug.outputs.manifest import MadeWith, ManifestEntry, Stamp, untouched

CHANGED_INPUT = (
    "was made from an input that has since changed, or from another file of the same name"
)


class InTheWay(FileError):
    """A file that this run may not replace or remove."""

    def __init__(self, path: Path, why: str, remedy: Remedy = Remedy.REPLACE) -> None:
        super().__init__(f"{path} {why}")
        self.remedy = remedy


def finished_entry(
    history: list[ManifestEntry], source: Path, result: Path, made_with: MadeWith
) -> ManifestEntry:
    """The one by which the existing `result` is finished. Raises InTheWay if there is none."""
    if not history:
        raise InTheWay(result, "exists already")
    # An entry precedes its rename, so after a kill the file may be an earlier entry's.
    current = untouched(history, result)
    ours = [each for each in current or history if each.input_stamp.matches(source)]
    if not ours:
        raise _of_another_input(result, (current or history)[-1].input, source)
    if not current:
        raise InTheWay(result, "has been changed since it was made")
    for entry in reversed(ours):
        if not difference(entry.made_with, made_with):
            return entry
    raise InTheWay(result, difference(ours[-1].made_with, made_with), Remedy.RENEW)


def is_finished_by_provenance(source: Path, result: Path, made_with: MadeWith) -> bool:
    """For a photo that no manifest lists. False if it does not say; InTheWay if it is another."""
    try:
        stated = provenance_of(read_photo(result, at_least=1))
    except FileError as error:
        raise InTheWay(result, "exists already") from error
    if stated is None:
        return False
    if stated.original != Stamp.of(source).sha256:
        raise InTheWay(result, CHANGED_INPUT)
    if why := difference(stated.made_with, Provenance.of(made_with).made_with):
        raise InTheWay(result, why)
    return True


def difference(then: MadeWith, now: MadeWith) -> str:
    """The first, in words that follow a result's name. Empty if there is none."""
    then, now = _flat(then), _flat(now)
    if "sample" not in then:  # a whole clip serves for its sample
        now.pop("sample", None)
    if then.get("video_revision") != now.get("video_revision"):
        return "was made by another release of uieplug, whose results differ"
    for key in now | then:
        if then.get(key) != now.get(key):
            return (
                "was made with other settings or weights "
                f"({key} was {then.get(key, 'not set')}, and is now {now.get(key, 'not set')})"
            )
    return ""


def _flat(made_with: MadeWith) -> dict[str, Any]:
    options = made_with.get("options")
    if not isinstance(options, dict):
        return dict(made_with)
    rest = {key: value for key, value in made_with.items() if key != "options"}
    return rest | {f"option {key}": value for key, value in options.items()}


def _of_another_input(result: Path, then: str | None, now: Path) -> InTheWay:
    if then is None:
        why = "was made from another file of the same name, or another state of this"
        return InTheWay(result, why)
    if os.path.abspath(then) == os.path.abspath(now):  # noqa: PTH100
        return InTheWay(result, CHANGED_INPUT)  # every memory card is mounted in the same place
    why = f"is the result of another file of the same name, {then}"
    return InTheWay(result, why, Remedy.SEPARATE)

"""Whether a run would leave results of two settings side by side."""

from collections.abc import Mapping

from uieplug.media.suffixes import is_comparison
from uieplug.outputs.events import Mixed
from uieplug.outputs.folder import OutputFolder
from uieplug.outputs.manifest import HOLES, MadeWith
from uieplug.outputs.resuming import difference
from uieplug.outputs.tasks import Task

OF_ONE_FILE = {"sample", "start", "end", "survey", "chapters", *HOLES}
"""These differ between the results of a single run, or belong to their own clip."""


def mixed_by(
    folder: OutputFolder, missing: list[Task], made_with: Mapping[bool, MadeWith]
) -> Mixed | None:
    """The results that making the `missing` ones leaves alone, if their settings are others.

    `made_with` is the run's for photos and for clips, by `Task.is_clip`, where it makes any.
    """
    if folder.manifest is None or folder.is_one_file:
        return None
    whys: dict[int, str] = {}  # few of a manifest's entries have settings of their own
    others = []
    for name in folder.manifest.results() - {task.name for task in missing}:
        then = folder.history(name)[-1].made_with
        if id(then) not in whys:
            now = made_with.get("crf" in then)
            whys[id(then)] = difference(_shared(then), _shared(now)) if now else ""
        if whys[id(then)] and not is_comparison(name) and (folder.path / name).is_file():
            others.append((name, whys[id(then)]))
    return Mixed(len(others), folder.path / min(others)[0], min(others)[1]) if others else None


def _shared(made_with: MadeWith) -> MadeWith:
    shared = {key: value for key, value in made_with.items() if key not in OF_ONE_FILE}
    return shared | {"survey": "survey" in made_with}

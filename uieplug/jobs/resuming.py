"""Whether a file under a result's name is that result, and what to say if it is not."""

import json
import os
from pathlib import Path
from typing import Any

from uieplug.jobs.manifest import Made, Recipe
from uieplug.jobs.plan import Task
from uieplug.media.suffixes import COMPARISON_SUFFIX

VIDEO_REVISION = 2
"""Goes up whenever the same clip, method and settings give a visibly different result."""

ADVICE = "another -o keeps both, and --overwrite replaces it"
UNKNOWN = f"exists already; {ADVICE}"
UNSURE = f"exists already, and is not what this command makes; {ADVICE}"
"""Nothing on record tells. It holds only if the result, made again, turns out to differ."""

_OUTDATED = f"was made by another release of uieplug, whose results differ; {ADVICE}"


def objection(history: list[Made], task: Task, result: Path, recipe: Recipe) -> str | None:
    """Why the existing `result` cannot be taken for finished, and the way out; None if it can."""
    if not history:
        return UNKNOWN
    # An entry precedes its rename, so after a kill the file may be an earlier entry's.
    entries = [made for made in history if made.result.fits(result, is_result=True)]
    ours = [made for made in entries or history if made.source.fits(Path(task.source))]
    if not ours:
        return _other_input((entries or history)[-1].input, task.source)
    if not entries:
        return f"has been changed since it was made; {ADVICE}"
    for made in reversed(ours):
        if _other_recipe(made, task, recipe) is None:
            return None
    return _other_recipe(ours[-1], task, recipe)


def _other_input(then: str | None, now: str) -> str:
    if then is None:
        return f"was made from another file of the same name, or another state of this; {ADVICE}"
    if os.path.abspath(then) == os.path.abspath(now):  # noqa: PTH100
        # Every memory card is mounted in the same place.
        return (
            "was made from an input that has since changed, "
            f"or from another file of the same name; {ADVICE}"
        )
    return (
        f"is the result of another file of the same name, {then}; "
        "give this one a folder of its own with -o"
    )


def _other_recipe(made: Made, task: Task, recipe: Recipe) -> str | None:
    then, now = _flat(json.loads(made.recipe)), _flat(recipe)
    differing = [key for key in now | then if then.get(key) != now.get(key)]
    if "video_revision" in differing or (made.version == 1 and _was_made_wrongly(task)):
        return _OUTDATED
    if made.version == 1 and differing == ["revision"]:
        return UNSURE  # it names no revision of any plugin
    if differing:
        first = differing[0]
        return (
            "was made with other settings or weights "
            f"({first} was {then.get(first)}, and is now {now.get(first)}); {ADVICE}"
        )
    return None


def _flat(recipe: Recipe) -> dict[str, Any]:
    options = recipe.get("options")
    if not isinstance(options, dict):
        return dict(recipe)
    rest = {key: value for key, value in recipe.items() if key != "options"}
    return rest | {f"option {key}": value for key, value in options.items()}


def _was_made_wrongly(task: Task) -> bool:
    from uieplug.media.outdated import made_wrongly_before  # it imports the codecs

    suffix = COMPARISON_SUFFIX if task.kind == "comparison" else Path(task.name).suffix
    return made_wrongly_before(Path(task.source), suffix)

"""Which of its earlier results an export may replace without asking."""

from dataclasses import replace

from uieplug.errors import UieplugError
from uieplug.jobs.settings import Settings
from uieplug.outputs.manifest import HOLES, MadeWith
from uieplug.outputs.resuming import difference
from uieplug.pipeline.edit import Edit
from uieplug.studio.methods import Methods


def costs_nothing(methods: Methods, then: MadeWith, now: MadeWith) -> bool:
    """Whether the new result is no smaller, and the studio could make the old one again."""
    is_smaller = now.get("max_size") and now["max_size"] < (then.get("max_size") or float("inf"))
    return not is_smaller and _can_make(methods, then)


def _can_make(methods: Methods, then: MadeWith) -> bool:
    """By trying to state it in the studio's own controls, so that no list can fall behind."""
    try:
        edit = Edit.from_dict({key: then[key] for key in Edit().to_dict() if key in then})
        settings = Settings(edit, strip_metadata=bool(then.get("strip_metadata")))
        settings = settings.for_sharing(max_size=then.get("max_size"), quality=then.get("quality"))
        if is_clip := "crf" in then:  # which Quality sets
            settings = replace(settings, video=replace(settings.video, crf=then["crf"]))
        again = settings.made_with(methods.for_edit(edit), is_clip)
    except (UieplugError, TypeError):  # such as a method that is not installed here
        return False
    return not difference(then, again | {key: then[key] for key in HOLES if key in then})

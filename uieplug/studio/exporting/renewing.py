"""The settings with which the studio makes a file, and how an earlier result's compare."""

from dataclasses import replace

from uieplug.errors import UieplugError
from uieplug.jobs.settings import Settings
from uieplug.outputs.manifest import HOLES, MadeWith
from uieplug.outputs.resuming import difference
from uieplug.pipeline.edit import Edit
from uieplug.studio.choices import Sharing
from uieplug.studio.library import SourceFile
from uieplug.studio.methods import Methods, runnable
from uieplug.studio.steady.fits import FolderFit

OF_THE_INPUT = *HOLES, "chapters"
OF_A_FIT = "correction", "survey"


def settings_of(source: SourceFile, edit: Edit, fit: FolderFit | None) -> Settings:
    if fit is None:
        return Settings(runnable(edit))
    edit = runnable(fit.with_method(edit))
    if source.is_clip:
        return Settings(edit, consistent=fit.steadiness.kind == "dive")
    return Settings(edit, photo_correction=fit.correction_of(source))


def shared_as(settings: Settings, sharing: Sharing, encoder: str | None) -> Settings:
    video = replace(settings.video, encoder=encoder)
    settings = replace(settings, strip_metadata=sharing.strip_metadata, video=video)
    return settings.for_sharing(max_size=sharing.max_size, quality=sharing.quality)


def would_give(methods: Methods, settings: Settings, then: MadeWith) -> bool:
    """Whether they make that result again, at its own size and quality, and by its encoder."""
    settings = replace(settings, strip_metadata=bool(then.get("strip_metadata")))
    settings = settings.for_sharing(max_size=then.get("max_size"), quality=then.get("quality"))
    if is_clip := "crf" in then:  # which Quality sets
        video = replace(settings.video, crf=then["crf"], encoder=then.get("encoder"))
        settings = replace(settings, video=video)
    again = settings.made_with(methods.for_edit(settings.edit), is_clip)
    return not difference(then, again | {key: then[key] for key in OF_THE_INPUT if key in then})


def costs_nothing(methods: Methods, own_fits: set[str], then: MadeWith, now: MadeWith) -> bool:
    """Whether the new result is no smaller, and the studio could make the old one again.

    That is found by stating it in the studio's own controls, so that no list can fall behind.
    """
    if now.get("max_size") and now["max_size"] < (then.get("max_size") or float("inf")):
        return False
    if then.get("encoder") not in (None, "auto", now.get("encoder")):  # it may be ProRes, say
        return False
    try:
        then = {k: v for k, v in then.items() if not (k in OF_A_FIT and v in own_fits)}
        edit = Edit.from_dict({key: then[key] for key in Edit().to_dict() if key in then})
        return would_give(methods, Settings(edit, consistent=bool(then.get("consistent"))), then)
    except (UieplugError, TypeError):  # such as a method that is not installed here
        return False

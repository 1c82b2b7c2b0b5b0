"""Whether a file under a result's name is that result, and what to say if it is not."""

import json
import os
from pathlib import Path
from typing import Any

from uieplug.jobs.worker import Worker
from uieplug.outputs.manifest import Made, MadeWith
from uieplug.outputs.migration.entries import NOT_RECORDED, migrated
from uieplug.outputs.tasks import Task

VIDEO_REVISION = 2
"""Goes up whenever the same clip, method and settings give a visibly different result."""

ADVICE = "another -o keeps both, and --overwrite replaces it"
UNKNOWN = f"exists already; {ADVICE}"
UNSURE = f"exists already, and is not what this command makes; {ADVICE}"
"""Nothing on record tells. It holds only if the result, made again, turns out to differ."""

_OUTDATED = f"was made by another release of uieplug, whose results differ; {ADVICE}"


def made_with_by(worker: Worker, is_video: bool) -> MadeWith:
    """What is not in use is left out, as it is in the entries of earlier releases."""
    settings = worker.settings
    correction = settings.video_correction if is_video else settings.photo_correction
    facts = worker.enhancer.describe()
    if correction:
        from uieplug.correction.storage import digest_of  # most runs have none
        from uieplug.correction.survey import SurveyCorrection

        facts.pop("revision", None)  # the method plays no part
        facts |= correction.origin
        if isinstance(correction, SurveyCorrection):
            facts["survey"] = correction.survey
        if not isinstance(correction, SurveyCorrection) or correction.is_given:
            facts["correction"] = digest_of(correction)
    facts |= {"strength": worker.enhancer.strength, "strip_metadata": settings.strip_metadata}
    if is_video:
        facts |= settings.video.facts()
        facts |= {"consistent": settings.consistent, "video_revision": VIDEO_REVISION}
    else:
        sharing = {"max_size": settings.max_size, "quality": settings.quality}
        facts |= {name: value for name, value in sharing.items() if value}
    return facts


def is_replaceable(history: list[Made], task: Task, result: Path, renew: bool) -> bool:
    """Whether it is this input's untouched result, and either a clip's sample or to be renewed."""
    return any(
        made.result.fits(result, is_result=True) and made.source.fits(Path(task.source))
        for made in history
        if renew or json.loads(made.made_with).get("sample")
    )


def objection(history: list[Made], task: Task, result: Path, made_with: MadeWith) -> str | None:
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
        if _made_otherwise(made, task, made_with) is None:
            return None
    return _made_otherwise(ours[-1], task, made_with)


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


def _made_otherwise(made: Made, task: Task, made_with: MadeWith) -> str | None:
    stored = migrated(
        made.version, json.loads(made.made_with), made_with, Path(task.source), task.name
    )
    then, now = _flat(stored), _flat(made_with)
    if "sample" not in then:  # a whole clip serves for its sample
        now.pop("sample", None)
    differing = [key for key in now | then if then.get(key) != now.get(key)]
    if {"photo_revision", "video_revision"} & {*differing}:
        return _OUTDATED
    if differing == ["revision"] and then.get("revision") == NOT_RECORDED:
        return UNSURE
    if differing:
        first = differing[0]
        return (
            "was made with other settings or weights "
            f"({first} was {then.get(first, 'not set')}, and is now {now.get(first, 'not set')}); "
            f"{ADVICE}"
        )
    return None


def _flat(made_with: MadeWith) -> dict[str, Any]:
    options = made_with.get("options")
    if not isinstance(options, dict):
        return dict(made_with)
    rest = {key: value for key, value in made_with.items() if key != "options"}
    return rest | {f"option {key}": value for key, value in options.items()}

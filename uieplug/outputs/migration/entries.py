"""An entry's `made_with`, from any format of the manifest, as today's format would state it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from uieplug.media.suffixes import COMPARISON_SUFFIX

NOT_RECORDED = "not recorded"
STALE = {"photo_revision": 0}


def migrated(
    version: int, then: dict[str, Any], now: Mapping[str, Any], source: Path, name: str
) -> dict[str, Any]:
    """`now` is what the result `name` would be made with today, from `source`."""
    if version > 2 or "side_file_of" in then:
        return then
    from uieplug.outputs.migration import outdated_photos  # it imports the codecs

    if outdated_photos.misread_until_0_3(source):
        return then | STALE
    if version > 1:
        return then
    if "revision" in now:  # format 1 names no revision of any plugin
        then = {"revision": NOT_RECORDED} | then
    suffix = COMPARISON_SUFFIX if name.endswith(COMPARISON_SUFFIX) else Path(name).suffix
    return then | (STALE if outdated_photos.made_wrongly_before(source, suffix) else {})


def without_paths(version: int, then: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has options as they were typed; later ones know a file by its contents."""
    options = then.get("options")
    if version > 1 or not isinstance(options, dict):
        return then
    paths = {key: None for key, value in options.items() if {*"/\\"} & {*str(value)}}
    return then | {"options": options | paths}

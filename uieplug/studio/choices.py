"""What a user chooses for an export and for a folder, and the ranges of the sliders."""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from uieplug.correction.grade import LIMITS
from uieplug.errors import UsageError
from uieplug.media.suffixes import WRITERS
from uieplug.pipeline.edit import SHARES
from uieplug.plugin.documents import checked
from uieplug.plugin.registry import DEFAULT_METHOD

RANGES = dict.fromkeys(SHARES, (0, 1)) | {name: (-most, most) for name, most in LIMITS.items()}
SUBFOLDER = Meta(pattern=r"\A(?!\.)[^/\\:\0]{1,60}\Z", description="one name, such as web")
# Results are passed on, so a name must do for every system.
OBJECTIONS = {
    r"[/\\]": "cannot hold {}, since it is one folder",
    r'[<>:"|?*]': "cannot hold {}, which Windows forbids",
    r"[\0-\x1f\x7f\ud800-\udfff]": "cannot hold characters that do not print",
    r"\A\.": "cannot begin with a dot, which would hide it",
    r"[. ]\Z": "cannot end in a dot or a space, which Windows drops",
    r"(?i)\A(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|\Z))": "cannot be {}, which Windows reserves",
    r".{61}": "can have at most 60 characters",
}


class Sharing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    max_size: Annotated[int, Meta(ge=16, le=65500)] | None = None
    quality: Annotated[int, Meta(ge=1, le=100)] | None = None
    format: str | None = None
    """Of photos."""
    subfolder: Annotated[str, SUBFOLDER] | None = None
    strip_metadata: bool = False
    renew: bool = True
    """Whether a result of ours that was made with other settings is replaced."""

    @classmethod
    def from_dict(cls, given: object) -> "Sharing":
        sharing = checked(given, cls, "the export's settings")
        if sharing.format is not None and f".{sharing.format}" not in WRITERS:
            raise UsageError(f"photos cannot be written as {sharing.format!r:.40}")
        return sharing

    @classmethod
    def asked_for(cls, given: object) -> "Sharing":
        """By the page. Earlier releases have stored a few names that it refuses."""
        if isinstance(name := by_name(given).get("subfolder"), str):
            for pattern, objection in OBJECTIONS.items():
                if found := re.search(pattern, name):
                    raise UsageError(f"a subfolder's name {objection.format(f'“{found[0]}”')}")
        return cls.from_dict(given)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)


class Steadiness(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a folder's photos are corrected: each by itself, as `--consistent` or as `--survey`."""

    kind: Literal["each", "dive", "survey"]
    method: str = DEFAULT_METHOD


def by_name(given: object) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise UsageError(f"values must go by name, not as {given!r:.40}")
    return given

"""What a user chooses for an export, and the ranges of the sliders."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from uieplug.correction.grade import LIMITS
from uieplug.errors import UsageError
from uieplug.media.suffixes import WRITERS
from uieplug.pipeline.edit import SHARES
from uieplug.plugin.documents import checked

RANGES = dict.fromkeys(SHARES, (0, 1)) | {name: (-most, most) for name, most in LIMITS.items()}
# One name, which any system can store and none hides.
SUBFOLDER = Meta(
    pattern=r"\A\w(?:[\w .+,()-]{0,58}[\w)])?\Z", description="one plain name, such as web"
)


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

    def to_dict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)


def by_name(given: object) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise UsageError(f"values must go by name, not as {given!r:.40}")
    return given

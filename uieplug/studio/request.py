"""What the page asks about one file."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from uieplug.media.framing import Framing
from uieplug.pipeline.edit import LONGEST_CLIP, Edit

LARGEST_SCREEN, LARGEST_PICTURE = 16384, 1 << 28
Room = Annotated[int, Meta(ge=1, le=LARGEST_SCREEN)]
Place = Annotated[int, Meta(ge=0, le=LARGEST_PICTURE)]
Length = Annotated[int, Meta(ge=1, le=LARGEST_PICTURE)]
Seconds = Annotated[float, Meta(ge=0, le=LONGEST_CLIP)]


class RenderRequest(msgspec.Struct, frozen=True):
    values: dict[str, Any] | None = msgspec.field(default=None, name="edit")
    seconds: Seconds | None = None
    room: Annotated[tuple[Room, Room], Meta(description="a width and a height in pixels")] = (
        LARGEST_SCREEN,
    ) * 2
    """What the whole picture is to fit."""
    part: (
        Annotated[
            tuple[Place, Place, Length, Length],
            Meta(description="its left, top, width and height in pixels"),
        ]
        | None
    ) = None
    """In place of that, a part at full size."""
    framed_like: dict[str, Any] = {}
    """For the original: the edit whose crop and straightening it gets."""
    is_held: bool = False
    """A slider is in mid-drag, so the part may be one from which the specks were taken before."""
    clipping: bool = False
    specks: bool = False
    """Whether to mark what despeckling takes out."""
    lut_at: Seconds | None = None
    """The clip is to be seen through the LUT that is made from its frame at this time."""
    by_itself: bool = False
    """The picture gets the edit's own method and a correction of its own, whatever its folder."""

    @property
    def edit(self) -> Edit | None:
        """None asks for the original."""
        return None if self.values is None else Edit.from_dict(self.values)

    @property
    def framing(self) -> Framing:
        return (self.edit or Edit.from_dict(self.framed_like)).framing

    def with_values(self, **values: Any) -> "RenderRequest":
        return msgspec.structs.replace(self, values=(self.values or {}) | values)

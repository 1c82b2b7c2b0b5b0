"""Provenance in a clip: in an MP4's or MOV's XMP, or among Matroska's tags."""

from dataclasses import replace
from pathlib import Path

from uieplug.media import bmff
from uieplug.media.bmff import Box
from uieplug.media.provenance import HASH_TO_COME, NO_ROOM, Provenance, without_record
from uieplug.media.suffixes import CONTAINERS
from uieplug.media.video import matroska, mp4
from uieplug.media.video.header import ClipHeader

XMP_IN_USER_DATA, XMP_UUID = b"XMP_", bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
TAG_PREFIX = "uieplug_"


def as_tags(provenance: Provenance | None) -> dict[str, str]:
    fields = provenance.fields if provenance else {}
    return {(TAG_PREFIX + name).upper(): text for name, text in fields.items()}


def with_xmp(header: ClipHeader) -> ClipHeader:
    """With its provenance in the camera's own XMP if it has any, since readers expect only one."""
    if header.provenance is None:
        return header
    user = bmff.split(bmff.find(header.movie, b"udta"))
    is_inside = not bmff.find(header.outer, XMP_UUID) and bmff.find(user, XMP_IN_USER_DATA)
    boxes, name = (user, XMP_IN_USER_DATA) if is_inside else (header.outer, XMP_UUID)
    packet = header.provenance.added_to(bmff.find(boxes, name))
    if packet is None:
        return replace(header, lost=[*header.lost, NO_ROOM])
    at = next((at for at, box in enumerate(boxes) if box.name == name), len(boxes))
    boxes = [*boxes[:at], Box(name, packet), *boxes[at + 1 :]]
    if is_inside:
        return replace(header, movie=mp4.merged(header.movie, [Box(b"udta", bmff.join(boxes))]))
    return replace(header, outer=boxes)


def is_cameras_xmp(box: Box) -> bool:
    return box.name in (XMP_IN_USER_DATA, XMP_UUID) and bool(without_record(box.body))


def fill_in_original(result: Path, sha256: str) -> None:
    """Puts the input's hash into the room that the finished result keeps for it."""
    with result.open("r+b") as file:
        if CONTAINERS[result.suffix.lower()] == "matroska":
            matroska.replace_in_tags(file, HASH_TO_COME.encode(), sha256.encode())
            return
        label = b'uieplug:OriginalSHA256="'
        for span in [span for span in mp4.spans(file) if span.name in (b"moov", b"uuid")]:
            file.seek(span.start)
            if (at := file.read(span.size).rfind(label + HASH_TO_COME.encode())) >= 0:
                file.seek(span.start + at + len(label))
                file.write(sha256.encode())

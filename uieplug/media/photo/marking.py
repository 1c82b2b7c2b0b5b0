"""Provenance in a photo: in its XMP or, in a PNM, as comments."""

from dataclasses import replace

from uieplug.media.photo.base import Photo
from uieplug.media.photo.suffixes import WRITERS
from uieplug.media.provenance import NO_ROOM, Provenance, without_record

COMMENT = b"# uieplug:"


def can_be_marked(suffix: str) -> bool:
    """A BMP has no place for it."""
    return WRITERS[suffix.lower()] != "bmp"


def marked(photo: Photo, suffix: str, provenance: Provenance) -> Photo:
    """For a result with this suffix, which `can_be_marked`."""
    metadata, format = unmarked(photo).metadata, WRITERS[suffix.lower()]
    if format == "pnm":
        lines = (COMMENT + f"{name} {text}".encode() for name, text in provenance.fields.items())
        metadata = replace(metadata, pnm_comments=(*metadata.pnm_comments, *lines))
    elif packet := provenance.added_to(metadata.xmp):
        metadata = replace(metadata, xmp=packet)
    else:
        metadata = replace(metadata, lost=(*metadata.lost, NO_ROOM))
    return replace(photo, metadata=metadata)


def provenance_of(photo: Photo) -> Provenance | None:
    return Provenance.found_in(b"\n".join((photo.metadata.xmp, *photo.metadata.pnm_comments)))


def unmarked(photo: Photo) -> Photo:
    metadata = photo.metadata
    comments = tuple(line for line in metadata.pnm_comments if not line.startswith(COMMENT))
    return replace(
        photo, metadata=replace(metadata, xmp=without_record(metadata.xmp), pnm_comments=comments)
    )

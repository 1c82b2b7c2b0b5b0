"""What of a photo its result's format can carry, and naming the rest."""

from dataclasses import replace

from uieplug.media import raw_settings
from uieplug.media.photo import jpeg
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.metadata import PROFILE, is_placed, is_readable, orientation
from uieplug.media.photo.spaces import codes_of, portable
from uieplug.media.photo.suffixes import WRITERS
from uieplug.media.photo.trailer import INSTA360
from uieplug.media.pixels import white

# Those that cross formats, that are named on their own, or that mean nothing in another.
PLAIN_CHUNKS = {b"pHYs", b"sTER", b"tIME", b"mDCV", b"cLLI"}
WITHOUT_METADATA, WITHOUT_ALPHA = ("bmp", "pnm"), ("jpeg", "pnm")
POSITION = "its GeoTIFF position"
STEREO_MARK, STEREO_CHUNK, STEREO_SEGMENT = "its mark as a stereo pair", b"sTER", b"_JPSJPS_"


def ready_for(photo: Photo, suffix: str) -> Photo:
    """With its colours and metadata in a form that the result's format can state."""
    name = WRITERS[suffix.lower()]
    photo = replace(photo, metadata=_without_pending_settings(photo.metadata))
    if name == photo.format and not (name == "jxl" and photo.metadata.icc):
        return photo
    metadata = photo.metadata
    if photo.format == "jpeg":
        metadata = jpeg.for_other_formats(metadata)
    if name == "jpeg":
        metadata = jpeg.from_other_formats(metadata)
    photo = replace(photo, metadata=metadata)
    if photo.coverage is not None and name not in WITHOUT_ALPHA:  # a TIFF's mask
        opaque = photo.pixels.dtype.type(white(photo.pixels.dtype))
        alpha = opaque if photo.alpha is None else photo.alpha
        photo = replace(photo, alpha=alpha * photo.coverage, coverage=None)
    is_bare = name in WITHOUT_METADATA
    codes = codes_of(photo) if name in ("avif", "jxl") else None
    if name == "jxl":  # its encoder takes no profile
        photo = portable(photo, in_8_bits=False, as_srgb=not codes, codes=codes)
        lost = photo.metadata.lost + (PROFILE,) * (not codes)
        return replace(photo, metadata=replace(photo.metadata, icc=b"", lost=lost))
    photo = portable(photo, in_8_bits=name in ("jpeg", "webp"), as_srgb=is_bare, codes=codes)
    return replace(photo, metadata=_without_tags(photo.metadata)) if is_bare else photo


def _without_pending_settings(metadata: Metadata) -> Metadata:
    if raw_settings.without_pending(metadata.xmp) == metadata.xmp:
        return metadata
    metadata = jpeg.for_other_formats(metadata)  # masks are large, and lie in XMP's extension
    packet = raw_settings.without_pending(metadata.xmp)
    return replace(metadata, xmp=packet, lost=(*metadata.lost, raw_settings.PENDING))


def _without_tags(metadata: Metadata) -> Metadata:
    """They go before the photo is enhanced, since EXIF may still call its colours Adobe RGB."""
    found = {
        "its EXIF": metadata.exif,
        "its orientation": orientation(metadata.exif) != 1,
        POSITION: is_placed(metadata.exif),
        "its XMP": metadata.xmp,
    }
    lost = (*metadata.lost, *(what for what, is_there in found.items() if is_there))
    return replace(metadata, exif=b"", xmp=b"", icc=b"", lost=lost)


def left_out(photo: Photo, suffix: str) -> list[str]:
    """What the file held that its result does not."""
    name, metadata = WRITERS[suffix.lower()], photo.metadata
    segments = [body for _, body in metadata.jpeg_segments]
    chunks = {chunk for chunk, _ in metadata.png_chunks}
    is_stereo = STEREO_CHUNK in chunks or any(body.startswith(STEREO_SEGMENT) for body in segments)
    # Google's VR photos keep the right eye's picture there, and its portraits the unblurred one.
    has_second = any(b"GImage:Data" in text for text in (metadata.xmp, *segments))
    lost = {
        "IPTC": metadata.photoshop and name in ("webp", "heic", "avif", "jxl", *WITHOUT_METADATA),
        "its JPEG comments or makers' segments": name != "jpeg"
        and any(not body.startswith((b"JFIF", b"Adobe")) for body in segments),
        "its PNG text": name != "png" and any(chunk.endswith(b"Xt") for chunk in chunks),
        "its other PNG chunks": name != "png"
        and any(not chunk.endswith(b"Xt") for chunk in chunks - PLAIN_CHUNKS),
        "its PNM comments": name != "pnm" and metadata.pnm_comments,
        INSTA360: name != "jpeg" and metadata.insta360,
        STEREO_MARK: is_stereo and name != photo.format,
        "the correction, to the second picture inside its XMP": has_second,
        "its bands beyond colour and alpha": photo.bands and name != "tiff",
        "its no-data marks": name != "tiff"
        and not photo.has_holes_beside
        and (photo.no_data is not None or photo.coverage is not None),
        POSITION: name != "tiff" and is_placed(metadata.exif),
        "its damaged EXIF": name == "tiff" and metadata.exif and not is_readable(metadata.exif),
    }
    return [*photo.lost, *metadata.lost, *(what for what, is_lost in lost.items() if is_lost)]

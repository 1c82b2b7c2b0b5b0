"""Photos and videos in and out, with their metadata. Imports no torch."""

from uieplug.media.formats import encode_photo, read_photo
from uieplug.media.photo import Metadata, Photo

__all__ = ["Metadata", "Photo", "encode_photo", "read_photo"]

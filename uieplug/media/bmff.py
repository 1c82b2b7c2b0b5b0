"""The boxes of ISO's base media file format, of which HEIC and Canon's CR3 are made."""

from collections.abc import Iterator


def boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Each box's name, or its UUID if it has one, and its contents, as far as they are sound."""
    at = 0
    while at + 8 <= len(data):
        size, name, start = int.from_bytes(data[at : at + 4]), bytes(data[at + 4 : at + 8]), at + 8
        if size == 1:
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        if name == b"uuid":
            name, start = bytes(data[start : start + 16]), start + 16
        end = at + size if size else len(data)
        if end < start:
            return
        yield name, data[start:end]
        at = end

"""Edits to an XMP packet that leave the rest of its bytes alone, in time linear in its length.

Packets are often not quite XML, so they are scanned, not parsed.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# No part of a tag matches "<", so a failed attempt ends at the next one.
_TAG = re.compile(rb"""<(/?)([\w:.-]+)(?=[\s/>])[^<>"']*(?:(?:"[^<"]*"|'[^<']*')[^<>"']*)*>""")
_ATTRIBUTE = re.compile(rb"""\s([\w:.-]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_WRAPPERS = (b"x:xmpmeta", b"x:xapmeta", b"rdf:RDF", b"rdf:Description")
END = b"</rdf:RDF>"
_HAS_EXTENSION = b"xmpNote:HasExtendedXMP"
_EXTENSION_NOTE = (
    b'<rdf:Description rdf:about="" xmlns:xmpNote="http://ns.adobe.com/xmp/note/" %s="%s"/>'
)


class PropertySpan(NamedTuple):
    name: bytes
    start: int
    end: int


def without(packet: bytes, names: bytes) -> bytes:
    """Less the properties whose names match the pattern `names`."""
    pattern = re.compile(names)
    if not pattern.search(packet):
        return packet
    return _cut(packet, (each for each in _properties(packet) if pattern.fullmatch(each.name)))


def joined(packet: bytes, extension: bytes) -> bytes | None:
    """One packet from the two parts that a JPEG holds; None if either is damaged."""
    roots = [
        next((tag for tag in _TAG.finditer(part) if tag[2] == b"rdf:RDF"), None)
        for part in (packet, extension)
    ]
    if not (roots[0] and roots[1] and END in packet and END in extension):
        return None
    known, wanted = (_namespaces(root) for root in (roots[0], roots[1]))
    missing = b"".join(text for name, text in wanted.items() if name not in known)
    at, more = roots[0].end() - 1, extension[roots[1].end() : extension.rfind(END)]
    return extended(without(packet[:at] + missing + packet[at:], _HAS_EXTENSION), more)


def split(packet: bytes, room: int) -> tuple[bytes, bytes]:
    """A packet of at most `room` bytes, if that can be had, and an extension with the rest.

    The largest properties move, since many readers never look at the extension.
    """
    if len(packet) <= room or END not in packet:
        return packet, b""
    packet = without(packet, _HAS_EXTENSION)
    packet = packet.rsplit(b"<?xpacket end", 1)[0].rstrip()  # the padding, and the wrapper
    if packet.lstrip().startswith(b"<?xpacket"):
        packet = packet.partition(b"?>")[2]
    if len(packet) <= room:
        return packet, b""
    kept, moved = sorted(_properties(packet), key=lambda each: each.end - each.start), []
    excess = len(packet) + len(_EXTENSION_NOTE % (_HAS_EXTENSION, digest(b""))) - room
    while kept and excess > 0:
        moved.append(kept.pop())
        excess -= moved[-1].end - moved[-1].start
    extension = _cut(packet, kept)
    note = _EXTENSION_NOTE % (_HAS_EXTENSION, digest(extension))
    return extended(_cut(packet, moved), note), extension


def digest(extension: bytes) -> bytes:
    """The name by which a packet refers to its extension."""
    return hashlib.md5(extension, usedforsecurity=False).hexdigest().upper().encode()


def _properties(packet: bytes) -> Iterator[PropertySpan]:
    """The top-level ones, whether written as attributes or as elements."""
    name, start, depth = b"", 0, 0
    for tag in _TAG.finditer(packet):
        step = -1 if tag[1] else 0 if tag[0].endswith(b"/>") else 1
        if depth == 0 and tag[2] == b"rdf:Description":
            for attribute in _ATTRIBUTE.finditer(packet, *tag.span()):
                if not attribute[1].startswith((b"xml", b"rdf:", b"about")):
                    yield PropertySpan(attribute[1], *attribute.span())
            continue
        if depth == 0 and step >= 0 and tag[2] not in _WRAPPERS:
            name, start = tag[2], tag.start()
        elif depth == 0 or tag[2] != name:
            continue
        depth += step
        if depth == 0:
            yield PropertySpan(name, start, tag.end())


def _namespaces(root: re.Match[bytes]) -> dict[bytes, bytes]:
    """Those that the tags up to this one declare."""
    tags = _TAG.finditer(root.string, 0, root.end())
    attributes = (each for tag in tags for each in _ATTRIBUTE.finditer(tag[0]))
    return {each[1]: each[0] for each in attributes if each[1].startswith(b"xmlns:")}


def _cut(packet: bytes, spans: Iterable[PropertySpan]) -> bytes:
    parts, at = [], 0
    for span in sorted(spans, key=lambda each: each.start):
        parts.append(packet[at : span.start])
        at = span.end
    return b"".join([*parts, packet[at:]])


def extended(packet: bytes, descriptions: bytes) -> bytes:
    before, end, after = packet.rpartition(END)
    return before + descriptions + end + after

"""A result's record of how it was made, and that record as XMP. docs/formats.md has the format."""

import json
import re
from collections.abc import Mapping
from html import escape, unescape
from typing import Any, NamedTuple, Self

from uieplug import __version__
from uieplug.media import xmp

NAMESPACE = b"urn:uieplug:provenance:1/"
HASH_TO_COME = "0" * 64
"""A clip is hashed while it is enhanced. This keeps the room in its header."""

_PROPERTIES = rb"uieplug:\w+"
_DESCRIPTION = b'<rdf:Description rdf:about=%s xmlns:uieplug="%s"%s/>'
_EMPTIED = re.compile(
    rb"""<rdf:Description\s+rdf:about=(?:"[^"<]*"|'[^'<]*')\s+xmlns:uieplug=["'][^"'<]*["']\s*"""
    rb"(?:/>|>\s*</rdf:Description>)"
)
# As an attribute, as the element that other programs rewrite that to, or as a PNM's comment.
_FIELD = re.compile(r"""uieplug:(\w+)(?:="([^"]*)|='([^']*)|>([^<]+)</uieplug:| (.*))""")
_ABOUT = re.compile(rb"""\s(?:rdf:)?about\s*=\s*("[^"<]*"|'[^'<]*')""")
_NO_DESCRIPTIONS = re.compile(rb"(<rdf:RDF\b[^<>]*)/>")
_NEW_PACKET = (
    b'<?xpacket begin="\xef\xbb\xbf" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></rdf:RDF>'
    b'</x:xmpmeta><?xpacket end="w"?>'
)
NO_ROOM = "a record that it was enhanced, since its own XMP cannot be added to"


class Provenance(NamedTuple):
    """It holds no time, machine or path, so the same job gives the same bytes."""

    method: str
    weights: str
    settings: str
    original: str = HASH_TO_COME

    @classmethod
    def of(cls, made_with: Mapping[str, Any], original: str = HASH_TO_COME) -> Self:
        """From a manifest entry's facts, and the input's SHA-256."""
        facts = _without_paths(made_with)
        method, weights = (str(facts.pop(key, None) or "") for key in ("method", "weights"))
        settings = json.dumps(facts, sort_keys=True, separators=(",", ":"))
        return cls(method, weights, settings, original)

    @classmethod
    def found_in(cls, text: bytes) -> Self | None:
        """None if it holds no record, or a damaged one."""
        found = _FIELD.findall(text.decode("latin-1"))
        fields = {name: unescape("".join(xml)) or plain for name, *xml, plain in found}
        try:
            names = [json.loads(f'"{fields.get(key, "")}"') for key in ("Method", "Weights")]
            facts = {**json.loads(fields["Settings"]), "method": names[0], "weights": names[1]}
            return cls.of(facts, fields["OriginalSHA256"])
        except (KeyError, ValueError, TypeError, RecursionError):
            return None

    @property
    def made_with(self) -> dict[str, Any]:
        return {"method": self.method, "weights": self.weights, **json.loads(self.settings)}

    @property
    def fields(self) -> dict[str, str]:
        """In printable ASCII, which every container takes."""
        fields = {
            "Enhanced": "True",
            "Version": __version__,
            "Method": json.dumps(self.method)[1:-1],
            "Weights": json.dumps(self.weights)[1:-1],
            "Settings": self.settings,
            "OriginalSHA256": self.original,
        }
        return {name: value for name, value in fields.items() if value}

    def added_to(self, packet: bytes) -> bytes | None:
        """In place of any earlier record. None if the packet is too damaged to take it."""
        packet = without_record(packet)
        if not packet.strip(b"\0 \t\r\n"):
            packet = _NEW_PACKET
        packet = _NO_DESCRIPTIONS.sub(rb"\1></rdf:RDF>", packet, count=1)
        about = _ABOUT.search(packet)  # all of a packet's descriptions must have the same
        pairs = "".join(f' uieplug:{name}="{escape(text)}"' for name, text in self.fields.items())
        description = _DESCRIPTION % (about[1] if about else b'""', NAMESPACE, pairs.encode())
        return xmp.extended(packet, description) if xmp.END in packet else None


def without_record(packet: bytes) -> bytes:
    """The packet as it was before `added_to`."""
    if b"xmlns:uieplug=" not in packet:
        return packet
    packet = _EMPTIED.sub(b"", xmp.without(packet, _PROPERTIES))
    return b"" if packet == _NEW_PACKET else packet


def _without_paths(value: Any) -> Any:
    """The earliest corrections hold their method's options as they were typed."""
    if isinstance(value, Mapping):
        return {key: _without_paths(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_paths(each) for each in value]
    return None if isinstance(value, str) and {*"/\\"} & {*value} else value

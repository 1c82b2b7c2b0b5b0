"""Files with parts that no library writes, put together from their formats' specifications."""

import io
import struct
import zlib

from PIL import Image

from tests.support import cli, scene


def enhanced(source, suffix=None, *options):
    target = source.with_name(f"result-{source.stem}{suffix or source.suffix}")
    cli("enhance", source, "-o", target, "--overwrite", *options)
    return target


def said(source, suffix=None, *options):
    """What the command names as not carried over."""
    target = source.with_name(f"result-{source.stem}{suffix or source.suffix}")
    output = cli("enhance", source, "-o", target, "--overwrite", "--strength", 0, *options).output
    return " ".join(output.split()).partition("not carried over: ")[2]


def encoded(format, pixels=None, **settings):
    file = io.BytesIO()
    Image.fromarray(scene() if pixels is None else pixels).save(file, format, **settings)
    return file.getvalue()


def written(path, data):
    path.write_bytes(data)
    return path


def png(pixels=None, icc=None, **chunks):
    data = encoded("PNG", pixels, icc_profile=icc)
    named = [name.encode() + body for name, body in chunks.items()]
    added = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in named)
    return data[:33] + b"".join(added) + data[33:]


def jpeg(*segments):
    data = encoded("JPEG")
    added = (struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments)
    return data[:2] + b"".join(added) + data[2:]


def box(name, body):
    return struct.pack(">I", 8 + len(body)) + name + body


def directory(at, entries):
    """Little-endian, to lie at `at`. A value may be a function of its own offset."""
    table, values, start = struct.pack("<H", len(entries)), b"", at + 6 + 12 * len(entries)
    for tag, type, value in entries:
        offset = start + len(values)
        value = value(offset) if callable(value) else value
        table += struct.pack("<HHI", tag, type, len(value) // {3: 2, 4: 4, 5: 8}.get(type, 1))
        if len(value) > 4:
            table, values = (
                table + struct.pack("<I", offset),
                values + value + bytes(len(value) % 2),
            )
        else:
            table += value.ljust(4, b"\0")
    return table + bytes(4) + values


def longs(*values):
    return struct.pack(f"<{len(values)}I", *values)


def xmp(attributes="", elements=""):
    spaces = {
        "dc": "http://purl.org/dc/elements/1.1/",
        "xmp": "http://ns.adobe.com/xap/1.0/",
        "GPano": "http://ns.google.com/photos/1.0/panorama/",
        "GImage": "http://ns.google.com/photos/1.0/image/",
        "GCamera": "http://ns.google.com/photos/1.0/camera/",
    }
    declared = " ".join(f'xmlns:{name}="{address}"' for name, address in spaces.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" {declared}>'
        f'<rdf:Description rdf:about="" {attributes}>{elements}</rdf:Description>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()

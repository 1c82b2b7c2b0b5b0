"""Listening on a UDP port. Nothing is ever sent from it."""

import errno
import ipaddress
import socket
import sys
import threading
import time
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, groupby
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

import av

from uieplug.media.live import nal, rtp_jpeg
from uieplug.media.live.addresses import Address
from uieplug.media.live.coded import QUICK_START, Coded, demux, new_decoder
from uieplug.media.live.reception import SECONDS_OF_SILENCE, SILENT, Reception
from uieplug.media.live.rtp import SECONDS_TO_REORDER, RtpPacket, Sequencer
from uieplug.media.live.senders import Datagram, Sender, Senders
from uieplug.media.video.opening import ANY_TAGS

RTP_CLOCK = Fraction(1, 90_000)
BUFFER = 4 << 20  # a keyframe comes in one burst
ONLY_LOCAL = f"{SILENT}; only this computer can send there, while 0.0.0.0 hears others too"


@dataclass(frozen=True)
class Port:
    host: str
    """An address of this computer, a multicast group, or else the one sender to listen to."""
    number: int
    interface: str = "0.0.0.0"
    """On which an IPv4 group is joined."""
    kinds: Mapping[int, str] = field(default_factory=dict)
    """By RTP payload type, as far as they are known beforehand."""
    parameter_sets: Mapping[str, list[bytes]] = field(default_factory=dict)
    """By codec."""

    @classmethod
    def at(cls, address: Address) -> Self:
        parts = urlsplit(address.secret)
        interface = parse_qs(parts.query).get("localaddr", [cls.interface])[0]
        return cls(parts.hostname or "0.0.0.0", parts.port or 0, interface)


def listen(port: Port, reception: Reception, stop: threading.Event) -> Iterator[Coded]:
    return frames_in(_receive(port, reception, stop), port, reception)


def frames_in(
    received: Iterable[tuple[bytes, Hashable, float]], port: Port, reception: Reception
) -> Iterator[Coded]:
    datagrams = Senders(reception, port.kinds).follow(received)
    for sender, run in groupby(datagrams, lambda datagram: datagram.sender):
        yield from _frames(sender, run, port, reception)


def _receive(
    port: Port, reception: Reception, stop: threading.Event
) -> Iterator[tuple[bytes, Hashable, float]]:
    """Data, its origin and its time; in a pause, no data every few milliseconds."""
    found = socket.getaddrinfo(port.host, port.number, type=socket.SOCK_DGRAM)
    family, *_, place = min(found, key=lambda each: each[0])  # IPv4 if the name has both
    host = ipaddress.ip_address(place[0])
    is_sender = not host.is_multicast and not _is_ours(family, place)
    with socket.socket(family, socket.SOCK_DGRAM) as link:
        with suppress(OSError):  # some systems refuse a size, where others give less
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER)
        if host.is_multicast:
            _join(link, host, place, port.interface)
        else:
            link.bind(("", port.number) if is_sender else place)
        link.settimeout(SECONDS_TO_REORDER)
        reception.wait("nothing has arrived yet")
        heard = time.monotonic()
        while not stop.is_set():
            try:
                data, origin = link.recvfrom(1 << 16)
            except TimeoutError:
                data, origin = b"", None
            now = time.monotonic()
            if origin and is_sender and origin[0] != place[0]:
                reception.hear(f"it comes from {origin[0]}, not from {host}")
                data = b""
            if data:
                heard = now
            elif now - heard > SECONDS_OF_SILENCE:
                if is_sender and _is_ours(family, place):
                    return  # the tether has been plugged in, and has given us that address
                reception.wait(ONLY_LOCAL if host.is_loopback else SILENT)
                heard = now
            yield data, origin, now


def _is_ours(family: socket.AddressFamily, place: tuple[Any, ...]) -> bool:
    with socket.socket(family, socket.SOCK_DGRAM) as trial:
        try:
            trial.bind((place[0], 0, *place[2:]))
        except OSError as error:
            return error.errno != errno.EADDRNOTAVAIL
    return True


def _join(
    link: socket.socket,
    group: ipaddress.IPv4Address | ipaddress.IPv6Address,
    place: tuple[Any, ...],
    interface: str,
) -> None:
    link.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # a player may listen too
    # Windows binds to no group's address, and gives a socket only the groups that it has joined.
    link.bind(("", place[1]) if sys.platform == "win32" else place)
    if group.version == 4:
        request = group.packed + socket.inet_aton(socket.gethostbyname(interface))
        link.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, request)
    else:
        link.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, group.packed + bytes(4))


def _frames(
    sender: Sender, run: Iterator[Datagram], port: Port, reception: Reception
) -> Iterator[Coded]:
    packets = _in_order(run, reception)
    if sender.kind == "mpegts":
        chunks = (p.payload for p in packets) if sender.is_rtp else (d.data for d in run)
        yield from _demux_ts(filter(None, chunks))
        return
    decoder = new_decoder(sender.kind)
    if not sender.is_rtp:
        for datagram in (each for each in run if each.data):
            for packet in decoder.parse(datagram.data):
                yield Coded(decoder, packet, datagram.arrived)
        return
    assemble = (
        rtp_jpeg.frames
        if sender.kind == "mjpeg"
        else nal.Assembler(sender.kind, port.parameter_sets.get(sender.kind, ()))
    )
    for data, is_key, last in assemble(packets):
        packet = av.Packet(data)
        packet.pts, packet.time_base, packet.is_keyframe = last.timestamp, RTP_CLOCK, is_key
        yield Coded(decoder, packet, last.arrived)


def _in_order(run: Iterator[Datagram], reception: Reception) -> Iterator[RtpPacket]:
    sequencer, before = Sequencer(), reception.lost_packets
    for packet in sequencer(datagram.rtp for datagram in run):
        reception.lost_packets = before + sequencer.lost
        yield packet


def _demux_ts(chunks: Iterator[bytes]) -> Iterator[Coded]:
    for first in chunks:  # again and again, while no video is found
        file: Any = _Chunks(chain([first], chunks))
        with (
            suppress(av.FFmpegError),
            av.open(file, "r", "mpegts", container_options=QUICK_START, **ANY_TAGS) as container,
        ):
            yield from demux(container)


class _Chunks:
    """A file that gives what has come, and does not wait until it has as much as was asked for."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, b""

    def read(self, size: int) -> bytes:
        data = self._rest or next(self._chunks, b"")
        self._rest = data[size:]
        return data[:size]

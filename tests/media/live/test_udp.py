import itertools
import math
import random
import socket
import struct
import sys
import time

import av
import pytest

from tests.media.live.support import RATE, clip, datagrams, flat, listening, running
from tests.support import cli, free_port, wait_until
from uieplug.media.live.addresses import Address
from uieplug.media.live.reception import Reception

second_address = pytest.mark.skipif(sys.platform != "linux", reason="macOS and Wine lack 127.0.0.2")


def keep_sending(send, sent, condition):
    def has_happened():
        for data in sent:
            send(data)
        time.sleep(0.05)
        return condition()

    wait_until(has_happened)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_losing_one_packet_in_a_hundred_neither_stops_nor_delays_it(caplog, tmp_path, codec):
    frames, chance = datagrams(clip(codec), size=200, rtpflags="skip_rtcp"), random.Random(5)
    sent, delays, numbers, lost = [], {}, itertools.count(), 0

    def is_as_quick_as_at_first():
        """A busy computer delays some frames, but a delay that has grown never comes back."""
        late = [delay for index, delay in delays.copy().items() if index > 3 * RATE]
        return min(late, default=math.inf) < min(delays.copy().values(), default=0) + 1 / RATE

    with listening(caplog, tmp_path / "a.ts") as (live, send):
        pass_on, start = live.sink.send, time.monotonic()

        def timed(frame, *more):
            index, has_left = round(frame.time * RATE), pass_on(frame, *more)
            delays[index] = time.monotonic() - sent[index]
            return has_left

        live.sink.send = timed
        for index, frame in enumerate(itertools.cycle(frames)):
            time.sleep(max(0, start + index / RATE - time.monotonic()))
            sent.append(time.monotonic())
            for data in frame:
                counters = struct.pack(">HI", next(numbers) % 2**16, index * 90_000 // RATE)
                if chance.random() < 0.01:
                    lost += 1
                else:
                    send(data[:2] + counters + data[8:])
            if is_as_quick_as_at_first():
                break
            assert index < 60 * RATE, "it has stopped or fallen behind"
    assert lost >= 10 and live.figures.lost_packets >= lost / 2
    assert live.figures.sent + live.figures.dropped > 0.7 * max(delays)


@pytest.mark.parametrize(
    ("sent", "doubt"),
    [
        ([b"depth=12.5"], "it is not RTP, MPEG-TS"),
        ([b"\x80\x61" + bytes(10) + b"\x90 VP8"], "payload type 97"),
        ([b"G\x1f\xff\x10".ljust(188, b"\xff")], "it is MPEG-TS, but"),
    ],
)
def test_data_that_cannot_be_read_is_named_once_and_video_may_follow(
    caplog, tmp_path, monkeypatch, sent, doubt
):
    monkeypatch.setattr("uieplug.media.live.reception.SECONDS_WITHOUT_PICTURE", 0.1)
    with listening(caplog, tmp_path / "a.ts") as (live, send):
        keep_sending(send, sent, lambda: "cannot read" in caplog.text)
        time.sleep(0.6)
        keep_sending(send, flat(datagrams(clip("h264"))), lambda: live.figures.sent)
    assert caplog.text.count(doubt) == 1


def test_parameter_sets_that_come_late_bring_no_second_complaint(caplog, monkeypatch):
    monkeypatch.setattr("uieplug.media.live.reception.SECONDS_WITHOUT_PICTURE", 0.01)
    reception = Reception(Address.parse("udp://127.0.0.1:1"))
    for doubt in ("no sets", "no sets", "no keyframe"):
        reception.hear(doubt)
        time.sleep(0.02)
    assert "no sets" in caplog.text and "no keyframe" not in caplog.text


def test_a_port_that_is_in_use_is_named_and_then_taken(caplog, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        with running(f"udp://127.0.0.1:{other.getsockname()[1]}", tmp_path / "a.ts"):
            wait_until(lambda: "another program" in caplog.text)
            other.close()
            wait_until(lambda: "nothing has arrived yet" in caplog.text)


def test_it_does_not_send_to_its_own_port():
    port = free_port(socket.SOCK_DGRAM)
    own = f"udp://127.0.0.1:{port}"
    assert "choose another port" in cli("live", own, "-o", own, status=2).output
    assert Address.parse(own).feeds(Address.parse(f"udp://0.0.0.0:{port}"))
    assert not Address.parse(f"udp://127.0.0.2:{port}").feeds(Address.parse(own))
    assert "write udp://" in cli("live", f"127.0.0.1:{port}", "-o", "-", status=2).output


def test_an_sdp_file_as_the_source(caplog, tmp_path):
    def describe(port):
        (tmp_path / "a.SDP").write_text(f"m=video {port} RTP/AVP 96\nc=IN IP4 127.0.0.1\n")
        return tmp_path / "a.SDP"

    with listening(caplog, tmp_path / "a.ts", describe) as (live, send):
        keep_sending(send, flat(datagrams(clip("hevc"))), lambda: live.figures.sent)
    with av.open(tmp_path / "a.ts") as file:
        assert next(file.decode()).width == 160


@second_address
def test_another_computers_address_names_the_one_sender(caplog, tmp_path, monkeypatch):
    monkeypatch.setattr("uieplug.media.live.reception.SECONDS_WITHOUT_PICTURE", 0.1)
    monkeypatch.setattr("uieplug.media.live.udp._is_ours", lambda *_: False)
    sent = flat(datagrams(clip("h264")))
    with (
        listening(caplog, tmp_path / "a.ts", "udp://127.0.0.2:{}".format) as (live, send),
        socket.socket(type=socket.SOCK_DGRAM) as link,
    ):
        keep_sending(send, sent, lambda: "from 127.0.0.1, not from 127.0.0.2" in caplog.text)
        assert not live.figures.sent
        link.bind(("127.0.0.2", 0))
        link.connect(("127.0.0.1", int(live.source.address.secret.rpartition(":")[2])))
        keep_sending(link.send, sent, lambda: live.figures.sent)


@second_address
def test_it_listens_at_no_other_address_and_answers_nobody(caplog, tmp_path):
    port = free_port(socket.SOCK_DGRAM)
    with (
        running(f"udp://127.0.0.1:{port}", tmp_path / "a.ts") as live,
        socket.socket(type=socket.SOCK_DGRAM) as link,
    ):
        wait_until(lambda: "nothing has arrived yet" in caplog.text)
        link.bind(("127.0.0.2", port))  # which a listener on all addresses would hold
        sent = flat(datagrams(clip("h264")))
        keep_sending(lambda d: link.sendto(d, ("127.0.0.1", port)), sent, lambda: live.figures.sent)
        with pytest.raises(BlockingIOError):
            link.recv(1, socket.MSG_DONTWAIT)

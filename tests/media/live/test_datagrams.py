"""From datagrams to frames, on a clock of the test's own."""

import base64
import io
import random
import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.media.live.support import GROUP, RATE, clip, datagrams, decoded, flat
from tests.support import scene
from uieplug.errors import FileError
from uieplug.media.live.addresses import Address
from uieplug.media.live.coded import Backlog, Coded, new_decoder
from uieplug.media.live.reception import Reception
from uieplug.media.live.sdp import read_sdp
from uieplug.media.live.udp import Port, frames_in

CODECS = "h264", "hevc"


def read(sent, port=None):
    """A datagram comes each millisecond, and then there is a second of silence."""
    reception = Reception(Address.parse("udp://127.0.0.1:1"))
    received = [(data, "sender", index / 1000) for index, data in enumerate(sent)]
    received.append((b"", None, len(sent) / 1000 + 1))
    coded = frames_in(received, port or Port("", 1), reception)
    return [frame for each in coded for frame in each.decode()], reception


def assert_shows(sent, expected, port=None):
    frames, _ = read(sent, port)
    assert len(frames) == len(expected)
    assert all(np.array_equal(a.to_ndarray(), b) for a, b in zip(frames, expected, strict=True))


def rtp(data, **options):
    return datagrams(data, rtpflags="skip_rtcp", **options)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(
    ("muxer", "size"),
    [("rtp", 100), ("rtp", 9000), ("mpegts", 1316), ("mpegts", 1472), ("mpegts", 188)],
)
def test_every_frame_is_exact(codec, muxer, size):
    assert_shows(flat(datagrams(clip(codec), muxer, size)), decoded(clip(codec)))


@pytest.mark.parametrize("codec", CODECS)
def test_a_bare_stream_as_a_raspberry_pi_sends_it(codec):
    assert_shows(flat(datagrams(clip(codec), codec, 1000)), decoded(clip(codec))[:-1])


def test_mpeg_ts_in_rtp():
    parts = enumerate(flat(datagrams(clip("h264"), "mpegts", 1316)))
    sent = [struct.pack(">BBHII", 0x80, 33, number, 0, 7) + data for number, data in parts]
    sent[5:7] = sent[6], sent[5]
    assert_shows(sent, decoded(clip("h264")))


@pytest.mark.parametrize("codec", CODECS)
def test_joining_midway_starts_at_the_next_keyframe(codec):
    assert_shows(flat(rtp(clip(codec))[3:]), decoded(clip(codec))[GROUP:])


@pytest.mark.parametrize("codec", CODECS)
def test_a_frame_does_not_wait_for_the_next(codec):
    assert_shows(rtp(clip(codec))[0], decoded(clip(codec))[:1])


def test_packets_out_of_order_and_twice_while_both_counters_wrap():
    frames = rtp(clip("h264"), seq=65530)
    sent = [
        data[:4] + ((index - 5) * 90_000 // RATE % 2**32).to_bytes(4) + data[8:]
        for index, frame in enumerate(frames)
        for data in frame
    ]
    for at in range(3, len(sent) - 3, 4):
        sent[at : at + 3] = sent[at + 2], sent[at], sent[at + 1]
    sent.insert(20, sent[17])
    assert_shows(sent, decoded(clip("h264")))
    frames, reception = read(sent)
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / RATE)
    assert reception.lost_packets == 0


@pytest.mark.parametrize("codec", CODECS)
def test_parameter_sets_between_a_keyframes_slices(codec):
    """As GStreamer sends them."""
    data, units = clip(codec, more=":slices=2" + ":ctu=16:pools=1" * (codec == "hevc")), []
    with av.open(io.BytesIO(data)) as file:
        frames = [bytes(packet).split(b"\0\0\1")[1:] for packet in file.demux() if packet.size]
    for index, (*sets, first, second) in enumerate(frames):
        units += [(index, 0, unit) for unit in (*sets, first, *sets[1:])] + [(index, 1, second)]
    sent = [
        struct.pack(">BBHII", 0x80, 96 + 0x80 * is_last, number, 1800 * index, 1) + unit
        for number, (index, is_last, unit) in enumerate(units)
    ]
    assert_shows(sent, decoded(data))


HABITS = {
    "one timestamp": lambda d: d[:4] + bytes(4) + d[8:],
    "no marker": lambda d: d[:1] + bytes([d[1] & 0x7F]) + d[2:],
    "a marker on every slice": lambda d: d[:1] + bytes([d[1] | 0x80]) + d[2:],
    "extras": lambda d: b"\xb1" + d[1:12] + b"CSRC\xbe\xde\0\1more" + d[12:] + b"\0\0\3",
}


@pytest.mark.parametrize("habit", HABITS)
def test_senders_odd_habits(habit):
    data = clip("h264", more=":slice-max-size=300")
    frames = [each.to_ndarray() for each in read(list(map(HABITS[habit], flat(rtp(data)))))[0]]
    late = 1 if "marker" in habit else 0  # the last frame's end is not known
    assert np.array_equal(frames[-5:], decoded(data)[-5 - late :][:5])


@pytest.mark.parametrize("codec", CODECS)
def test_a_loss_is_counted_and_gone_by_the_next_keyframe(codec):
    frames = rtp(clip(codec), size=100)
    del frames[0][-3], frames[4][0]
    shown, reception = read(flat(frames))
    assert reception.lost_packets == 2 and len(shown) > GROUP
    assert np.array_equal([f.to_ndarray() for f in shown[-GROUP:]], decoded(clip(codec))[-GROUP:])


@pytest.mark.parametrize(
    ("codec", "muxer", "options"),
    [
        ("h264", "rtp", {"ssrc": 2}),
        ("h264", "rtp", {"ssrc": 1, "seq": 40_000}),
        ("hevc", "rtp", {"ssrc": 1, "seq": 0}),
        ("h264", "rtp", {"ssrc": 1, "payload_type": 100}),
        ("h264", "mpegts", {}),
    ],
)
def test_a_sender_that_restarts_loses_no_frame(codec, muxer, options):
    second = clip(codec, width=128)
    sent = flat(rtp(clip("h264"), ssrc=1, seq=0) + datagrams(second, muxer, 1316, **options))
    assert_shows(sent, decoded(clip("h264")) + decoded(second))


@pytest.mark.parametrize(
    ("codec", "options"),
    [("h264", {"mpegts_start_pid": 300}), ("h264", {"mpegts_pmt_start_pid": 77}), ("hevc", {})],
)
def test_nor_does_mpeg_ts_that_changes_on_one_socket(codec, options):
    first, second = clip("h264"), clip(codec, width=128)
    sent = datagrams(first, "mpegts", 1316) + datagrams(second, "mpegts", 1316, **options)
    assert_shows(flat(sent), decoded(first) + decoded(second))


def test_two_senders_at_once_are_not_mixed_nor_is_noise():
    first, second = rtp(clip("h264"), ssrc=1), rtp(clip("h264", width=128), ssrc=2)
    noise = random.Random(1)
    sent = [[*a, *b, noise.randbytes(200)] for a, b in zip(first, second, strict=True)]
    frames, _ = read([*flat(sent[:-1]), *first[-1]])
    assert np.array_equal([frame.to_ndarray() for frame in frames], decoded(clip("h264")))


@given(
    st.sampled_from(CODECS),
    st.sampled_from(["rtp", "mpegts"]),
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 20), st.binary(max_size=9)), max_size=20),
)
def test_garbled_datagrams_do_not_end_the_stream(codec, muxer, faults):
    sent = flat(datagrams(clip(codec), muxer, 376))
    for index, kept, tail in faults:
        sent[index] = sent[index][:kept] + tail
    frames, _ = read(sent + [b""] * 600 + flat(rtp(clip("h264", width=128))))
    assert np.array_equal(frames[-1].to_ndarray(), decoded(clip("h264", width=128))[-1])


@pytest.mark.parametrize("has_tables", [True, False])
@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2"])
def test_jpeg_in_rtp(subsampling, has_tables):
    Image.fromarray(scene()).save(file := io.BytesIO(), "JPEG", quality=80, subsampling=subsampling)
    frames = rtp(file.getvalue() * 3, size=300)
    if not has_tables:
        for frame in frames:
            frame[0] = frame[0][:20] + frame[0][20 + 4 + 128 :]
            frame[:] = [data[:17] + bytes([80]) + data[18:] for data in frame]
    del frames[1][1]
    shown = [frame.to_ndarray(format="rgb24") for frame in read(flat(frames))[0]]
    with av.open(io.BytesIO(file.getvalue())) as container:
        assert np.array_equal(shown, [next(container.decode()).to_ndarray(format="rgb24")] * 2)


def test_a_slow_decoder_skips_to_the_newest_keyframe_and_a_quick_one_skips_nothing():
    backlog, decoder = Backlog(), new_decoder("h264")

    def arrive(numbers, group):
        for number in numbers:
            packet = av.Packet(b"x")
            packet.is_keyframe = number % group == 0
            backlog.put(Coded(decoder, packet, number / RATE))

    def take():
        return [round(each.arrived * RATE) for each in iter(lambda: backlog.get(0), None)]

    arrive(range(45, 55), group=RATE)
    assert take() == list(range(45, 55)) and backlog.skipped == 0
    arrive(range(55, 160), group=RATE)
    assert take() == list(range(150, 160)) and backlog.skipped == 95
    arrive(range(1, 1000), group=10**6)
    assert len(take()) <= 2 * RATE + 1


def sdp_of(data, name):
    """An .sdp file's text, and the stream without the parameter sets that the file holds."""
    units = flat(datagrams(data, name.replace("H265", "hevc").lower(), 10**5))[0].split(b"\0\0\1")
    sets = [unit.rstrip(b"\0") for unit in units if unit[:1] in (b"g", b"h", b"@", b"B", b"D")]
    texts = [base64.b64encode(unit).decode() for unit in sets]
    fmtp = "sprop-vps={}; sprop-sps={}; sprop-pps={}" if len(sets) == 3 else SPROP
    text = (
        "SDP:\nv=0\nc=IN IP4 127.0.0.1\nm=audio 5000 RTP/AVP 0\nm=video 5600 RTP/AVP 96\n"
        f"a=rtpmap:96 {name}/90000\na=fmtp:96 {fmtp.format(*texts)}\n"
    )
    sent = flat(rtp(data, size=100))
    for unit in sets:  # each becomes filler
        filler = b"\x4c\1" if name == "H265" else b"\x0c\xff"
        sent = [each.replace(unit, filler.ljust(len(unit), b"\xff")) for each in sent]
    return text, sent


SPROP = "packetization-mode=1; sprop-parameter-sets={},{}"


@pytest.mark.parametrize(("codec", "name"), [("h264", "H264"), ("hevc", "H265")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_parameter_sets_from_an_sdp_file(tmp_path, codec, name, encoding):
    text, sent = sdp_of(clip(codec), name)
    (tmp_path / "a.sdp").write_text(text.replace("\n", " \r\n  "), encoding)
    port = read_sdp(tmp_path / "a.sdp")
    assert (port.host, port.number) == ("127.0.0.1", 5600) and read(sent)[0] == []
    assert_shows(sent, decoded(clip(codec)), port)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("m=video", "m=text", "m=video"),
        ("5600", "0", "m=video"),
        ("5600", "70000", "no port 70000"),
        ("c=", "i=", "c=IN"),
        ("AVP 96", "SAVP 96", "RTP/SAVP"),
        ("H264", "VP8", "VP8, not H.264"),
        ("mode=1", "mode=2", "interleaved"),
        ("sets=", "sets=A,", "base64"),
        ("v=0", "v" * 70_000, "too large"),
    ],
    ids=lambda text: text[:12],
)
def test_an_sdp_file_that_cannot_be_used_says_why(tmp_path, old, new, cause):
    (tmp_path / "a.sdp").write_text(sdp_of(clip("h264"), "H264")[0].replace(old, new))
    with pytest.raises(FileError, match=cause):
        read_sdp(tmp_path / "a.sdp")

import re
import socket
import subprocess
from contextlib import ExitStack, suppress

import av
import numpy as np
import pytest

from tests.media.live.support import request_from, serving
from tests.media.video.conftest import read_frames, write_frames
from tests.support import COMMAND, background, cli, free_port, interrupt, run, scene, wait_until
from uieplug.media.live.addresses import Address

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
STREAMABLE = "-g", 10, "-bf", 0


def rtsp_server(program, folder, port):
    protocols = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    user = "{user: diver, pass: hunter2, permissions: [{action: read}, {action: publish}]}"
    text = f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{protocols}"
    text += f"authInternalUsers: [{user}]\npaths: {{all_others: }}\n"
    (folder / "server.yml").write_text(text)
    return background(program("mediamtx"), folder / "server.yml", cwd=folder, **QUIET)


def camera(ffmpeg, clip, address):
    muxer = (
        ("-f", "rtsp", "-rtsp_transport", "tcp")
        if address.startswith("rtsp")
        else ("-f", "mpegts", "-pkt_size", 1316)
    )
    return background(
        ffmpeg.ffmpeg, "-re", "-stream_loop", -1, "-i", clip, "-c", "copy", *muxer, address, **QUIET
    )


def watch(address, count=10):
    """Waits, as a player would, until it has seen `count` frames."""
    frames = []

    def has_played():
        options = {"analyzeduration": "200000"}
        options |= {"rtsp_transport": "tcp"} if address.startswith("rtsp") else {}
        with (
            suppress(av.FFmpegError),
            av.open(address, container_options=options, timeout=3) as stream,
        ):
            for frame in stream.decode(video=0):
                frames.append(frame.to_ndarray(format="rgb24"))
                if len(frames) >= count:
                    return True
        return False

    wait_until(has_played)
    return frames


@pytest.mark.parametrize("scheme", ["rtsp", "udp"])
def test_waits_for_its_source_and_resumes_after_a_break(
    ffmpeg, program, tmp_path, monkeypatch, scheme
):
    monkeypatch.setenv("UIEPLUG_SOURCE_PASSWORD", "hunter2")
    monkeypatch.setenv("UIEPLUG_SINK_PASSWORD", "hunter2")
    clip, log = (
        ffmpeg.clip(tmp_path / "a.mp4", *STREAMABLE, seconds=4, sound=False),
        tmp_path / "log",
    )
    with ExitStack() as stack:
        if scheme == "rtsp":
            stack.enter_context(rtsp_server(program, tmp_path, port := free_port()))
            source, sink = (
                f"rtsp://diver:hunter2@127.0.0.1:{port}/{name}" for name in ("in", "out")
            )
        else:
            source, sink = (f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}" for _ in range(2))
        words = (word.replace(":hunter2", "") for word in ("live", source, "-o", sink))
        live = stack.enter_context(
            background(*COMMAND, *words, stderr=stack.enter_context(log.open("w")))
        )
        for _ in range(2):
            wait_until(
                lambda: (
                    log.read_text().rfind("waiting for") > log.read_text().rfind("receiving from")
                )
            )
            with camera(ffmpeg, clip, source):
                frame = watch(sink)[-1]
            assert (
                frame.shape == (96, 160, 3) and frame[..., 0].mean() > scene()[..., 0].mean() + 15
            )
        interrupt(live)
        assert live.wait(30) == 0
    assert "hunter2" not in log.read_text() and "p95 delay" in log.read_text()


def test_ctrl_c_closes_a_recording(ffmpeg, tmp_path):
    clip, recording = ffmpeg.clip(tmp_path / "a.mp4", seconds=60, sound=False), tmp_path / "b.mp4"
    with background(
        *COMMAND, "live", clip, "-o", recording, "--threads", 1, stderr=subprocess.PIPE, text=True
    ) as live:
        wait_until(lambda: recording.exists() and recording.read_bytes().count(b"moof") >= 5)
        interrupt(live)
        sent = int(live.communicate()[1].splitlines()[-1].split()[0])
    facts = ffmpeg.probe(recording)
    assert (
        live.returncode == 0
        and len(read_frames(recording)) == sent
        and facts["streams"][0]["has_b_frames"] == 0
    )
    keyframes = [float(packet["pts_time"]) for packet in facts["packets"] if "K" in packet["flags"]]
    assert len(keyframes) >= 3 and np.median(np.diff(keyframes)) == pytest.approx(1, abs=0.1)
    assert "--overwrite" in cli("live", clip, "-o", recording, status=1).output
    assert "never replaced" in cli("live", clip, "-o", clip, "--overwrite", status=2).output


def test_a_recording_keeps_rotation_and_pixel_shape(ffmpeg, tmp_path):
    wide = ffmpeg.clip(tmp_path / "wide.mp4", "-aspect", "20:9", seconds=0.2)
    cli(
        "live",
        ffmpeg("-i", wide, "-c", "copy", "-metadata:s:v", "rotate=90", "a.mov"),
        "-o",
        "b.mp4",
    )
    video = ffmpeg.probe("b.mp4")["streams"][0]
    assert (video["sample_aspect_ratio"], video["side_data_list"][0]["rotation"]) == ("4:3", 90)


def test_standard_output_holds_only_the_stream(ffmpeg, tmp_path):
    done = subprocess.run(
        [*COMMAND, "live", ffmpeg.clip(tmp_path / "a.mp4"), "-o", "-"],
        capture_output=True,
        check=True,
    )
    assert set(done.stdout[::188]) == {0x47}
    (tmp_path / "b.ts").write_bytes(done.stdout)
    assert len(read_frames("b.ts")) == int(done.stderr.splitlines()[-1].split()[0])


def test_a_wrong_password_costs_one_login(tmp_path, monkeypatch):
    logins = []

    def refuse(file):
        while number := re.search(r"CSeq: \d+", request := request_from(file)):
            logins.extend(re.findall("Authorization", request))
            wish = 'WWW-Authenticate: Basic realm="camera"'
            file.write(f"RTSP/1.0 401 Unauthorized\r\n{number[0]}\r\n{wish}\r\n\r\n".encode())

    clip = write_frames(tmp_path / "a.mp4", [scene()] * 10)
    monkeypatch.setenv("UIEPLUG_SOURCE_PASSWORD", "hunter3")
    monkeypatch.setenv("UIEPLUG_SINK_PASSWORD", "hunter3")
    with serving(refuse) as port:
        address = f"rtsp://diver@127.0.0.1:{port}/a"
        said = [
            cli("live", address, "-o", tmp_path / "a.ts", status=1).output,
            # PyAV holds the GIL while it logs in to a sink, and this server would not get it.
            run(*COMMAND, "live", clip, "-o", address, "--method", "identity", status=1).stderr,
        ]
    assert said == [f"Error: rtsp://127.0.0.1:{port} refuses this user name and password\n"] * 2
    assert len(logins) == 2


def test_a_file_with_no_frame_that_can_be_decoded_is_an_error(tmp_path):
    data = write_frames(tmp_path / "a.mp4", [scene()] * 2).read_bytes()
    start, end = data.index(b"mdat") + 4, data.rindex(b"moov") - 4
    (tmp_path / "a.mp4").write_bytes(data[:start] + bytes(end - start) + data[end:])
    assert "damaged" in cli("live", tmp_path / "a.mp4", "-o", tmp_path / "b.ts", status=1).output


def test_a_grade_is_applied(tmp_path):
    clip = write_frames(tmp_path / "a.mp4", [scene()] * 2)
    cli("live", clip, "-o", tmp_path / "b.mp4", "--method", "identity", "--exposure", -1)
    assert read_frames(tmp_path / "b.mp4").mean() < 0.85 * read_frames(clip).mean()


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("rtsp://u@h/x", "rtsp://u:a%40%2F@h/x"),
        ("rtsp://u:own@h/x", "rtsp://u:own@h/x"),
        ("rtsp://h/x@y", "rtsp://h/x@y"),
        ("http://h/x?user=u&pwd={password}", "http://h/x?user=u&pwd=a%40%2F"),
    ],
)
def test_where_a_password_from_the_environment_goes(given, meant):
    assert Address.parse(given, "a@/").secret == meant


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://u:hunter2@h/x",
        "rtsp://u:a@hunter2@h:1/x",
        "rtsp://h/user=u&password=hunter2",
        "udp://h:1?key=hunter2",
        "rtsp://h/p=a@hunter2",
        "u:hunter2@h/x",
        "h/video.cgi?user=u&pwd=hunter2",
    ],
)
def test_no_password_is_shown(address):
    assert "hunter2" not in f"{Address.parse(address)} {Address.parse(address)!r}"


@pytest.mark.parametrize(
    "words",
    [
        ("ftp://u:hunter2@127.0.0.1/",),
        ("http://u:hunter2@a..b/",),
        ("http://127.0.0.1/?key=hunter2&pwd={password}",),
        ("rtsp://u:hunter2/x@127.0.0.1/",),
        ("a.mp4", "rtsp://u:hunter2@127.0.0.1/"),
    ],
)
def test_nor_in_a_complaint(words):
    assert "hunter2" not in cli("live", *words, "-o", "-", status=2).output

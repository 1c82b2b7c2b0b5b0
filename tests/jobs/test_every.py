import json
import shutil
import subprocess
import threading
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from tests.jobs.support import enhance, save_clip
from tests.support import cli, delta_e, pixels_of, psnr, save
from tests.survey.support import HEIGHT, WIDTH, ground, lamp
from uieplug.correction import srgb
from uieplug.files import status_of
from uieplug.jobs.run import Job, run
from uieplug.outputs.events import Cancelled, FramesDone
from uieplug.outputs.tasks import list_tasks

pytestmark = pytest.mark.usefixtures("here")

SHARP = 2, 8, 23, 30, 37, 52, 60  # of 10 frames a second
NAMES = [f"dive_00h00m0{index // 10}s{index % 10}00" for index in SHARP]
TAGS = {"creation_time": "2024-05-06T07:08:59Z", "make": "Acme", "model": "Diver 2"}


def frame(index):
    lit = ground(600)[:, 3 * index :][:, :WIDTH] * lamp()
    pixels = (255 * srgb.from_linear(lit.clip(0, 1))).round().astype(np.uint8)
    return pixels if index in SHARP else cv2.blur(pixels, (4, 1))


def film(name="in/dive.mp4", tags=TAGS, pixels="yuv444p", count=64):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    flags = {"movflags": "use_metadata_tags+faststart"} if name.lower().endswith("mp4") else {}
    with av.open(name, "w", options=flags) as file:
        file.metadata.update(tags)
        options = {"crf": "10", "g": "15", "preset": "ultrafast"}
        stream = file.add_stream("libx264", 10, options, width=WIDTH, height=HEIGHT, pix_fmt=pixels)
        for index in range(count):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame(index), "rgb24")))
        file.mux(stream.encode())


def photos(folder="out"):
    return {path.name: path.read_bytes() for path in sorted(Path(folder).glob("[!.]*.*"))}


def exif_of(path):
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")
    return json.loads(subprocess.check_output(["exiftool", "-json", "-n", "-EXIF:all", path]))[0]


def test_the_sharpest_frames_become_photos_with_their_time_and_place():
    film(tags=TAGS | {"location": "-33.8688+151.2093-012.5/"})
    assert (
        "7 written"
        in cli("enhance", "in/dive.mp4", "-o", "out", "--every", 1, "--strength", 0).output
    )
    assert list(photos()) == [f"{name}.jpg" for name in NAMES]
    assert psnr(pixels_of(f"out/{NAMES[2]}.jpg"), frame(23)) > 36
    assert (
        exif_of(f"out/{NAMES[2]}.jpg").items()
        >= {
            "DateTimeOriginal": "2024:05:06 07:09:01",
            "SubSecTimeOriginal": 300,
            "Make": "Acme",
            "Model": "Diver 2",
            "ImageDescription": "dive.mp4 at 2.300 s",
            "GPSLatitudeRef": "S",
            "GPSLatitude": 33.8688,
            "GPSLongitude": 151.2093,
            "GPSAltitudeRef": 1,
            "GPSAltitude": 12.5,
        }.items()
    )


def test_a_gopros_frames_get_its_camera_and_its_track(data):
    enhance(data / "video/gopro-max.mp4", "-o", "out", "--every", 9, "--max-size", 64)
    first, last = (exif_of(f"out/{name}") for name in photos())
    assert (first["Model"], first["SerialNumber"]) == ("GoPro Max", "C3353424500199")
    assert abs(first["GPSLatitude"] - 33.1268) < 1e-3 and first["GPSLongitudeRef"] == "W"
    assert first["GPSLatitude"] != last["GPSLatitude"]


def test_a_gopros_chapters_follow_each_other_in_time():
    film("in/GX010001.MP4", count=20), film("in/GX020001.MP4", count=10)
    enhance("in", "-o", "out", "--every", 5)
    assert exif_of(max(Path("out").glob("GX02*")))["DateTimeOriginal"].endswith("07:09:01")


def test_they_make_a_survey():
    film()
    said = enhance("in", "-o", "out", "--every", 1, "--survey", "--compare", "--format", "png")
    assert "6 of 6 neighbours" in said and "1 camera, 1 stretch, 1 flat field" in said
    one, other = (pixels_of(f"out/{name}.png") for name in NAMES[2:4])
    assert delta_e(one[:, 21:], other[:, :-21]) < 3.5 and len(photos()) == 14
    assert delta_e(frame(23)[:, 21:], frame(30)[:, :-21]) > 4.5


def test_it_resumes_with_the_same_photos():
    film()
    enhance("in", "-o", "whole", "--every", 1)
    listed, cancel = (
        list_tasks([Path("in")], Path("out"), None, False, every=1.0),
        threading.Event(),
    )
    for event in run(Job(listed), cancel=cancel):
        if isinstance(event, FramesDone) and event.done > 20:
            cancel.set()
    kept = {path: status_of(path).st_ctime_ns for path in Path("out").rglob("*.jpg")}
    assert isinstance(event, Cancelled) and len(kept) == 3
    assert "7 written" in enhance("in", "-o", "out", "--every", 1) and photos() == photos("whole")
    assert all(status_of(path).st_ctime_ns == time for path, time in kept.items())
    for lose in (lambda: None, min(kept).unlink, lambda: shutil.rmtree("out/.uieplug/frames")):
        lose()
        assert "out: 7 finished before" in enhance("in", "-o", "out", "--every", 1)


def test_folders_parts_and_deep_clips():
    film("in/a/dive.mp4", count=30), film("in/a/dive.mkv", {}, "yuv420p10le", 30)
    save(Path("in/photo.png"))
    enhance("in", "-o", "out", "--every", 1.5, "--start", 0.5, "--end", 2.9, "--format", "tif")
    times = "00h00m00s800", "00h00m02s300"
    assert list(photos("out/a")) == [f"dive_{x}_{t}.tif" for x in ("mkv", "mp4") for t in times]
    assert cv2.imread(f"out/a/dive_mkv_{times[0]}.tif", cv2.IMREAD_UNCHANGED).dtype == np.uint16
    assert list(photos()) == ["photo.tif"]
    assert "10 written" in enhance(save_clip(Path("b.mp4"), frames=10), "--every", 0.001)


def test_stripped_photos_leave_no_frames_behind():
    film(tags=TAGS | {"location": "+33.1+117.3/"}, count=12)
    enhance("in", "-o", "out", "--every", 1, "--strip-metadata")
    assert not any(
        b"Acme" in path.read_bytes() for path in Path("out").rglob("*.*") if path.is_file()
    )
    assert "2 finished before" in enhance("in", "-o", "out", "--every", 1, "--strip-metadata")


def test_bad_clips_and_wrong_calls():
    film()
    whole = Path("in/dive.mp4").read_bytes()
    Path("in/cut.mp4").write_bytes(whole[: len(whole) // 2]), Path("in/junk.mp4").write_text("no")
    said = enhance("in", "-o", "out", "--every", 1, status=1)
    assert "cut.mp4: it is cut off at" in said and "junk.mp4: it is not a video" in said
    assert "cut_00h00m00s200.jpg" in photos() and "2 failed" in said
    film("card/dive.mp4", count=9)
    assert "another clip" in enhance("card", "-o", "out", "--every", 1, status=1)
    assert "no frame from 99.0 s" in enhance("card", "--every", 1, "--start", 99, status=1)
    for words in (["0"], ["nan"], ["1", "--format", "mp4"], ["1", "-o", "a.jpg"], ["1", "-o", "-"]):
        enhance("card", "--every", *words, status=2)

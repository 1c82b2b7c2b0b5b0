"""Whole photos, folders and clips, each beside the least that any program must do with them."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import cv2
import pytest

import uieplug
from uieplug.profiling.profile import murky_picture

PHOTOS = 200
QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 95]
ENHANCE = [sys.executable, "-m", "uieplug", "enhance", "--overwrite"]
FINISHED = "--despeckle=1", "--denoise=1", "--denoise-luma=1", "--sharpen=0.5"
RE_ENCODE = f"import cv2; cv2.imwrite('out.jpg', cv2.imread('in.jpg'), {QUALITY})"


def real(name):
    if "UIEPLUG_DATA" not in os.environ:
        pytest.skip("needs the real photos and videos that UIEPLUG_DATA points to")
    return Path(os.environ["UIEPLUG_DATA"], name)


@pytest.fixture(scope="module")
def jpeg():
    photo = cv2.imread(str(real("camera/2024_10_08_10-37-22.JPG")))
    return cv2.imencode(".jpg", photo[:3000, :4000], QUALITY)[1]


def re_encode(data):
    return cv2.imencode(".jpg", cv2.imdecode(data, cv2.IMREAD_COLOR), QUALITY)[1]


@pytest.mark.parametrize("threads", [1, 2])
def test_photo(race, jpeg, threads):
    enhance, pixels = uieplug.load(device="cpu"), cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
    contenders = {"native": partial(enhance, pixels), "OpenCV": partial(re_encode, jpeg)}
    race("Enhancing 12 megapixels, against decoding and encoding them", contenders, threads=threads)


def command(*words, **settings):
    """As a user would run it, without the benchmarks' settings for malloc."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    return partial(subprocess.run, words, check=True, env=plain, **settings)


def test_process(race, jpeg, tmp_path):
    jpeg.tofile(tmp_path / "in.jpg")
    contenders = {
        "native": command(*ENHANCE, "in.jpg", "-o", "out.jpg", cwd=tmp_path),
        "OpenCV": command(sys.executable, "-c", RE_ENCODE, cwd=tmp_path),
    }
    name = "One JPEG of 12 megapixels as a whole process, against a script that re-encodes it"
    race(name, contenders, rounds=31)


def test_folder(race, jpeg, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(PHOTOS):
        jpeg.tofile(tmp_path / f"in/{index}.jpg")

    def ours():
        command(*ENHANCE, tmp_path / "in", "-o", mkdtemp(dir=tmp_path))()

    def theirs():
        out = mkdtemp(dir=tmp_path)

        def one(path):
            return cv2.imwrite(f"{out}/{path.name}", cv2.imread(str(path)), QUALITY)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            assert all(pool.map(one, tmp_path.glob("in/*")))

    name = f"{PHOTOS} JPEGs of 12 megapixels, against decoding and encoding them"
    race(name, {"native": ours, "OpenCV": theirs}, rounds=3)
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize(
    ("height", "seconds", "bits", "options"),
    [(1080, 20, 8, ()), (2160, 5, 8, ()), (1080, 5, 10, ()), (1080, 10, 8, FINISHED)],
)
def test_clip(race, tmp_path, height, seconds, bits, options):
    clip, out, ffmpeg = tmp_path / "in.mp4", tmp_path / "out.mp4", ["ffmpeg", "-v", "error", "-y"]
    codec = "libx264" if bits == 8 else "libx265 -pix_fmt yuv420p10le -x265-params log-level=none"
    encoder = f"-c:v {codec} -preset veryfast -crf 18 -c:a copy".split()
    looped = ["-stream_loop", "-1", "-i", real("video/reef-720p.mp4"), "-t", str(seconds)]
    subprocess.run([*ffmpeg, *looped, "-vf", f"scale=-2:{height}", *encoder, clip], check=True)
    contenders = {
        "native": command(*ENHANCE, clip, "-o", out, *options),
        "ffmpeg": command(*ffmpeg, "-i", clip, *encoder, "-movflags", "+faststart", out),
    }
    finished = ", with all four options of finishing" * bool(options)
    name = f"{seconds} s of {height}p in {bits} bits{finished}, against a plain transcode"
    race(name, contenders, rounds=3 if seconds > 5 else 1)


@pytest.mark.parametrize(("resolution", "side"), [("auto", 1280), ("native", 512)])
@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_scaling(race, name, resolution, side):
    enhance = uieplug.load(name, resolution=resolution, device="cpu")
    contenders = {
        "native": partial(enhance, murky_picture(4 * side, side * 5 // 2)),
        "a tenth of the pixels": partial(enhance, murky_picture(side, side)),
    }
    race(f"{name}, --resolution {resolution}, 10 × {side}² pixels", contenders)

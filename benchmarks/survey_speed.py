"""What a survey costs, by CPU time: python -m benchmarks.survey_speed DATA

`--survey` is timed against a plain run or, with `--against`, against the `--survey` of another
checkout. The photos are overlapping crops of 12 megapixels, or with `--tiles` of 320×240, where the
fit is most of the work. `--every 1` is timed against FFmpeg's transcode of the same clip, with the
encoder's settings that `enhance` has. The status is 1 past a limit.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from uieplug.media.photo import jpeg_codec
from uieplug.media.video.settings import VideoSettings

CROPS = 12
MOST_OF_PLAIN, MOST_OF_OTHER, MOST_MEGABYTES = 1.5, 1.2, 200


def write_crops(data, folder, count):
    """There and back again, so that each overlaps the one before."""
    photo = np.array(Image.open(data / "camera/2024_10_08_10-37-22.JPG"))
    for index in range(count):
        step = abs((index + CROPS - 1) % (2 * CROPS - 2) - CROPS + 1)
        if index < CROPS:
            crop = np.ascontiguousarray(photo[150 * step :, 140 * step :][:3000, :4000])
            (folder / f"{index}.jpg").write_bytes(jpeg_codec.encode(crop, 95, "420"))
        else:
            (folder / f"{index}.jpg").hardlink_to(folder / f"{step}.jpg")


def write_tiles(data, folder, count):
    """Along a track that winds over one photo, under a lamp."""
    photo = np.array(Image.open(data / "survey/2025_01_22_09-58-08.jpg"))
    y, x = np.mgrid[-1:1:240j, -1:1:320j]
    lamp = np.float32(1 / (1 + 0.6 * (x * x + y * y)) ** 0.8)[..., None]
    for index in range(count):
        top, left = (
            round(480 + 440 * np.sin(0.19 * index)),
            round(530 + 480 * np.cos(0.177 * index)),
        )
        tile = np.uint8(photo[top:, left:][:240, :320] * lamp)
        (folder / f"{index}.jpg").write_bytes(jpeg_codec.encode(tile, 90, "420"))


def cost(*words, checkout=None):
    """Seconds of the CPU, and the peak in megabytes. GNU time's own is too small to count."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = "time", "-f", "%U %S %M", "-o", report.name, *words
        path = {"PYTHONPATH": str(checkout)} if checkout else {}
        subprocess.run(timed, check=True, cwd=checkout, env=os.environ | path)
        user, system, peak = map(float, report.read().split())
    return user + system, peak * 1024 / 1e6


def enhancing(source, folder, *options, checkout=None):
    words = sys.executable, "-m", "uieplug", "enhance", source, "-o", folder / "out", *options
    found = cost(*words, checkout=checkout)
    shutil.rmtree(folder / "out")
    return found


def ratio(label, ours, theirs):
    print(
        f"{label}: {ours[0]:.1f} s against {theirs[0]:.1f} s, {ours[0] / theirs[0]:.2f}×; "
        f"{ours[1]:.0f} MB against {theirs[1]:.0f} MB"
    )
    return ours[0] / theirs[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--tiles", action="store_true")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (photos := Path(name, "in")).mkdir()
        (write_tiles if given.tiles else write_crops)(given.data, photos, given.count)
        ours = enhancing(photos, Path(name), "--survey")
        if given.against:
            theirs = enhancing(photos, Path(name), "--survey", checkout=given.against.absolute())
        else:
            theirs = enhancing(photos, Path(name))
        is_met = ratio("--survey", ours, theirs) <= (
            MOST_OF_OTHER if given.against else MOST_OF_PLAIN
        )
        is_met &= not given.tiles or ours[1] < MOST_MEGABYTES

        clip = given.data / "video/reef-720p.mp4"
        coding = "-c:v", "libx264", "-preset", VideoSettings.speed, "-crf", str(VideoSettings.crf)
        transcode = cost(
            "ffmpeg", "-v", "error", "-i", clip, *coding, "-c:a", "copy", f"{name}/a.mp4"
        )
        is_met &= ratio("--every 1", enhancing(clip, Path(name), "--every", "1"), transcode) < 1
    sys.exit(not is_met)


if __name__ == "__main__":
    main()

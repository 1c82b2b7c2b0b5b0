"""Peak memory of whole commands, each in a process of its own: python -m benchmarks.memory DATA"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from uieplug.profiling.profile import murky_picture

# A child's peak starts at its parent's size, so a small process stands between.
PEAK_OF = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def enhance(*words):
    """Peak megabytes, and seconds."""
    start, command = (
        time.perf_counter(),
        [sys.executable, "-m", "uieplug", "enhance", "--device", "cpu", *words],
    )
    peak = subprocess.check_output(
        [sys.executable, "-c", PEAK_OF, *command], stderr=subprocess.DEVNULL
    )
    return int(peak) / 1024, time.perf_counter() - start


def main(data, folder):
    def photos(name, count, width, height):
        (folder / name).mkdir()
        jpeg = cv2.imencode(".jpg", murky_picture(width, height))[1]
        for index in range(count):
            jpeg.tofile(folder / name / f"{index}.jpg")
        return folder / name, "-o", folder / f"{name}-out"

    idle, start_up = enhance(*photos("idle", 1, 16, 16))
    print(f"One tiny photo: {idle:.0f} MB, {start_up:.1f} s")
    twelve = folder / "twelve.jpg"
    cv2.imwrite(str(twelve), cv2.imread(str(data / "camera/2024_10_08_10-37-22.JPG"))[:3000, :4000])
    print(f"12 megapixels: {enhance(twelve, '-o', folder / 'twelve-out.jpg')[0]:.0f} MB")
    for backend in ("native", "torch"):
        photo = data / "camera/2024_10_08_10-37-22.JPG"
        peak, _ = enhance(photo, "-o", folder / backend, "--backend", backend)
        print(f"27 megapixels, {backend}: {peak:.0f} MB")
    for count in (500, 5000):
        peak, seconds = enhance(*photos(str(count), count, 400, 300))
        print(f"{count} photos: {peak:.0f} MB, {1000 * (seconds - start_up) / count:.1f} ms each")
    for method in ("mcfr", "utr"):
        sizes = {f"{method}-small": (1024, 1024), f"{method}-large": (4096, 2560)}
        small, large = (
            enhance(*photos(n, 1, *size), "--method", method, "--resolution", "native")[0]
            for n, size in sizes.items()
        )
        print(f"{method}, --resolution native: {small:.0f} MB at 1 megapixel, {large:.0f} MB at 10")
    for loops in (0, 4):
        clip = folder / f"{loops}.mp4"
        subprocess.run(
            [
                "ffmpeg",
                "-v",
                "error",
                "-stream_loop",
                str(loops),
                "-i",
                data / "video/reef-720p.mp4",
                "-c",
                "copy",
                clip,
            ],
            check=True,
        )
        print(
            f"{273 * (loops + 1)} frames of 720p: {enhance(clip, '-o', folder / 'clips')[0]:.0f} MB"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))

"""Checks an installed wheel, with nothing but its own dependencies. cibuildwheel runs this."""

import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from PIL import Image

import uieplug
from uieplug.runtime import native

rng = np.random.default_rng(0)
clean = np.asarray(Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8)).resize((640, 480)))
murky = (clean * (0.25, 0.6, 0.6) + (5, 60, 80)).astype(np.uint8)


def assert_restored(picture):
    assert picture[..., 0].mean() > murky[..., 0].mean() + 15


results = []
for name in native.INSTRUCTION_SETS:
    with native.use_instruction_set(name):
        results.append(uieplug.load(backend="native", threads=3)(murky).astype(int))
assert_restored(results[0])
assert all(abs(result - results[0]).max() <= 1 for result in results)

with tempfile.TemporaryDirectory() as folder:
    Image.fromarray(murky).save(f"{folder}/a.jpg")
    with av.open(f"{folder}/b.mp4", "w") as clip:
        stream = clip.add_stream("libx264", 25, width=640, height=480)
        for frame in [*(av.VideoFrame.from_ndarray(murky) for _ in range(5)), None]:
            clip.mux(stream.encode(frame))
    words = "enhance", "a.jpg", "b.mp4", "--backend", "native"
    subprocess.run([sys.executable, "-m", "uieplug", *words], cwd=folder, check=True)
    with Image.open(Path(folder, "enhanced/a.jpg")) as photo:
        assert_restored(np.asarray(photo))
    with av.open(f"{folder}/enhanced/b.mp4") as clip:
        assert_restored(next(clip.decode(video=0)).to_ndarray(format="rgb24"))
sys.stdout.write(f"{uieplug.__file__} works on {', '.join(native.INSTRUCTION_SETS)}\n")

"""How UIQM depends on a picture's size: python -m benchmarks.uiqm_sizes DATA"""

import sys
from itertools import islice
from pathlib import Path
from statistics import fmean

import av

import uieplug
from uieplug.media.pixels import resize

CLIPS, STEP = ("reef-720p.mp4", "green-dive-720p.mp4"), 30
SIZES = (1280, 720), (640, 360), (256, 256), (255, 255)

print("| Frames of | Metric |", " | ".join(f"{w}×{h}" for w, h in SIZES), "|")
print("| --- " * (len(SIZES) + 2) + "|")
for clip in CLIPS:
    with av.open(str(Path(sys.argv[1], "video", clip))) as file:
        frames = [f.to_ndarray(format="rgb24") for f in islice(file.decode(video=0), 0, None, STEP)]
    for name in "uiqm", "uiqm-funie":
        score = uieplug.metric(name)
        means = (fmean(score(resize(frame, *size)) for frame in frames) for size in SIZES)
        print(f"| `{clip}` | `{name}` |", " | ".join(f"{mean:.2f}" for mean in means), "|")

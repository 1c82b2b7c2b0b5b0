import json
import re

import av

from tests.support import cli, scene


def enhance(*words, status=0):
    """With the quickest method that changes a picture; returns what the command said.

    That method crushes the shadows of most test pictures, so the count of flags is left out.
    """
    said = cli("enhance", "--method", "balance", *words, status=status).output
    return re.sub(r", \d+ flagged", "", said)


def save_clip(path, container=None, codec="libx264", pixels="yuv420p", water="II", frames=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container) as file:
        stream = file.add_stream(codec, 25, width=96, height=64, pix_fmt=pixels)
        picture = scene(water=water)
        for _ in range(frames):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        file.mux(stream.encode())
    return path


def as_version_2(out):
    """Marks a manifest's lines as those of 0.3.0."""
    path = out / ".uieplug/manifest.jsonl"
    entries = [json.loads(line) | {"format": 2} for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def as_version_1(out):
    """Rewrites a manifest as 0.2.0 would have written it."""
    path = out / ".uieplug/manifest.jsonl"
    entries = [json.loads(line) | {"format": 1} for line in path.read_text().splitlines()]
    for entry in entries:
        entry["made_with"].pop("revision", None)
        entry["made_with"].pop("video_revision", None)
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))

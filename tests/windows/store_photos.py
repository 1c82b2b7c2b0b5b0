"""Stores photos, and what Linux makes of them, for tests/windows/under_wine.py."""

import os
import shutil
import sys
from pathlib import Path

from tests.support import cli, save, scene

folder = Path(sys.argv[1])
for name in ("coffee", "astronaut", "rocket"):
    save(folder / f"photos/{name}.png", scene(900, 600, name))
if data := os.environ.get("UIEPLUG_DATA"):
    photos = sorted(Path(data).rglob("*.jpg"))
    for number, photo in enumerate(photos[:: len(photos) // 8]):
        shutil.copy(photo, folder / f"photos/{number}.jpg")
for method in ("mcfr", "utr"):
    cli("enhance", folder / "photos", "-o", folder / method, "--method", method, "--format", "png")

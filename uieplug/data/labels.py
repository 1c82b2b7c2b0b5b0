"""A folder of labels: for each photo, its water and its distance as the teacher saw them.

A label is named by its photo's contents, so one folder serves any sets, wherever they are moved.
"""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from uieplug.errors import FileError
from uieplug.files import fingerprint, write_atomically
from uieplug.media.pixels import Pixels

FORMAT_VERSION = 1
MAPS = "water", "distance"


def label_path(folder: Path, photo: Path) -> Path:
    return folder / f"{fingerprint(photo).partition(':')[2]}.safetensors"


def write_label(path: Path, maps: Pixels) -> None:
    """`maps` is (2, h, w)."""
    tensors = dict(zip(MAPS, np.ascontiguousarray(maps, np.float16), strict=True))
    write_atomically(path, save(tensors, {"format": str(FORMAT_VERSION)}))


def read_label(folder: Path, photo: Path) -> Pixels:
    """float32 (h, w, 2)."""
    path = label_path(folder, photo)
    if not path.is_file():
        raise FileError(f"{photo}: it has no label in {folder}; `uieplug label` makes them")
    try:
        with safe_open(path, "np") as file:
            if (file.metadata() or {})["format"] != str(FORMAT_VERSION):
                raise FileError(f"{photo}: its label {path} needs a newer uieplug")
            return np.stack([file.get_tensor(name) for name in MAPS], axis=2, dtype=np.float32)
    except (SafetensorError, KeyError, ValueError) as error:
        raise FileError(
            f"{photo}: its label {path} is damaged; delete it and label again"
        ) from error

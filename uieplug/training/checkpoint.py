"""Checkpoints: everything that a run needs in order to go on as if it had never stopped."""

import io
from pathlib import Path
from typing import Any

import torch

from uieplug.errors import FileError, UsageError
from uieplug.files import write_atomically

FORMAT_VERSION = 1


def save_checkpoint(path: Path, run: dict[str, Any], state: dict[str, Any]) -> None:
    """`run` is what must stay the same for the state to be resumed."""
    buffer = io.BytesIO()
    torch.save({"format": FORMAT_VERSION, "run": run, "state": state}, buffer)
    write_atomically(path, buffer.getvalue())


def load_checkpoint(path: Path, run: dict[str, Any]) -> dict[str, Any]:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        version, earlier = saved["format"], dict(saved["run"])
    except Exception as error:  # a damaged pickle can raise anything
        raise FileError(f"{path} is damaged, or is not a uieplug checkpoint") from error
    if version != FORMAT_VERSION:
        raise FileError(f"{path} is in checkpoint format {version}, which needs a newer uieplug")
    # Only what the file knows is compared, so that later releases can add settings.
    changes = [
        f"{key} was {old}, not {run.get(key)}"
        for key, old in earlier.items()
        if run.get(key) != old
    ]
    if changes:
        raise UsageError(f"{path} is from a different run: {'; '.join(changes)}")
    return saved["state"]

"""Checkpoints: everything that a run needs in order to go on as if it had never stopped."""

import io
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: dict[str, Any]
    state: dict[str, Any]

    def require(self, run: dict[str, Any], defaults: dict[str, Any]) -> None:
        """`defaults` stand for the options and settings that are newer than the file.

        Settings that the recipe no longer has are passed over.
        """
        changes = [
            f"{key} was {old}, not {run[key]}"
            for key, old in (defaults | self.run).items()
            if key in run and run[key] != old
        ]
        if changes:
            raise UsageError(f"{self.path} is from a different run: {'; '.join(changes)}")


def load_checkpoint(path: Path) -> Checkpoint:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if saved["format"] == FORMAT_VERSION:
            return Checkpoint(path, dict(saved["run"]), saved["state"])
    except Exception as error:  # a damaged pickle can raise anything
        raise FileError(f"{path} is damaged, or is not a uieplug checkpoint") from error
    raise FileError(
        f"{path} is in checkpoint format {saved['format']}, which needs a newer uieplug"
    )

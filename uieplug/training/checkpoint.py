"""Checkpoints: everything that a run needs in order to go on as if it had never stopped."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from uieplug.errors import FileError, UsageError, newer_format
from uieplug.files import write_atomically
from uieplug.plugin.options import Options, recorded

FORMAT_VERSION = 2
IN_FORMAT_1 = {"ema": 0.0, "val_metric": "psnr", "val_size": "256×256"}


def named(options: Options, settings: Options) -> dict[str, Any]:
    """As a checkpoint's `run` has them."""
    return {f"option {key}": value for key, value in options.items()} | {
        f"setting {key}": value for key, value in settings.items() if key != "steps"
    }


def save_checkpoint(path: Path, run: dict[str, Any], state: dict[str, Any]) -> None:
    """`run` is what must stay the same for the state to be resumed."""
    buffer = io.BytesIO()
    torch.save({"format": FORMAT_VERSION, "run": run, "state": state}, buffer)
    write_atomically(path, buffer.getvalue())


@dataclass(frozen=True)
class Checkpoint:
    """An option or setting that is newer than the file has its default, as in a weight file."""

    path: Path
    run: dict[str, Any]
    state: dict[str, Any]

    def options(self, defaults: Options) -> Options:
        """Those that the network was built with."""
        run = named(defaults, {}) | self.run
        return {key: run[f"option {key}"] for key in defaults}

    def without_retired(self, kind: str, given: Options, known: Options) -> Options:
        """Less the options or settings that this run once had, and that no longer exist."""
        return {k: v for k, v in given.items() if k in known or f"{kind} {k}" not in self.run}

    def require(self, run: dict[str, Any], defaults: dict[str, Any]) -> None:
        """Settings that the recipe no longer has are passed over. A file counts by its contents."""
        changes = [
            f"{key} was {old}, not {run[key]}"
            for key, old in (defaults | self.run).items()
            if key in run and run[key] != old and recorded({key: run[key]}) != recorded({key: old})
        ]
        if changes:
            raise UsageError(f"{self.path} is from a different run: {'; '.join(changes)}")


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if saved["format"] in (1, FORMAT_VERSION):
            return Checkpoint(path, IN_FORMAT_1 | saved["run"], saved["state"])
    except Exception as error:  # a damaged pickle can raise anything
        raise FileError(f"{path} is damaged, or is not a uieplug checkpoint") from error
    raise newer_format(path, "checkpoint", saved["format"])

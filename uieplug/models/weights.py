"""Weight files: safetensors, whose header records all that is needed to rebuild the network."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from uieplug.errors import FileError
from uieplug.files import write_atomically

FORMAT_VERSION = 1
HEADER_KEY = "uieplug"


@dataclass(frozen=True)
class Record:
    method: str
    preset: str | None
    options: dict[str, Any]
    working_size: int | None
    training: dict[str, Any]
    """The data, settings and seed."""


def save_weights(path: Path, state: Mapping[str, Tensor], record: Record) -> None:
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in state.items()}
    header = json.dumps({"format": FORMAT_VERSION, **asdict(record)})
    write_atomically(path, save(tensors, metadata={HEADER_KEY: header}))


def read_record(path: Path) -> Record | None:
    """None for a file that is not in this format."""
    if not path.is_file():
        raise FileError(f"there is no weight file {path}")
    try:
        with safe_open(path, "pt") as file:
            header = (file.metadata() or {}).get(HEADER_KEY)
    except SafetensorError:
        return None
    if header is None:
        return None
    try:
        fields = json.loads(header)
        if (version := fields.pop("format")) != FORMAT_VERSION:
            raise FileError(f"{path} is in weight format {version}, which needs a newer uieplug")
        record = Record(**fields)
        if not (isinstance(record.method, str) and isinstance(record.options, dict)):
            raise TypeError
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FileError(f"{path} has a damaged header") from error
    return record


def load_weights(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(load_file(path))
    except RuntimeError as error:
        raise FileError(f"the tensors in {path} do not fit the network that it names") from error

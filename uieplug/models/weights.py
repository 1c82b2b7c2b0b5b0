"""Weight files: safetensors, whose header records all that is needed to rebuild the network."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from uieplug.errors import FileError
from uieplug.files import write_atomically

FORMAT_VERSION = 1
HEADER_KEY = "uieplug"
LARGEST_SIDE = 16_384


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
        if not (
            isinstance(record.method, str)
            and isinstance(record.preset, str | None)
            and isinstance(record.options, dict)
            and isinstance(record.training, dict)
        ):
            raise TypeError
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FileError(f"{path} has a damaged header") from error
    checked_side(path, "working size", record.working_size)
    return record


def checked_side(path: Path, what: str, side: object, largest: int = LARGEST_SIDE) -> int | None:
    """A length in pixels, if the file gives one."""
    if side is None or (type(side) is int and 1 <= side <= largest):
        return side
    raise FileError(f"{path} gives its {what} as {side!r:.40}, not a number from 1 to {largest}")


class NoLargerThan(TorchFunctionMode):
    """Stops the building of a network that a weight file claims, but is far too small to fill.

    It looks at each request for a new tensor before the memory is taken, so it needs to know
    nothing of the network's options. There is room for tensors that are not stored.
    """

    MAKERS = torch.empty, torch.zeros, torch.ones, torch.full, torch.rand, torch.randn

    def __init__(self, path: Path, claim: str) -> None:
        super().__init__()
        with safe_open(path, "pt") as file:
            sizes = [math.prod(file.get_slice(name).get_shape()) for name in file.keys()]  # noqa: SIM118
        self.tensors_left, self.numbers_left = 4 * len(sizes) + 1000, 4 * sum(sizes) + 2**25
        self.complaint = f"the tensors in {path} do not fit the network that it names ({claim})"

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func in self.MAKERS:
            first = args[0] if args else kwargs.get("size", ())
            self.numbers_left -= math.prod(first if isinstance(first, Sequence) else args)
            self.tensors_left -= 1
            if min(self.numbers_left, self.tensors_left) < 0:
                raise FileError(self.complaint)
        return func(*args, **kwargs)


def load_weights(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(load_file(path))
    except (RuntimeError, SafetensorError) as error:
        raise FileError(f"the tensors in {path} do not fit the network that it names") from error

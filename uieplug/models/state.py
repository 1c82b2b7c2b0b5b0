"""Between a torch network and its weight file."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from uieplug.errors import FileError
from uieplug.files import write_atomically
from uieplug.models.weights import Record, header
from uieplug.runtime.plan import Plan


def save_weights(
    path: Path, state: Mapping[str, Tensor], record: Record, plan: Plan | None = None
) -> None:
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in state.items()}
    write_atomically(path, save(tensors, metadata=header(record, plan)))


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

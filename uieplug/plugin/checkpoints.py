"""Reading other people's weight files without running code from them."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uieplug.errors import FileError

if TYPE_CHECKING:
    from torch import Tensor


def read_state_dict(path: Path, module_classes: Collection[str] = ()) -> dict[str, "Tensor"]:
    """The tensors of a `.safetensors` file, or of a state dict saved by `torch.save`.

    For a whole pickled module, give the full names of its classes. None of them is imported:
    each is replaced by a stand-in that only holds attributes.
    """
    import torch
    from safetensors.torch import load_file

    stand_ins = [(type("StandIn", (), {}), name) for name in module_classes]
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals([*stand_ins]):
            state = torch.load(path, map_location="cpu", weights_only=True)
        if type(state).__name__ == "StandIn":
            state = dict(_tensors_of(state))
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # a damaged pickle can raise anything
        raise FileError(f"{path} is damaged, or holds more than plain tensors") from error
    if not (isinstance(state, dict) and all(isinstance(v, torch.Tensor) for v in state.values())):
        raise FileError(f"{path} is not a state dict")
    return state


def _tensors_of(module: Any, prefix: str = "") -> Iterator[tuple[str, "Tensor"]]:
    for name, tensor in {**module._parameters, **module._buffers}.items():
        if tensor is not None:
            yield prefix + name, tensor.detach()
    for name, child in module._modules.items():
        yield from _tensors_of(child, f"{prefix}{name}.")

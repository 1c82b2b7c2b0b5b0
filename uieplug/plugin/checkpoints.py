"""Reading other people's weight files without running code from them."""

from pathlib import Path
from typing import TYPE_CHECKING

from uieplug.errors import FileError

if TYPE_CHECKING:
    from torch import Tensor


def read_state_dict(path: Path) -> dict[str, "Tensor"]:
    """The tensors of a `.safetensors` file, or of a state dict saved by `torch.save`."""
    import torch
    from safetensors.torch import load_file

    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        state = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # a damaged pickle can raise anything
        raise FileError(f"{path} is damaged, or holds more than plain tensors") from error
    if not (isinstance(state, dict) and all(isinstance(v, torch.Tensor) for v in state.values())):
        raise FileError(f"{path} is not a state dict")
    return state

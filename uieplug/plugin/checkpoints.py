"""Finding a network's tensors in other people's weight files, without running code from them."""

from collections.abc import Iterator, Mapping
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uieplug.errors import FileError
from uieplug.extras import require

if TYPE_CHECKING:
    from torch import Tensor, nn

Tree = dict[str, Any]
"""Tensors, and further trees that hold some."""

# Where a training script keeps the network, in order of preference.
WRAPPERS = ("params_ema", "params", "state_dict", "model_state_dict", "model", "net", "generator")
PARALLEL_PREFIXES = ("module.", "_orig_mod.")
# Counters that no forward pass reads: batch norm's, and those that thop leaves behind.
UNUSED = ("num_batches_tracked", "total_ops", "total_params")
MOST_PARTS = 1_000_000


def read_state_dict(path: str | PathLike[str]) -> dict[str, "Tensor"]:
    """A network's tensors, from a `.safetensors` file or from one that `torch.save` wrote.

    That may be a state dict, a training checkpoint with one in it, or a whole pickled module.
    """
    tree = _read(Path(path))
    while inner := {key: part for key, part in tree.items() if isinstance(part, dict)}:
        usual = [key for key in WRAPPERS if key in inner]
        if not usual and (len(inner) > 1 or len(tree) > len(*inner.values()) + 1):
            raise FileError(f"{path} holds several sets of tensors: {_some(tree)}")
        tree = inner[(usual or list(inner))[0]]
    for prefix in PARALLEL_PREFIXES * 2:  # in either order
        if all(key.startswith(prefix) for key in tree):
            tree = {key.removeprefix(prefix): tensor for key, tensor in tree.items()}
    return tree


def load_checkpoint(
    network: "nn.Module", path: str | PathLike[str], part: str = "", *, strict: bool = True
) -> None:
    """Fills a network from wherever in the file its tensors are, or from within `part` of it.

    Unless `strict`, there may be tensors beside them that the network has no place for.
    """
    stored = {key: tensor for key, tensor in _flat(_read(Path(path))) if not key.endswith(UNUSED)}
    wanted = {key: t for key, t in network.state_dict().items() if not key.endswith(UNUSED)}
    if not wanted:
        raise FileError(f"the network has no place for the tensors in {path}")
    within = [key for key in stored if not part or key.startswith(f"{part}.")]
    if not within:
        parts = dict.fromkeys(key.partition(".")[0] for key in stored)
        raise FileError(f"{path} has no part {part!r}, but {_some(parts)}")

    def faults(prefix: str) -> list[str]:
        found = {k.removeprefix(prefix): t for k, t in stored.items() if k.startswith(prefix)}
        return [
            *(f"it lacks {key}" for key in wanted if key not in found),
            *(
                f"its {key} is {tuple(found[key].shape)}, not {tuple(tensor.shape)}"
                for key, tensor in wanted.items()
                if key in found and found[key].shape != tensor.shape
            ),
            *(f"the network has no {key}" for key in found if strict and key not in wanted),
        ]

    longest = max(wanted, key=len)
    prefixes = [key.removesuffix(longest) for key in within if f".{key}".endswith(f".{longest}")]
    tried = {prefix: faults(prefix) for prefix in prefixes}
    fitting = [prefix for prefix in prefixes if not tried[prefix]]
    if not fitting:
        fewest = min(tried.values(), key=len, default=[f"it lacks {longest}"])
        more = f", and {len(fewest) - 1} more" * (len(fewest) > 1)
        raise FileError(f"the tensors in {path} do not fit this network: {fewest[0]}{more}")
    if fitting in (["params.", "params_ema."], ["params_ema.", "params."]):
        fitting = ["params_ema."]  # as BasicSR, whose names these are, tests with
    states = [{key: stored[prefix + key] for key in wanted} for prefix in fitting]
    if not all(state[key].equal(states[0][key]) for state in states[1:] for key in wanted):
        parts = dict.fromkeys(prefix.rstrip(".") for prefix in fitting)
        raise FileError(
            f"{path} holds this network more than once: {_some(parts)}; "
            "choose with --option part=NAME"
        )
    network.load_state_dict(states[0], strict=False)


def _some(names: Mapping[str, object]) -> str:
    return ", ".join(repr(name[:60]) for name in list(names)[:6]) + ", …" * (len(names) > 6)


def _flat(tree: Tree, prefix: str = "") -> Iterator[tuple[str, "Tensor"]]:
    for key, part in tree.items():
        yield from (
            _flat(part, f"{prefix}{key}.") if isinstance(part, dict) else [(prefix + key, part)]
        )


def _read(path: Path) -> Tree:
    require("reading a checkpoint", "torch")
    from safetensors.torch import load_file

    try:
        with path.open("rb") as file:
            start = file.read(64)
        if start.startswith(b"version https://git-lfs"):
            raise FileError(f"{path} is only a Git LFS pointer; `git lfs pull` fetches the file")
        tree = load_file(path) if start[8:9] == b"{" else _unpickled(path)
    except (FileError, ImportError, MemoryError):
        raise
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # a damaged pickle can raise anything
        raise FileError(f"{path} is damaged, or is no PyTorch or safetensors file") from error
    if not tree:
        raise FileError(f"{path} holds no state dict and no module")
    return tree


def _unpickled(path: Path) -> Tree:
    from uieplug.plugin.pickles import StandIn, opened

    def entries(part: object) -> dict[Any, Any]:
        if isinstance(part, list | tuple):
            return dict(enumerate(part))
        if isinstance(part, StandIn):
            if part.name == "collections.OrderedDict" and part.arguments:  # as Python 2 wrote it
                return dict(*part.arguments)
            return part.items
        return part if isinstance(part, dict) else {}

    def tree_of(part: object, around: tuple[int, ...]) -> Tree:
        state = part.state if isinstance(part, StandIn) else None
        is_module = isinstance(state, dict) and "_modules" in state
        children = entries(part)
        if isinstance(state, dict) and is_module:
            children = {
                k: v
                for kind in ("_parameters", "_buffers", "_modules")
                for k, v in entries(state[kind]).items()
            }
            unsaved = state.get("_non_persistent_buffers_set", ())
            for key in unsaved.arguments[0] if isinstance(unsaved, StandIn) else unsaved:
                children.pop(key, None)
        elif isinstance(part, StandIn) and part.name.startswith("__torch__."):  # TorchScript
            children, is_module = entries(state), True
        if id(part) in around or "param_groups" in children:  # a circle, or an optimiser
            return {}
        tree: Tree = {}
        for key, child in children.items():
            if next(visited) > MOST_PARTS:
                raise FileError(f"{path} has over {MOST_PARTS:,} parts")
            if (tensor := to_tensor(child)) is not None:
                tree[str(key)] = tensor
            elif inner := tree_of(child, (*around, id(part))):
                tree[str(key)] = inner
        return dict(_flat(tree)) if is_module else tree

    visited = count()
    with opened(path) as (saved, to_tensor):
        return tree_of(saved, ())

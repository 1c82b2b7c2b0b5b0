"""What `torch.save` writes, read as data. Nothing that a file names is imported or called."""

import pickle
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch
from torch import Tensor

from uieplug.errors import FileError

OLD_FORMAT_MARK = 0x1950A86A20F9469CFC6C  # before PyTorch 1.6
LARGEST_EXPANSION = 100  # torch does not compress, and weights hardly can be
DTYPES = {
    "torch.BFloat16Storage": torch.bfloat16,
    "torch.BoolStorage": torch.bool,
    "torch.ByteStorage": torch.uint8,
    "torch.CharStorage": torch.int8,
    "torch.ComplexDoubleStorage": torch.complex128,
    "torch.ComplexFloatStorage": torch.complex64,
    "torch.DoubleStorage": torch.float64,
    "torch.FloatStorage": torch.float32,
    "torch.HalfStorage": torch.float16,
    "torch.IntStorage": torch.int32,
    "torch.LongStorage": torch.int64,
    "torch.QInt32Storage": torch.int32,
    "torch.QInt8Storage": torch.int8,
    "torch.QUInt2x4Storage": torch.uint8,
    "torch.QUInt4x2Storage": torch.uint8,
    "torch.QUInt8Storage": torch.uint8,
    "torch.ShortStorage": torch.int16,
    "torch.storage.UntypedStorage": torch.uint8,
}


class StandIn:
    """For whatever a pickle would have called or built. It only keeps what it is given."""

    name = ""
    arguments: tuple[Any, ...]
    state: Any
    items: dict[Any, Any]

    def __new__(cls, *arguments: Any, **_: Any) -> "StandIn":
        self = super().__new__(cls)
        self.arguments, self.state, self.items = arguments, None, {}
        return self

    def __call__(self, *arguments: Any) -> "StandIn":
        return StandIn(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def extend(self, values: Iterable[Any]) -> None:
        self.items.update(enumerate(values, len(self.items)))

    def append(self, value: Any) -> None:
        self.extend([value])


class Storage(NamedTuple):
    key: str
    dtype: torch.dtype


# The one in Python. The one in C takes as much memory as a damaged index asks for.
class _Reader(pickle._Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self.storages: dict[str, Storage] = {}

    def find_class(self, module: str, name: str) -> type:
        return type("StandIn", (StandIn,), {"name": f"{module}.{name}"})

    def persistent_load(self, identity: Any) -> Any:
        kind, named, key, *_ = identity
        if kind == "module":  # the old format keeps a class's source beside its name
            return named
        dtype = DTYPES[named.name.replace(".cuda.", ".")]
        return self.storages.setdefault(key, Storage(key, dtype))


ToTensor = Callable[[object], Tensor | None]


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, ToTensor]]:
    """The saved object, and a function that turns a part of it into a tensor if it is one."""
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
        file.seek(0)
        saved, read = _read_zip(file, path) if is_zip else _read_old(file)

        @cache
        def numbers(storage: Storage) -> Tensor:
            data = bytearray(read(storage.key))
            return torch.frombuffer(data, dtype=storage.dtype) if data else torch.empty(0)

        yield saved, lambda part: _tensor(part, numbers)


def _read_zip(file: IO[bytes], path: Path) -> tuple[Any, Callable[[str], bytes]]:
    archive, size = zipfile.ZipFile(file), path.stat().st_size
    if sum(member.file_size for member in archive.infolist()) > LARGEST_EXPANSION * size:
        raise FileError(f"{path} would unpack to over {LARGEST_EXPANSION} times its size")
    for member in archive.infolist():
        if not member.CRC:  # as after torch.serialization.set_crc32_options(False)
            del member.CRC  # zipfile then checks none
    members = {name.partition("/")[2]: name for name in archive.namelist()}
    if "byteorder" in members and archive.read(members["byteorder"]) != b"little":
        raise FileError(
            f"{path} is from a big-endian machine; load it with torch and save it again"
        )
    with archive.open(members["data.pkl"]) as pickled:
        return _Reader(pickled).load(), lambda key: archive.read(members[f"data/{key}"])


def _read_old(file: IO[bytes]) -> tuple[Any, Callable[[str], bytes]]:
    """Five pickles, and then each storage after its count of numbers."""
    if _Reader(file).load() != OLD_FORMAT_MARK:
        raise ValueError("torch.save did not write it")
    _Reader(file).load(), _Reader(file).load()  # a version, and facts of the machine
    reader, contents = _Reader(file), {}
    saved, keys, rest = reader.load(), _Reader(file).load(), memoryview(file.read())
    for key in keys:
        end = 8 + int.from_bytes(rest[:8], "little") * reader.storages[key].dtype.itemsize
        if end > len(rest):
            raise ValueError("it is cut short")
        contents[key], rest = rest[8:end], rest[end:]
    return saved, lambda key: contents[key].tobytes()


def _tensor(part: object, numbers: Callable[[Storage], Tensor]) -> Tensor | None:
    if not isinstance(part, StandIn):
        return None
    match part.name.removeprefix("torch._utils._rebuild_"), part.arguments:
        case (("tensor" | "tensor_v2"), (Storage() as storage, offset, shape, strides, *_)):
            return numbers(storage).as_strided(shape, strides, offset)  # which checks the bounds
        case "tensor_v3", (Storage() as storage, offset, shape, strides, _, _, dtype, *_):
            typed = numbers(storage).view(vars(torch)[dtype.name.removeprefix("torch.")])
            return typed.as_strided(shape, strides, offset)
        case (("parameter" | "parameter_with_state"), (inner, *_)):
            return _tensor(inner, numbers)
        case "torch._tensor._rebuild_from_type_v2", (rebuild, _, arguments, _):
            return _tensor(rebuild(*arguments), numbers)  # a stand-in, as all that it can name
    return None

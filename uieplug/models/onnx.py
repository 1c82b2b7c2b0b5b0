"""Any exported RGB-to-RGB network, run by ONNX Runtime."""

import ctypes
import math
import os
import re
import weakref
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.errors import FileError, UsageError
from uieplug.models.weights import LARGEST_SIDE, checked_side
from uieplug.runtime import threads

WORKING_SIZE_KEY, SIZE_MULTIPLE_KEY = "uieplug.working_size", "uieplug.size_multiple"
TYPES = {"tensor(float)": torch.float32, "tensor(float16)": torch.float16}
LARGEST_MULTIPLE = 1024
# In protobuf, the key "location" and the length of its value, wherever in the graph a tensor is.
SIDE_FILE = re.compile(rb"\n\x08location\x12([\x80-\xff]?[\x00-\x7f])")

# By default ONNX Runtime reports its use to its makers, from threads for which a forked child would
# wait on exit. This counts only before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class OnnxNetwork:
    """`signed` networks work in [-1, 1]. One of fixed size gets the picture resized to it."""

    def __init__(self, path: Path, *, signed: bool, bgr: bool, size_multiple: int) -> None:
        if size_multiple > LARGEST_MULTIPLE:
            raise UsageError(f"option size_multiple must be at most {LARGEST_MULTIPLE}")
        self._path, self._sessions = path.absolute(), {os.getpid(): _open(path)}
        self.weight_files = _side_files(self._path)
        self.port, *others = self.session.get_inputs()
        shape = [size if isinstance(size, int) else None for size in self.port.shape]
        self.channels_last = len(shape) == 4 and shape[1] != 3 and shape[3] == 3
        if (
            others
            or len(shape) != 4
            or self.port.type not in TYPES
            or not (self.channels_last or shape[1] in (3, None))
        ):
            raise FileError(
                f"{path} must take one float picture of three channels, not {self.port.shape}"
            )
        height, width = shape[1:3] if self.channels_last else shape[2:]
        self.fixed_size = (height, width) if height and width else None
        notes = self.session.get_modelmeta().custom_metadata_map
        self.signed, self.bgr = signed, bgr

        def noted(key: str, largest: int) -> int | None:
            text = notes.get(key)
            number = int(text) if re.fullmatch("[0-9]{1,18}", text or "") else text
            return checked_side(path, key, number, largest)

        self.size_multiple = max(size_multiple, noted(SIZE_MULTIPLE_KEY, LARGEST_MULTIPLE) or 1)
        self.working_size = noted(WORKING_SIZE_KEY, LARGEST_SIDE)
        if self.fixed_size:
            checked_side(path, "input size", max(self.fixed_size))
            self.working_size, self.size_multiple = math.isqrt(math.prod(self.fixed_size)), 1

    @property
    def session(self) -> Any:
        """A forked child opens its own: it has none of the threads of its parent's."""
        if os.getpid() not in self._sessions:
            self._sessions[os.getpid()] = _open(self._path)
        return self._sessions[os.getpid()]

    def __call__(self, batch: Tensor) -> Tensor:
        return torch.cat([self._enhance(picture[None]) for picture in batch.cpu()])

    def _enhance(self, picture: Tensor) -> Tensor:
        size = picture.shape[2:]
        if self.fixed_size in (None, size):
            return self._run(picture)
        resized = F.interpolate(picture, self.fixed_size, mode="bilinear", antialias=True)
        return picture + F.interpolate(
            self._run(resized) - resized, size, mode="bilinear", antialias=True
        )

    def _run(self, picture: Tensor) -> Tensor:
        x = picture.flip(1) if self.bgr else picture
        x = 2 * x - 1 if self.signed else x
        x = (x.permute(0, 2, 3, 1) if self.channels_last else x).to(TYPES[self.port.type])
        y = torch.from_numpy(
            self.session.run(None, {self.port.name: x.contiguous().numpy()})[0]
        ).float()
        if y.shape != x.shape:
            raise FileError(f"the ONNX network turns shape {tuple(x.shape)} into {tuple(y.shape)}")
        y = y.permute(0, 3, 1, 2) if self.channels_last else y
        y = (y + 1) / 2 if self.signed else y
        return y.flip(1) if self.bgr else y


def _open(path: Path) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise UsageError(
            "this method needs ONNX Runtime, from uieplug's `onnx` extra; "
            "it may not exist yet for this version of Python"
        ) from error
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads.count(), 4
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # its error types share no base
        raise FileError(f"{path} is not an ONNX network that can be run: {error}") from error
    _open_sessions.add(session)
    return session


def _side_files(path: Path) -> list[Path]:
    """The files that hold a network's tensors, where it does not hold them itself."""
    data, names = path.read_bytes(), set()
    for match in SIDE_FILE.finditer(data):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[1]))
        names.add(os.fsdecode(data[match.end() : match.end() + length]))
    return [file for name in sorted(names) if (file := path.parent / name).is_file()]


def _never_close_sessions() -> None:
    """Closing one waits for its threads, which a forked child would do for ever."""
    for session in _open_sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


_open_sessions = weakref.WeakSet[Any]()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_close_sessions)

"""Any exported RGB-to-RGB network, run by ONNX Runtime."""

import ctypes
import os
import re
import weakref
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from uieplug.errors import FileError, UsageError
from uieplug.extras import require
from uieplug.models.conventions import Adapted, Size
from uieplug.models.weights import checked_side
from uieplug.plugin.options import LARGEST_SIDE
from uieplug.plugin.specs import LARGEST_SCALE, Needs
from uieplug.runtime import threads

WORKING_SIZE_KEY, SIZE_MULTIPLE_KEY = "uieplug.working_size", "uieplug.size_multiple"
SCALE_KEY, TILE_KEY = "uieplug.scale", "uieplug.tile"
TYPES = {"tensor(float)": torch.float32, "tensor(float16)": torch.float16}
LARGEST_MULTIPLE = 1024
# In protobuf, the key "location" and the length of its value, wherever in the graph a tensor is.
SIDE_FILE = re.compile(rb"\n\x08location\x12([\x80-\xff]?[\x00-\x7f])")

# By default ONNX Runtime reports its use to its makers, from threads for which a forked child would
# wait on exit. This counts only before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class OnnxNetwork(Adapted):
    def __init__(self, path: Path, *, signed: bool, bgr: bool, size_multiple: int) -> None:
        if size_multiple > LARGEST_MULTIPLE:
            raise UsageError(f"option size_multiple must be at most {LARGEST_MULTIPLE}")
        graph = Graph(path)
        notes = graph.session.get_modelmeta().custom_metadata_map

        def noted(key: str, largest: int = LARGEST_SIDE) -> int | None:
            text = notes.get(key)
            number = int(text) if re.fullmatch("[0-9]{1,18}", text or "") else text
            return checked_side(path, key, number, largest)

        fixed, made = graph.size_of(graph.port), graph.size_of(graph.session.get_outputs()[0])
        checked_side(path, "input size", fixed and max(fixed))
        scale = noted(SCALE_KEY) or (max(made[0] // fixed[0], 1) if fixed and made else 1)
        checked_side(path, "scale", scale, LARGEST_SCALE)
        super().__init__(graph, signed=signed, bgr=bgr, fixed_size=fixed, scale=scale)
        self.graph, self.needs = graph, Needs(scale=scale, tile=noted(TILE_KEY))
        self.weight_files = _side_files(graph.path)
        self.size_multiple = max(size_multiple, noted(SIZE_MULTIPLE_KEY, LARGEST_MULTIPLE) or 1)
        if fixed:
            self.size_multiple = 1
        else:
            self.working_size = noted(WORKING_SIZE_KEY)


class Graph:
    """From (N, 3, H, W) to the first output, whichever way the file lays its pictures out."""

    def __init__(self, path: Path) -> None:
        self.path, self._sessions = path.absolute(), {os.getpid(): _open(path)}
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

    @property
    def session(self) -> Any:
        """A forked child opens its own: it has none of the threads of its parent's."""
        if os.getpid() not in self._sessions:
            self._sessions[os.getpid()] = _open(self.path)
        return self._sessions[os.getpid()]

    def size_of(self, port: Any) -> Size | None:
        """The height and width of an input or an output, if the file fixes them."""
        match port.shape[1:3] if self.channels_last else port.shape[2:]:
            case [int(height), int(width)] if height > 0 and width > 0:
                return height, width
        return None

    def feed(self, picture: Tensor) -> dict[str, Any]:
        x = picture.permute(1, 2, 0) if self.channels_last else picture
        return {self.port.name: x[None].to("cpu", TYPES[self.port.type]).contiguous().numpy()}

    def __call__(self, batch: Tensor) -> Tensor:
        results = [torch.from_numpy(self.session.run(None, self.feed(each))[0]) for each in batch]
        y = torch.cat(results).to(batch)
        return y.permute(0, 3, 1, 2) if self.channels_last and y.ndim == 4 else y


def _open(path: Path) -> Any:
    require("the onnx method", "onnxruntime")
    import onnxruntime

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

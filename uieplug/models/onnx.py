"""Any exported RGB-to-RGB network, run by ONNX Runtime."""

import math
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.errors import FileError, UsageError

WORKING_SIZE_KEY, SIZE_MULTIPLE_KEY = "uieplug.working_size", "uieplug.size_multiple"
TYPES = {"tensor(float)": torch.float32, "tensor(float16)": torch.float16}


class OnnxNetwork:
    """`signed` networks work in [-1, 1]. One of fixed size gets the picture resized to it."""

    def __init__(self, path: Path, *, signed: bool, bgr: bool, size_multiple: int) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise UsageError(
                "this method needs ONNX Runtime, from uieplug's `onnx` extra"
            ) from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
        try:
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its error types share no base
            raise FileError(f"{path} is not an ONNX network that can be run: {error}") from error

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
        self.size_multiple = max(1, size_multiple, int(notes.get(SIZE_MULTIPLE_KEY, 1)))
        noted = notes.get(WORKING_SIZE_KEY)
        self.working_size = (
            math.isqrt(math.prod(self.fixed_size)) if self.fixed_size else noted and int(noted)
        )

    def __call__(self, batch: Tensor) -> Tensor:
        return torch.cat([self._enhance(picture[None]) for picture in batch.cpu()])

    def _enhance(self, picture: Tensor) -> Tensor:
        height, width = size = picture.shape[2:]
        if self.fixed_size in (None, size):
            padding = 0, -width % self.size_multiple, 0, -height % self.size_multiple
            return self._run(F.pad(picture, padding, mode="replicate"))[..., :height, :width]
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

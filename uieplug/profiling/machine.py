"""The hardware and versions that a measurement belongs to."""

import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from uieplug import __version__
from uieplug.ops import native


def machine(device: torch.device) -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return {
        "hardware": {
            "cpu": processor,
            "instruction_set": next(iter(native.INSTRUCTION_SETS), None),
            "threads": torch.get_num_threads(),
            "gpu": torch.cuda.get_device_name(device) if device.type == "cuda" else None,
        },
        "versions": {
            "uieplug": __version__,
            "torch": torch.__version__,
            "python": platform.python_version(),
        },
    }

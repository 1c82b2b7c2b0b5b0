"""The hardware and versions that a measurement belongs to."""

import platform
import re
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from uieplug import __version__
from uieplug.runtime import native, threads


def machine(device: str) -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return {
        "hardware": {
            "cpu": processor,
            "instruction_set": next(iter(native.INSTRUCTION_SETS), None),
            "threads": threads.count(),
            "gpu": _card() if device == "cuda" else None,
        },
        "versions": {
            "uieplug": __version__,
            "torch": version("torch") if find_spec("torch") else None,
            "python": platform.python_version(),
        },
    }


def _card() -> str:
    import torch

    return torch.cuda.get_device_name()

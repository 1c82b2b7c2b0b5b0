import platform
import sys
from importlib.util import find_spec

import click

from uieplug import __version__
from uieplug.errors import UieplugError
from uieplug.plugin.registry import registry

EXTRAS = {
    "heic": "pillow_heif",
    "raw": "rawpy",
    "cluster": "distributed",
    "onnx": "onnxruntime",
    "report": "jinja2 matplotlib",
    "train": "tensorboard huggingface_hub",
}


@click.command()
def doctor() -> None:
    """Check the installation.

    It says whether the C++ and CUDA code runs, or why not, and tries the default method.

    \b
    Example:
      uieplug doctor
    """
    import numpy as np
    import torch

    from uieplug.ops import native
    from uieplug.pipeline import load
    from uieplug.pipeline.devices import card_fault

    def line(topic: str, finding: str) -> None:
        click.echo(f"{topic:<9} {finding}")

    line("uieplug", f"{__version__}, Python {platform.python_version()}, torch {torch.__version__}")
    if "cpu" in native.kernels:
        threads = f"threads: {torch.get_num_threads()}"
        line("CPU", f"native kernels, {next(iter(native.INSTRUCTION_SETS))}, {threads}")
    else:
        line("CPU", f"torch backend, with no kernels: {native.missing['cpu']}")
    if not torch.cuda.is_available():
        line("GPU", "none that PyTorch sees" if torch.version.cuda else "this PyTorch has no CUDA")
    elif fault := card_fault("cuda"):
        line("GPU", f"not used, since a trial on it failed: {fault}")
    elif "cuda" in native.kernels:
        line("GPU", f"{torch.cuda.get_device_name()}, native kernels")
    else:
        line("GPU", f"{torch.cuda.get_device_name()}, torch backend: {native.missing['cuda']}")

    present = {extra: all(map(find_spec, modules.split())) for extra, modules in EXTRAS.items()}
    line(
        "Extras",
        ", ".join(f"{extra} {'yes' if there else 'no'}" for extra, there in present.items()),
    )
    problems = registry().problems
    line("Plugins", "; ".join(problems) or "all loaded")
    try:
        enhancer = load()
        enhancer(np.random.default_rng(0).integers(0, 200, (300, 400, 3), np.uint8))
    except UieplugError as error:
        line("Check", f"failed: {error}")
        sys.exit(1)
    line("Check", f"{enhancer.method.label} ran on {enhancer.device}, {enhancer.backend} backend")
    sys.exit(1 if problems else 0)

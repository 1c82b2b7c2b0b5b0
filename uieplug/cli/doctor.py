import platform
import sys
from importlib.util import find_spec

import click

from uieplug import __version__
from uieplug.errors import UieplugError
from uieplug.extras import EXTRAS, how_to_get
from uieplug.plugin.registry import registry


@click.command()
def doctor() -> None:
    """Check the installation.

    It says whether the C++ and CUDA code runs, or why not, and tries the default method.

    \b
    Example:
      uieplug doctor
    """
    import numpy as np

    from uieplug.pipeline import load
    from uieplug.runtime import native, threads

    def line(topic: str, finding: str) -> None:
        click.echo(f"{topic:<9} {finding}")

    line("uieplug", f"{__version__}, Python {platform.python_version()}")
    if "cpu" in native.kernels:
        instruction_set = next(iter(native.INSTRUCTION_SETS))
        line("CPU", f"native kernels, {instruction_set}, threads: {threads.count()}")
    else:
        line("CPU", f"plain backend, with no kernels: {native.missing['cpu']}")
    line("GPU", _gpu() if find_spec("torch") else f"using one needs {how_to_get('torch')}")
    line("Video", _video())

    present = {extra: all(map(find_spec, libraries)) for extra, libraries in EXTRAS.items()}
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


def _video() -> str:
    from fractions import Fraction

    from uieplug.media.video.encoders import HARDWARE, Encoding, working_hardware
    from uieplug.media.video.frames import BT709, LIMITED_RANGE, FrameFormat
    from uieplug.media.video.settings import VideoSettings

    format = FrameFormat(1280, 720, 8, BT709, LIMITED_RANGE, BT709, BT709, None)
    rate, usual = Fraction(30), VideoSettings()
    encoding = Encoding(format, "mp4", rate, 1 / rate, usual.crf, usual.speed)
    names = [encoder.name for codec in HARDWARE for encoder in working_hardware(codec, encoding)]
    return f"--encoder auto can use {', '.join(names)}" if names else "no hardware encoder works"


def _gpu() -> str:
    import torch

    from uieplug.ops import native
    from uieplug.pipeline.devices import card_fault

    pytorch = f"PyTorch {torch.__version__}"
    if not torch.cuda.is_available():
        return f"none that {pytorch} sees" if torch.version.cuda else f"{pytorch} has no CUDA"
    if fault := card_fault("cuda"):
        return f"not used by {pytorch}, since a trial on it failed: {fault}"
    card = f"{torch.cuda.get_device_name()}, {pytorch}"
    if "cuda" in native.kernels:
        return f"{card}, native kernels"
    return f"{card}, plain backend: {native.missing['cuda']}"

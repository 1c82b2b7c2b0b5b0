"""The options of every command that runs a method."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from uieplug.plugin.registry import DEFAULT_METHOD

F = TypeVar("F", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


class _FolderToFill(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "-":
            self.fail("- means standard output, which cannot hold a folder", param, ctx)
        return super().convert(value, param, ctx)


FOLDER = _FolderToFill(file_okay=False, path_type=Path)
SIZE = "N|WxH"
overwrite = click.option(
    "--overwrite", is_flag=True, help="Also replace files that are not earlier ones of their kind."
)


def seconds(text: str) -> float:
    """A number, or a time as players show it."""
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d*)?)", text):
        return 3600 * float(clock[1] or 0) + 60 * float(clock[2]) + float(clock[3])
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither seconds nor a time such as 1:35") from None


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _to_mapping(
    ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{wrong[0]!r} is not {param.metavar}")
    return dict(pair.split("=", 1) for pair in pairs)


def key_values(flag: str, name: str, help: str, metavar: str = "KEY=VALUE") -> Callable[[F], F]:
    return click.option(flag, name, multiple=True, metavar=metavar, callback=_to_mapping, help=help)


method = click.option(
    "--method",
    metavar="NAME",
    help=f"A name from `uieplug plugins`, or FILE.py:Name.  [default: {DEFAULT_METHOD}]",
)
methods = click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME[=FILE]",
    help=f"Repeatable; FILE is its weights. NAME may be X.py:Name.  [default: {DEFAULT_METHOD}]",
)
preset = click.option("--preset", metavar="NAME", help="A variant of the method, such as paper.")
method_options = key_values("--option", "options", "One of the method's own options.")
variant = together(
    preset,
    click.option("--weights", type=EXISTING_FILE, help="Trained weights for the method."),
    method_options,
)
strength = click.option(
    "--strength",
    type=click.FloatRange(0, 1),
    default=1.0,
    show_default=True,
    help="How much of the method's change to keep.",
)
resolution = click.option(
    "--resolution",
    default="auto",
    show_default=True,
    metavar="auto|native|N",
    help="Shrink what the method sees to the area of N×N pixels; native never shrinks.",
)
machine = together(
    click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        default="auto",
        show_default=True,
        help="Where the method runs.",
    ),
    click.option(
        "--threads", type=click.IntRange(1, 1024), help="CPU threads.  [default: all cores]"
    ),
)
BACKENDS = click.Choice(["auto", "native", "plain", "torch"])
backend = click.option(
    "--backend",
    type=BACKENDS,
    metavar="auto|native|plain",
    default="auto",
    show_default=True,
    help="native is the C++ and CUDA code; plain, or torch, is NumPy and PyTorch.",
)


def _known_encoder(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    if name not in (None, "auto"):
        from uieplug.media.video.encoders import codec_of

        codec_of(name)
    return name


encoder = click.option(
    "--encoder",
    metavar="auto|NAME",
    callback=_known_encoder,
    help="auto takes a hardware encoder that works; NAME is FFmpeg's.  [default: x264 or x265]",
)
running = together(variant, strength, resolution, backend, machine)
seed = click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)

"""The options of the Grade, finishing and cropping, and the Edit that a command's options make."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from uieplug.cli.options import EXISTING_FILE, FILE, together
from uieplug.errors import FileError
from uieplug.files import is_same_file
from uieplug.output_file import OutputFile

if TYPE_CHECKING:
    from uieplug.correction.grade import Grade
    from uieplug.pipeline.devices import Machine
    from uieplug.pipeline.edit import Edit

CONTROLS = {
    "exposure": "Brighter, from -3 to 3.",
    "contrast": "More contrast, from -1 to 1.",
    "shadows": "Lighter shadows, from -1 to 1.",
    "highlights": "Lighter or, below 0, darker highlights; from -1 to 1.",
    "dehaze": "Far things more like near ones or, below 0, more depth; from -1 to 1.",
    "warmth": "Warmer, from -3 to 3.",
    "tint": "More magenta or, below 0, more green; from -3 to 3.",
    "saturation": "More colourful, from -1 (grey) to 1.",
    "water_blue": "Open water of a deeper blue, from -1 to 1.",
}
FINISHING = {
    "despeckle": "How thoroughly to take out backscatter and marine snow.",
    "denoise": "How much of the colour noise to take out.",
    "denoise_luma": "How much of the noise in brightness to take out.",
    "sharpen": "How much to sharpen detail.",
}


def _share(name: str, help: str) -> Callable[[Any], Any]:
    flag, kind = f"--{name.replace('_', '-')}", click.FloatRange(0, 1)
    return click.option(flag, type=kind, default=0.0, metavar="X", help=help)


def _control(name: str, help: str) -> Callable[[Any], Any]:
    metavar = "STOPS" if name == "exposure" else "X"
    return click.option(f"--{name.replace('_', '-')}", type=float, metavar=metavar, help=help)


options = together(
    *(_control(name, help) for name, help in CONTROLS.items()),
    click.option(
        "--grade",
        type=EXISTING_FILE,
        help="Read the settings above from a file; options override it.",
    ),
    click.option("--save-grade", type=FILE, help="Save those settings, as JSON."),
    *(_share(name, help) for name, help in FINISHING.items()),
    click.option(
        "--crop",
        metavar="WxH+X+Y",
        help="Keep this part, in pixels of the upright picture after any straightening.",
    ),
    click.option(
        "--straighten",
        type=float,
        default=0.0,
        metavar="DEGREES",
        help="Turn clockwise, from -45 to 45, and cut the empty corners away.",
    ),
)


def edit_of(arguments: dict[str, Any], overwrite: bool) -> tuple["Edit", "Machine"]:
    """It uses all of `arguments` up, and saves the Grade if asked."""
    from uieplug.correction.grade import Grade
    from uieplug.pipeline.devices import Machine
    from uieplug.pipeline.edit import Edit, MethodChoice

    take = arguments.pop
    machine = Machine(take("device"), take("backend"), take("threads"))
    weights = (path := take("weights")) and path.absolute()  # for a cluster's workers
    method = MethodChoice(
        take("method"), take("preset"), weights, take("options"), take("resolution")
    )
    given = {name: value for name in CONTROLS if (value := take(name)) is not None}
    source, target = take("grade"), take("save_grade")
    edit = Edit(
        method, grade=replace(Grade.read(source) if source else Grade(), **given), **arguments
    )
    if target:
        is_updated = bool(source and is_same_file(target, source))
        _save(edit.grade, target, overwrite or is_updated)
    return edit, machine


def _save(grade: "Grade", path: Path, overwrite: bool) -> None:
    file = OutputFile(path, overwrite)
    if path.exists() and not file.is_stream:
        try:
            saved = grade.read(path)
        except FileError:  # such as a photo, named by a slip
            raise FileError(f"{path} exists and is not a Grade, so it is left alone") from None
        if saved == grade:
            return
        if not overwrite:
            raise FileError(f"{path} holds another Grade; --overwrite replaces it")
    file.write(grade.to_json())

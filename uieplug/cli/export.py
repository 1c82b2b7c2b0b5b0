from pathlib import Path

import click

from uieplug.cli import options
from uieplug.cli.shell import say
from uieplug.errors import FileError
from uieplug.files import write_atomically


@click.command()
@options.method
@click.option(
    "-o", "--out", required=True, type=options.FILE, metavar="FILE.onnx", help="The file to write."
)
@click.option("--overwrite", is_flag=True, help="Replace it if it exists.")
@options.variant
def export(
    method: str | None,
    out: Path,
    overwrite: bool,
    preset: str | None,
    weights: Path | None,
    options: dict[str, str],
) -> None:
    """Write a method's network as ONNX, with free height and width.

    \b
    Example:
      uieplug export --method utr -o utr.onnx
    """
    if out.exists() and weights and out.samefile(weights):
        raise FileError(f"{out} is an input, and is never replaced")
    if out.exists() and not overwrite:
        raise FileError(f"{out} exists already; --overwrite replaces it")

    from uieplug.pipeline.export import to_onnx
    from uieplug.pipeline.method import Method

    write_atomically(out, to_onnx(Method.choose(method, preset, weights, options)))
    say(f"Wrote {out}")

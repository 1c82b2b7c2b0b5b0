from pathlib import Path

import click

from uieplug.cli import options
from uieplug.cli.shell import say
from uieplug.extras import require
from uieplug.output_file import OutputFile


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
    file = OutputFile(out, overwrite, inputs=[weights])
    file.check()
    require("exporting", "torch", "onnx", "onnxscript")

    from uieplug.pipeline.export import to_onnx
    from uieplug.pipeline.method import Method

    file.write(to_onnx(Method.choose(method, preset, weights, options)))
    say(f"Wrote {file}")

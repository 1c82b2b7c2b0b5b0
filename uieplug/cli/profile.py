import json
import sys
from itertools import product
from pathlib import Path
from typing import Any

import click
from rich.table import Table

from uieplug.cli import options
from uieplug.cli.shell import beside, printable, say
from uieplug.cli.terminal.consoles import out, show_table
from uieplug.errors import FileError, PluginError, TooLargeError
from uieplug.output_file import OutputFile
from uieplug.plugin.options import parse_size

EARLIER = "an earlier profile", rb'\[\s*(\]\s*\Z|\{\s*"label": .*"peak_memory_mb": )'


@click.command()
@options.methods
@click.option(
    "--size",
    "sizes",
    multiple=True,
    default=["256x256"],
    show_default=True,
    metavar=options.SIZE,
    help="Repeatable.",
)
@click.option(
    "--runs", type=click.IntRange(1), help="Timed runs.  [default: a second's worth, at least 5]"
)
@click.option(
    "--breakdown", is_flag=True, help="Also show each module, and each stage from file to file."
)
@click.option(
    "--json",
    "json_file",
    type=options.FILE,
    help="Write all of it, with the hardware and versions.",
)
@options.overwrite
@options.variant
@options.strength
@options.resolution
@click.option(
    "--backend",
    "backends",
    type=options.BACKENDS,
    metavar="auto|native|plain",
    multiple=True,
    default=["auto"],
    show_default=True,
    help="Repeatable.",
)
@options.machine
def profile(
    methods: tuple[str, ...],
    sizes: tuple[str, ...],
    runs: int | None,
    breakdown: bool,
    json_file: Path | None,
    overwrite: bool,
    preset: str | None,
    weights: Path | None,
    options: dict[str, str],
    strength: float,
    resolution: str,
    backends: tuple[str, ...],
    device: str,
    threads: int | None,
) -> None:
    """Measure methods' size, arithmetic, latency and memory. Untrained ones get random weights.

    \b
    Example:
      uieplug profile --method mcfr --method utr --size 1920x1080
    """
    from uieplug.media.pixels import check_size
    from uieplug.pipeline import Enhancer
    from uieplug.pipeline.method_list import choose_methods
    from uieplug.profiling.profile import profile as measure
    from uieplug.runtime.threads import use as use_threads

    shapes = [parse_size(word) for word in sizes]
    for size in shapes:
        check_size(*size)
    file = json_file and OutputFile(json_file, overwrite, EARLIER, [weights])
    if file:
        file.check()
    use_threads(threads)
    rows, failed = [], False
    chosen = choose_methods([*dict.fromkeys(methods)], preset, weights, options, untrained_ok=True)
    for (key, (method, *_)), backend in product(chosen, backends):
        try:
            enhancer = Enhancer(method, device, backend, resolution, strength, untrained_ok=True)
            label = method.label.replace(method.spec.name, key, 1)
            for size in shapes:
                figures = measure(enhancer, *size, runs, breakdown=breakdown or bool(json_file))
                rows.append({"label": label, **figures})
        except (PluginError, TooLargeError, FileError) as error:
            say(error)
            failed = True
    if rows:
        with beside(json_file):
            _show(rows, breakdown)
    if file:
        file.write(json.dumps(rows, indent=2).encode())
    sys.exit(1 if failed else 0)


def _count(number: int | None) -> str:
    if number is None:
        return "unknown"
    units = ((10**9, "G"), (10**6, "M"), (10**3, "k"))
    return next(
        (f"{number / unit:.2f} {name}" for unit, name in units if number >= unit), str(number)
    )


def _show(rows: list[dict[str, Any]], breakdown: bool) -> None:
    table = Table(
        "Method",
        "Size",
        "Backend",
        "Parameters",
        "MACs",
        "FLOPs",
        "Median ms",
        "p95 ms",
        "Frames/s",
        "Peak MB",
        box=None,
    )
    for row in rows:
        figures = (
            row["latency_ms"]["median"],
            row["latency_ms"]["p95"],
            row["frames_per_second"],
            row["peak_memory_mb"],
        )
        counts = (_count(row[key]) for key in ("parameters", "macs", "flops"))
        table.add_row(
            printable(row["label"]),
            row["size"],
            row["backend"],
            *counts,
            *(f"{figure:.1f}" for figure in figures),
        )
    show_table(table)
    hardware = rows[0]["hardware"]
    out.print(
        f"On {hardware['gpu'] or hardware['cpu']}, threads: {hardware['threads']}; "
        "from array in to array out."
    )
    for row in rows if breakdown else ():
        out.print(
            f"\n{printable(row['label'])} at {row['size']}, {row['backend']}; "
            f"the network sees {row['network_size']}"
        )
        table = Table("Module", "Parameters", "MACs", "ms", box=None)
        for part in row["modules"]:
            table.add_row(
                part["name"], _count(part["parameters"]), _count(part["macs"]), f"{part['ms']:.2f}"
            )
        if row["modules"]:
            show_table(table)
        out.print(
            "From file to file, ms: "
            + ", ".join(f"{stage} {ms:.1f}" for stage, ms in row["stages_ms"].items())
        )

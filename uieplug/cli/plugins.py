import json
from typing import Any

import click
from rich.table import Table

from uieplug.cli.terminal.consoles import out
from uieplug.plugin import EnhancerSpec, MetricSpec
from uieplug.plugin.registry import Registered, registry


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with options and citations too.")
def plugins(as_json: bool) -> None:
    """List the installed methods and metrics.

    \b
    Example:
      uieplug plugins --json
    """
    enhancers = [_enhancer(entry) for entry in registry().enhancers.entries()]
    metrics = [_metric(entry) for entry in registry().metrics.entries()]
    if as_json:
        listing = {"enhancers": enhancers, "metrics": metrics, "problems": registry().problems}
        click.echo(json.dumps(listing, indent=2))
        return

    table = Table("Method", "Presets", "Package", "Summary", box=None)
    for row in enhancers:
        table.add_row(row["name"], ", ".join(row["presets"]), row["package"], row["summary"])
    out.print(table, "")
    table = Table("Metric", "Better", "Reference", "Package", "Summary", box=None)
    for row in metrics:
        reference = "needed" if row["needs_reference"] else ""
        table.add_row(row["name"], row["better"], reference, row["package"], row["summary"])
    out.print(table)


def _facts(entry: Registered[Any], *fields: str) -> dict[str, Any]:
    facts = {name: getattr(entry.spec, name) for name in ("name", "summary", "citation", *fields)}
    return facts | {"package": f"{entry.package} {entry.version}"}


def _enhancer(entry: Registered[EnhancerSpec]) -> dict[str, Any]:
    default = entry.spec.variant(None)
    return _facts(entry, "revision", "arrays", "scale", "tile", "min_size", "size_multiple") | {
        "presets": list(entry.spec.presets),
        "options": dict(default.options),
        "working_size": default.working_size,
        "trainable": default.recipe is not None,
        "needs_weights": entry.spec.needs_weights and default.weights is None,
    }


def _metric(entry: Registered[MetricSpec]) -> dict[str, Any]:
    return _facts(entry, "needs_reference", "better", "default")

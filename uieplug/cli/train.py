import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click
from click.core import ParameterSource

from uieplug.cli import options
from uieplug.cli.help import Grouped
from uieplug.cli.shell import Several, TakesSeveral, on_terminal, say
from uieplug.cli.terminal.bars import Bars, progress_bar
from uieplug.errors import UsageError
from uieplug.plugin.recipe import SETTINGS_HELP, Recipe
from uieplug.plugin.specs import resolve

if TYPE_CHECKING:
    from uieplug.training.loop import Report

HEADINGS = {
    "--config": "The run",
    "--method": "The method",
    "--data": "Data",
    "--steps": "Learning",
    "--val": "Validation and the log",
    "--workers": "Running",
}


class _TrainCommand(TakesSeveral, Grouped):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name, preset = (ctx.params.get(key) for key in ("method", "preset"))
        recipe, whose = Recipe, "the plain recipe's; --method NAME --help gives a method's"
        if isinstance(name, str):
            recipe, whose = (
                _recipe(name, preset if isinstance(preset, str) else None),
                f"for {name}",
            )
        with formatter.section(f"Settings, with their defaults ({whose})"):
            formatter.write_dl(
                [
                    (f"{key}={json.dumps(value)}", SETTINGS_HELP.get(key, "This recipe's own"))
                    for key, value in recipe.all_defaults().items()
                ]
            )


def _recipe(name: str, preset: str | None) -> type[Recipe]:
    from uieplug.pipeline.method import Method

    method = Method.choose(name, preset, None, {}, shipped=False, untrained_ok=True)
    if not (recipe := method.recipe or method.load(untrained_ok=True)[0].recipe):
        raise UsageError(f"{name} declares no recipe, so it cannot be trained")
    return cast(type[Recipe], resolve(recipe))


@click.command(cls=_TrainCommand, headings=HEADINGS)
@click.option(
    "--config",
    type=options.EXISTING_FILE,
    metavar="FILE.toml",
    help="Holds any of these options. Those on the command line win.",
)
@click.option("--out", type=click.Path(file_okay=False), help="Gets weights.safetensors.")
@click.option(
    "--resume",
    is_flag=False,
    flag_value="",
    metavar="[DIR]",
    help="Go on with the run in DIR or --out, as it was set up.",
)
@options.seed
@click.option(
    "--method", is_eager=True, metavar="NAME", help="One that has a recipe, or FILE.py:Name."
)
@click.option("--preset", is_eager=True, metavar="NAME", help="A variant, such as paper.")
@click.option(
    "--weights",
    metavar="FILE|shipped",
    help="Weights to start from; `shipped` means those that the method comes with.",
)
@options.method_options
@click.option(
    "--data",
    cls=Several,
    metavar="DIR...",
    help="Paired sets or folders of underwater photos. DIR@LIST takes only the names in LIST.",
)
@click.option(
    "--clean", cls=Several, metavar="DIR...", help="Photos taken in air, for the water model."
)
@click.option(
    "--labels",
    metavar="DIR",
    help="From `uieplug label`.  [default: the Scene that the default network finds]",
)
@click.option("--skip-bad", is_flag=True, help="Name unusable pictures and train without them.")
@click.option("--steps", type=click.IntRange(1), help="[default: the recipe's]")
@click.option(
    "--batch-size", type=click.IntRange(1), help="Over all processes.  [default: the recipe's]"
)
@click.option("--size", metavar=options.SIZE, help="Of a sample.  [default: the recipe's]")
@options.key_values("--setting", "settings", "Any other of the settings below.")
@click.option(
    "--ema",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="DECAY",
    help="Validate and save a moving average of the weights, as with 0.999.",
)
@click.option(
    "--precision",
    type=click.Choice(["float32", "bfloat16", "float16"]),
    default="float32",
    show_default=True,
    help="The last two are mixed precision.",
)
@click.option("--val", metavar="DIR", help="A set that picks best.safetensors.")
@click.option(
    "--val-every",
    type=click.IntRange(1),
    metavar="STEPS",
    help="[default: a tenth of the run, at most 1000]",
)
@click.option("--val-metric", metavar="NAME", help="Any metric, or FILE.py:name.  [default: psnr]")
@click.option(
    "--val-size",
    metavar=f"{options.SIZE}|native",
    help="[default: 256, or native with native_crop]",
)
@click.option(
    "--log-every", type=click.IntRange(1), metavar="STEPS", help="For train.log.  [default: 100]"
)
@click.option(
    "--workers",
    type=click.IntRange(0, 256),
    help="Processes that make batches.  [default: up to 8 for a GPU, else 0]",
)
@options.backend
@options.machine
@click.pass_context
def train(ctx: click.Context, /, config: Path | None, resume: str | None, **values: Any) -> None:
    """Train or fine-tune a method on your own pictures.

    \b
    Examples:
      uieplug train --method mcfr --data pairs --out run
      uieplug train --config paper.toml --seed 1 --out runs/1
      uieplug train --resume runs/1
    """
    from uieplug.training.config_file import choose_config

    given: dict[str, Any] = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in values.items()
        if ctx.get_parameter_source(key) == ParameterSource.COMMANDLINE
    }
    if resume and Path(given.setdefault("out", resume)) != Path(resume):
        raise UsageError("--resume and --out name different folders; a run goes on in its own")
    chosen = choose_config(given, config, resume is not None)

    from uieplug.training.distributed import is_main_process
    from uieplug.training.loop import train_as_configured

    with progress_bar() as bar:
        report = reporting_steps(bar, visible=is_main_process())
        result = train_as_configured(chosen, resume is not None, report)
    if is_main_process():
        say(f"Wrote {result}")


def reporting_steps(bar: Bars, visible: bool) -> "Report":
    """On the bar or, without a terminal, in ten lines."""
    task = bar.add_task("reading the pictures", total=None, visible=visible)

    def report(done: int, total: int, figures: Mapping[str, float]) -> None:
        from uieplug.training.logs import as_text

        bar.update(task, completed=done, total=total, description=as_text(figures), visible=True)
        if not on_terminal() and done % max(1, total // 10) == 0:
            say(f"step {done} of {total}: {as_text(figures)}")

    return report

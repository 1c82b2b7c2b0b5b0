from collections.abc import Mapping
from typing import Any

import click

from uieplug.cli import options
from uieplug.cli.bars import progress_bar
from uieplug.cli.shell import Several, TakesSeveral, on_terminal, say


@click.command(cls=TakesSeveral)
@click.option("--method", required=True, metavar="NAME", help="Any method that has a recipe.")
@click.option(
    "--data",
    cls=Several,
    required=True,
    metavar="DIR...",
    help="Paired sets or folders of underwater photos. DIR@LIST takes only the names in LIST.",
)
@click.option("--out", required=True, type=options.FOLDER, help="Gets weights.safetensors.")
@click.option(
    "--clean", cls=Several, metavar="DIR...", help="Photos taken in air, for the water model."
)
@click.option(
    "--val", "validation", metavar="DIR", help="A paired set that picks best.safetensors."
)
@click.option("--steps", type=click.IntRange(1), help="[default: the recipe's]")
@click.option(
    "--batch-size", type=click.IntRange(1), help="Over all processes.  [default: the recipe's]"
)
@options.key_values("--setting", "settings", "Any other of the recipe's settings.")
@click.option(
    "--precision",
    type=click.Choice(["float32", "bfloat16", "float16"]),
    default="float32",
    show_default=True,
    help="The last two are mixed precision.",
)
@options.seed
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint, if there is one.")
@click.option("--skip-bad", is_flag=True, help="Name unusable pictures and train without them.")
@options.preset
@click.option(
    "--weights",
    metavar="FILE|shipped",
    help="Weights to start from; `shipped` means those that the method comes with.",
)
@options.method_options
@options.backend
@options.machine
def train(
    steps: int | None,
    batch_size: int | None,
    settings: dict[str, Any],
    weights: str | None,
    device: str,
    backend: str,
    threads: int | None,
    **config: Any,
) -> None:
    """Train or fine-tune a method on your own pictures.

    \b
    Example:
      uieplug train --method mcfr --data pairs --out run
    """
    from uieplug.ops import use_backend
    from uieplug.pipeline.devices import choose_device, explaining_memory
    from uieplug.runtime.threads import use as use_threads
    from uieplug.training import loop
    from uieplug.training.config import Config, starting_weights
    from uieplug.training.distributed import is_main_process

    use_threads(threads)
    start = starting_weights(weights, config["method"], config["preset"]) if weights else None
    settings |= {
        key: value for key, value in (("steps", steps), ("batch_size", batch_size)) if value
    }
    advice = "try a lower --batch-size or --setting size=..."
    with progress_bar() as bar, use_backend(backend), explaining_memory(advice):
        task = bar.add_task("reading the pictures", total=None, visible=is_main_process())

        def report(done: int, total: int, figures: Mapping[str, float]) -> None:
            note = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
            bar.update(task, completed=done, total=total, description=note)
            if not on_terminal() and done % max(1, total // 10) == 0:
                say(f"step {done} of {total}: {note}")

        result = loop.train(
            Config(settings=settings, start_from=start, **config), choose_device(device), report
        )
    if is_main_process():
        say(f"Wrote {result}")

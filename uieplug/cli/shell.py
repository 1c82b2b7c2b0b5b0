"""What all commands share: messages and exit statuses."""

import atexit
import gc
import io
import logging
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import click

from uieplug.cli.memory import limited_to_free_memory
from uieplug.errors import UieplugError, UsageError
from uieplug.extras import is_optional, unimportable

SECONDS_TO_START = 1.0


def printable(text: object) -> str:
    """With control characters and undecodable bytes escaped: file names can hold both."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: ascii(c[0])[1:-1], str(text))


def say(message: object) -> None:
    """One line on standard error, above any progress bar."""
    if sys.stderr:  # a service may be started without one
        sys.stderr.write(f"{printable(message)}\n")
        sys.stderr.flush()


def on_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


def beside(*outputs: Path | None) -> AbstractContextManager[object]:
    """What is printed within goes to standard error if one of these files takes standard output."""
    return redirect_stdout(sys.stderr) if Path("-") in outputs else nullcontext()


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def _showing_messages() -> Iterator[None]:
    logger, handler = logging.getLogger("uieplug"), _Messages()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _spare_collections() -> None:
    """Python searches for cycles all through the imports and again at exit, and finds next to none.

    That would be a tenth of one photo's time.
    """
    gc.disable()
    timer = threading.Timer(SECONDS_TO_START, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)


class QuickExit(SystemExit):
    """Success, with all output flushed and nobody else's code run that may have left a file open.

    So Python need not take its modules apart, which is a fifteenth of one photo's time.
    """


def _prepare_streams() -> None:
    """Windows's console takes any letter, but Python gives its pipes and files a code page."""
    is_coded = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if is_coded else None, errors="backslashreplace")


class MainCommand(click.Group):
    """Turns the user's errors into one line, and status 2 for a wrong call or else 1."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if sys.platform == "win32" and command:
            from uieplug.windows import expanded

            options = (each for each in command.params if isinstance(each, click.Option))
            single = (each for each in options if not (each.is_flag or isinstance(each, Several)))
            words = expanded(words, {flag for each in single for flag in each.opts})
        return name, command, words

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        """The program's own entry. Tests call `main`, where an unforeseen error must fail them."""
        _prepare_streams()
        # Or each of NumPy's and OpenCV's BLAS threads spins for a tenth of a second on import.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
        if "OMP_WAIT_POLICY" not in os.environ:  # idle kernel threads would spin beside the encoder
            os.environ.setdefault("GOMP_SPINCOUNT", "10000")
        _spare_collections()
        try:
            return super().__call__(*arguments, windows_expand_args=False, **settings)
        except Exception as error:
            if os.environ.get("UIEPLUG_TRACEBACK"):
                raise
            say(f"Error: {type(error).__name__}: {error} (UIEPLUG_TRACEBACK=1 shows where)")
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _showing_messages(), limited_to_free_memory():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (UieplugError, OSError) as error:
            say(f"Error: {error}")
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except ImportError as error:
            if not is_optional(error):
                raise
            say(f"Error: {unimportable(f'uieplug {ctx.invoked_subcommand}', error)}")
            sys.exit(2)
        except MemoryError:
            say("Error: out of memory")
            sys.exit(1)
        except KeyboardInterrupt:
            say("Stopped.")
            sys.exit(130)


class Several(click.Option):
    """An option that takes every value up to the next option: `--data a b`."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        settings["multiple"] = True
        super().__init__(*arguments, **settings)

    def continues_with(self, word: str) -> bool:
        if isinstance(self.type, click.Choice):
            return word.upper() in self.type.choices
        return not word.startswith("-")


class TakesSeveral(click.Command):
    """A command with `Several` options, which click itself would want repeated."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {flag: p for p in self.params if isinstance(p, Several) for flag in p.opts}
        words: list[str] = []
        for word in args:
            if len(words) > 1 and words[-2] in options and options[words[-2]].continues_with(word):
                words.append(words[-2])
            words.append(word)
        return super().parse_args(ctx, words)

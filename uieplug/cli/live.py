import os
import time
from typing import TYPE_CHECKING, Any, NoReturn

import click
from rich.live import Live
from rich.text import Text

from uieplug.cli import grade, options
from uieplug.cli.help import Grouped
from uieplug.cli.shell import say
from uieplug.cli.terminal.consoles import err
from uieplug.errors import FileError
from uieplug.media.live.addresses import Address
from uieplug.media.live.signals import stopping

if TYPE_CHECKING:
    from uieplug.jobs.live import Figures

SECONDS_BETWEEN_LINES = 5  # where standard error is a log, not a terminal
SECONDS_TO_CLOSE = 0.2
NOTHING_SENT = "no frame was sent"


# Extra words are refused here: click's own message would repeat them, password and all.
@click.command(
    cls=Grouped,
    headings={
        "--out": "The output",
        "--exposure": "Your own adjustments (the Grade, finishing and cropping)",
        "--method": "The method",
        "--backend": "Running",
    },
    context_settings={"allow_extra_args": True},
)
@click.argument("source")
@click.option(
    "-o",
    "--out",
    "sink",
    required=True,
    metavar="SINK",
    help="udp://, rtsp://, a video file, or - for standard output.",
)
@click.option(
    "--crf",
    type=click.IntRange(0, 51),
    default=23,
    show_default=True,
    help="Quality; lower is better.",
)
@options.encoder
@click.option("--overwrite", is_flag=True, help="Replace an existing recording.")
@grade.options
@options.method
@options.running
def live(
    source: str, sink: str, crf: int, encoder: str | None, overwrite: bool, **arguments: Any
) -> None:
    """Enhance a live stream, until Ctrl-C.

    SOURCE is udp://HOST:PORT with RTP or MPEG-TS, an .sdp file, rtsp://..., http://... with MJPEG,
    a camera such as 0 or /dev/video0, or a video file, which is played in real time.

    An address with a user name and no password takes it from UIEPLUG_SOURCE_PASSWORD or
    UIEPLUG_SINK_PASSWORD, where other users cannot see it.

    \b
    Examples:
      uieplug live udp://0.0.0.0:5600 -o udp://127.0.0.1:5000
      uieplug live rtsp://camera/stream -o dive.mkv
    """
    if click.get_current_context().args:
        raise click.UsageError("there must be one SOURCE; the sink follows -o")
    origin = Address.parse(source, os.environ.get("UIEPLUG_SOURCE_PASSWORD"))
    target = Address.parse(sink, os.environ.get("UIEPLUG_SINK_PASSWORD"))

    from uieplug.jobs.live import Stream
    from uieplug.pipeline import Enhancer

    enhancer = Enhancer.of(*grade.edit_of(arguments, overwrite))
    stream = Stream(origin, target, enhancer, crf=crf, overwrite=overwrite, encoder=encoder)
    status = Live(console=err, transient=True, auto_refresh=False, redirect_stdout=False)
    shown = time.monotonic()

    def report(figures: "Figures") -> None:
        nonlocal shown
        if time.monotonic() - shown > (0.5 if err.is_terminal else SECONDS_BETWEEN_LINES):
            shown = time.monotonic()
            status.update(Text(_line(figures)), refresh=True) if err.is_terminal else say(
                _line(figures)
            )

    def give_up() -> NoReturn:
        """A reader has stopped reading, or the method is in the middle of a slow frame."""
        fault = None if stream.figures.sent else NOTHING_SENT
        try:
            if not stream.sink.close(SECONDS_TO_CLOSE) and target.scheme == "file":
                fault = f"{target} takes no more data, and may lack its last seconds"
        except FileError as error:
            fault = str(error)
        status.stop()
        say(_line(stream.figures))
        if fault:
            say(f"Error: {fault}")
        os._exit(1 if fault else 0)

    with stopping(stream.stop, give_up), status:
        err.show_cursor()  # a kill must not leave it hidden
        stream.run(report)
    say(_line(stream.figures))
    if not stream.figures.sent:
        raise click.ClickException(NOTHING_SENT)


def _line(figures: "Figures") -> str:
    frames = f"{figures.sent} frames, {figures.rate:.1f} a second, {figures.dropped} dropped"
    lost = f", {figures.lost_packets} packets lost" if figures.lost_packets else ""
    return f"{frames}{lost}, p95 delay {1000 * figures.p95_delay:.0f} ms"

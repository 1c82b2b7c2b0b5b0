import threading
from pathlib import Path

import click
from click.core import ParameterSource

from uieplug.cli import options
from uieplug.cli.shell import on_terminal, say


@click.command()
@click.argument("folder", required=False, type=options.EXISTING_FOLDER)
@click.option(
    "-o",
    "--out",
    default="enhanced",
    show_default=True,
    type=options.FOLDER,
    metavar="OUT",
    help="The folder for exports, which also keeps the edits.",
)
@click.option(
    "--browse",
    is_flag=True,
    help="Open a start page, on which to choose the folder and where its results go.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1.  [default: the same as last time, or any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@options.encoder
def studio(
    folder: Path | None,
    out: Path,
    browse: bool,
    port: int | None,
    no_browser: bool,
    encoder: str | None,
) -> None:
    """See, adjust and export a folder's pictures in the browser.

    FOLDER is the current one by default. With --browse, it is where browsing begins. The first line
    printed is the page's address, with its token. Edits are saved as they are made, and Quit in the
    page or Ctrl-C ends the studio.

    \b
    Examples:
      uieplug studio --browse
      uieplug studio dive -o enhanced
    """
    from uieplug.studio.address import PageAddress, listen, listen_as_before
    from uieplug.studio.trips import Trips

    if browse:
        from uieplug.studio.start.places import Places

        if click.get_current_context().get_parameter_source("out") is not ParameterSource.DEFAULT:
            raise click.UsageError("with --browse, the start page asks where results go; drop -o")
        trips, key = Trips(Places(folder), encoder), str(Path.home())
    else:
        key = (trips := Trips(encoder=encoder)).open(folder or Path(), out)
    with listen_as_before(key) if port is None else listen(port) as listener:
        address = PageAddress(listener.getsockname()[1])
        click.echo(address.page)
        where = "" if browse else f"Edits and exports go into {out.absolute()}. "
        say(f"{where}Ctrl-C ends the studio.")
        if not no_browser:
            threading.Thread(target=_open_browser, args=[address.entrance], daemon=True).start()

        from uieplug.studio.server import Server  # while the browser starts

        Server(trips, address, is_unseen=browse and not on_terminal()).serve_on(listener)


def _open_browser(address: str) -> None:
    import webbrowser

    if not webbrowser.open(address):
        say("No browser could be started; open the address above in one.")

import threading
from pathlib import Path

import click

from uieplug.cli import options
from uieplug.cli.shell import say


@click.command()
@click.argument("folder", default=".", type=options.EXISTING_FOLDER)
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
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on 127.0.0.1.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def studio(folder: Path, out: Path, port: int, no_browser: bool) -> None:
    """See, adjust and export a folder's pictures in the browser.

    FOLDER is the current one by default. The first line printed is the page's address, with its
    token. Edits are saved as they are made, and Ctrl-C ends the studio.

    \b
    Example:
      uieplug studio dive -o enhanced
    """
    from uieplug.studio.address import PageAddress, listen
    from uieplug.studio.studio import Studio

    opened = Studio(folder, out)
    with listen(port) as listener:
        address = PageAddress(listener.getsockname()[1])
        click.echo(address.page)
        say(f"Edits and exports go into {out.absolute()}. Ctrl-C ends the studio.")
        if not no_browser:
            threading.Thread(target=_open_browser, args=[address.entrance], daemon=True).start()

        from uieplug.studio.server import Server  # while the browser starts

        Server(opened, address).serve_on(listener)


def _open_browser(address: str) -> None:
    import webbrowser

    if not webbrowser.open(address):
        say("No browser could be started; open the address above in one.")

"""Showing a folder in Explorer, the Finder or their like."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from uieplug.errors import UieplugError
from uieplug.files import make_folder


def show_folder(folder: Path) -> None:
    make_folder(folder := folder.absolute())
    if sys.platform == "win32":
        os.startfile(folder, "explore")
        return
    try:
        # In a session of its own, so that Ctrl-C in the studio's terminal leaves it open.
        opener = subprocess.Popen(
            ["open" if sys.platform == "darwin" else "xdg-open", folder],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise UieplugError("this computer has no file manager to open it in") from error
    threading.Thread(target=opener.wait, daemon=True).start()

"""Writing a file so that its name never shows a partial one."""

import os
import secrets
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, overwrite: bool = True) -> None:
    """Raises FileExistsError, and leaves the file alone, if it exists and `overwrite` is off."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".uieplug-{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        # A hard link would close the gap after this check, but memory cards have none.
        if not overwrite and os.path.lexists(path):
            raise FileExistsError(f"{path} exists")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

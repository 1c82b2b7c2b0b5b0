"""Weights that are downloaded once, into the user's cache folder."""

import hashlib
import logging
import re
import shutil
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
from urllib.request import urlopen

from filelock import FileLock

from uieplug.errors import FileError
from uieplug.files import cache_file, make_folder, staging
from uieplug.plugin.specs import Weights

log = logging.getLogger(__name__)

SECONDS_OF_SILENCE = 60


def downloaded(weights: Weights) -> Path:
    """The hash is checked at every use, so a damaged copy is replaced, never loaded."""
    wanted, parts = weights.sha256.lower(), urlsplit(weights.url)
    name = re.sub(r"[^\w.-]", "_", PurePosixPath(parts.path).name)[-100:]
    path = cache_file("weights", f"{wanted[:16]}-{name}")
    if _hash(path) == wanted:
        return path
    # A password or a signed query is no business of logs.
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    try:
        make_folder(path.parent)
        with FileLock(f"{path}.lock"):
            if _hash(path) == wanted:  # another process was first
                return path
            log.info("Downloading %s (licence: %s)", shown, weights.licence)
            with staging(path) as partial:
                with (
                    urlopen(weights.url, timeout=SECONDS_OF_SILENCE) as reply,
                    partial.open("wb") as file,
                ):
                    shutil.copyfileobj(reply, file)
                if (found := _hash(partial)) != wanted:
                    raise FileError(f"{shown} has the SHA-256 {found}, not {wanted}")
    except (OSError, HTTPException, ValueError) as error:
        raise FileError(
            f"cannot download {shown}: {error}; name a copy with --weights, or put it at {path}"
        ) from error
    return path


def _hash(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

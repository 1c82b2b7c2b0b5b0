"""Telling an author what went wrong in their code, and where."""

import sys
from pathlib import Path
from traceback import walk_tb

from uieplug.errors import UieplugError
from uieplug.extras import is_optional, unimportable

NOT_THE_AUTHORS = {"uieplug", "torch", "numpy", "scipy", *sys.stdlib_module_names}


def explained(error: BaseException) -> str:
    """In one line: the error, the last line of the author's that led to it, and any notes on it."""
    if isinstance(error, UieplugError):
        return str(error)
    if isinstance(error, ImportError) and is_optional(error):
        return str(unimportable("it", error))
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in NOT_THE_AUTHORS
    ]
    cause = f"{type(error).__name__}: {error}{''.join(places[-1:])}"
    return "; ".join([cause, *getattr(error, "__notes__", ())])

"""Failures that are the user's to fix. The command line prints them without a traceback."""

import sys


class UieplugError(Exception):
    """Its message names the cause and, where there is one, the way out."""


class UsageError(UieplugError, ValueError):
    """A wrong name, option or argument."""


class MissingLibraryError(UsageError, ImportError):
    """A library that is not installed, or does not load."""


class FileError(UieplugError):
    """A file that cannot be read or written as asked."""


class PluginError(UieplugError):
    """A plugin that breaks its contract."""


class BackendError(UieplugError, RuntimeError):
    """A device or kernel that was asked for and is not there."""


class TooLargeError(UieplugError, MemoryError):
    """A run that does not fit in memory."""


def cause_of(error: Exception) -> str:
    """In words for the user, who is told the file's name apart."""
    if sys.platform == "win32" and isinstance(error, PermissionError) and error.strerror:
        return "another program has it open, or permission is denied"  # Python cannot tell which
    if isinstance(error, UieplugError | OSError):
        return getattr(error, "strerror", None) or str(error)
    return "out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"


def newer_format(path: object, kind: str, version: object) -> FileError:
    return FileError(f"{path} is in {kind} format {version!s:.20}, which needs a newer uieplug")

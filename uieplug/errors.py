"""Failures that are the user's to fix. The command line prints them without a traceback."""


class UieplugError(Exception):
    """Its message names the cause and, where there is one, the way out."""


class UsageError(UieplugError, ValueError):
    """A wrong name, option or argument."""


class FileError(UieplugError):
    """A file that cannot be read or written as asked."""


class PluginError(UieplugError):
    """A plugin that breaks its contract."""


class BackendError(UieplugError, RuntimeError):
    """A device or kernel that was asked for and is not there."""


class TooLargeError(UieplugError, MemoryError):
    """A run that does not fit in memory."""

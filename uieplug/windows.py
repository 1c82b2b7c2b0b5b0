"""What Windows does otherwise, and Python does not make up for. Only Windows imports this."""

import ctypes
import glob
import os
import re
import sys
import time
from ctypes import wintypes
from itertools import pairwise
from pathlib import Path

assert sys.platform == "win32"

RESERVED = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?", re.I)
FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]')
ACCESS_DENIED, SHARING_VIOLATION = 5, 32
SECONDS_OF_PATIENCE = 2.0  # a virus scanner or the search index holds a new file for a moment
TICKS_TO_1970, NANOSECONDS_A_TICK = 116_444_736 * 10**9, 100

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE


class _BasicInfo(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("created", "read", "written", "changed")),
        ("attributes", wintypes.DWORD),
    )


def change_time(path: Path) -> int:
    """What `st_ctime_ns` is elsewhere. Here that is the time of creation.

    It is 0 where there is none to be had, as on a memory card.
    """
    read_attributes, share_all, open_existing, folders_too = 0x80, 7, 3, 0x0200_0000
    handle = wintypes.HANDLE(
        _kernel.CreateFileW(
            str(path), read_attributes, share_all, None, open_existing, folders_too, None
        )
    )
    if handle.value == wintypes.HANDLE(-1).value:
        return 0
    info = _BasicInfo()
    _kernel.GetFileInformationByHandleEx(handle, 0, ctypes.byref(info), ctypes.sizeof(info))
    _kernel.CloseHandle(handle)
    return info.changed and (info.changed - TICKS_TO_1970) * NANOSECONDS_A_TICK


def objection_to(path: Path) -> str | None:
    """Windows would take such a name for a device's or a hidden stream's, or would shorten it."""
    for name in path.parts[bool(path.anchor) :]:
        if found := FORBIDDEN.search(name):
            return f"Windows allows no {found[0]} in a name"
        if found := RESERVED.fullmatch(name):
            return f"Windows keeps the name {found[1].upper()} for a device"
        if name.endswith((".", " ")) and name != "..":
            return "Windows allows no dot or space at the end of a name"
    return None


def replace(source: Path, target: Path) -> None:
    """A file cannot be replaced while a program has it open."""
    deadline = time.monotonic() + SECONDS_OF_PATIENCE
    while True:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if error.winerror not in (ACCESS_DENIED, SHARING_VIOLATION):
                raise
            if target.is_dir() or (target.exists() and not target.stat().st_mode & 0o200):
                raise PermissionError(f"{target} is read-only, or a folder") from None
            if time.monotonic() > deadline:
                why = "is open in another program; close it there, and try again"
                raise PermissionError(f"{target} {why}") from None
        time.sleep(0.05)


def allow_long_paths() -> None:
    """Otherwise paths end at 259 characters, unless an administrator has changed that.

    This sets the process's own flag, as every Go program does. It reaches FFmpeg too, and needs no
    `\\\\?\\` in the paths that users see. The flag is undocumented, and dates from Windows 10.
    """
    ask = ctypes.WinDLL("ntdll").RtlGetCurrentPeb
    ask.restype = ctypes.POINTER(ctypes.c_uint8)
    ask()[3] |= 0x80


def with_home(text: str) -> str:
    """Python would take "~old" for a user's folder, even if there is no such user."""
    return os.path.expanduser(text) if re.match(r"~([/\\]|$)", text) else text  # noqa: PTH111


def expanded(words: list[str], with_one_value: set[str]) -> list[str]:
    """With what a shell does elsewhere done to a command line's words: `~`, `*` and `?`.

    click's own way would also change names that have `[`, `$` or `%` in them, and the pattern in
    `--reference theirs/*_real.png`, whose quotes no program on Windows gets to see.
    """
    result = list[str]()
    for before, word in pairwise(["", *map(with_home, words)]):
        is_pattern = {*"*?"} & {*word} and before not in with_one_value
        found = sorted(glob.glob(word.replace("[", "[[]"))) if is_pattern else []  # noqa: PTH207
        result += found or [word]
    return result

"""A GoPro cuts a long recording into files, which it calls chapters."""

import os
import re
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

# GX010042.MP4 goes on in GX020042.MP4. Before the HERO6, GOPR0042.MP4 went on in GP010042.MP4.
NAME = re.compile(r"(?:(G[HXS])(\d\d)|GOPR|GP(\d\d))(\d{4}\.(?:MP4|360))", re.IGNORECASE)


def chapters_of(path: Path) -> list[Path]:
    """Those of its recording that lie beside it with none missing between, and itself, in order."""
    if not (found := NAME.fullmatch(path.name)):
        return [path]
    prefix, new, old, rest = found.groups()
    number, names = int(new or old or 0), dict[str, str]()
    with suppress(OSError):
        names = {name.upper(): name for name in os.listdir(path.parent)}  # noqa: PTH208

    def neighbours(step: int) -> list[Path]:
        starts = (
            f"{prefix or 'GP'}{each:02}" if each or prefix else "GOPR"
            for each in count(number + step, step)
        )
        wanted = takewhile(names.__contains__, ((start + rest).upper() for start in starts))
        return [path.with_name(names[name]) for name in wanted]

    return [*reversed(neighbours(-1)), path, *neighbours(1)]

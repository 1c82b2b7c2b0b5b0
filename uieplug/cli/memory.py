"""Makes running out of memory an error that can be explained. Linux would kill the process."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
UNTOUCHED = 256 << 20  # libraries and each thread's stack reserve memory that they never use
UNTOUCHED_A_CORE = 128 << 20


@contextmanager
def limited_to_free_memory() -> Iterator[None]:
    # A GPU driver maps far more than it uses, and torch reports a full card by itself.
    if sys.platform != "linux" or Path("/dev/nvidiactl").exists():
        yield
        return
    import resource

    free = _bytes("/proc/meminfo", "MemAvailable|SwapFree")
    with suppress(OSError, ValueError):
        free = min(free, int(CONTAINER_LIMIT.read_text()))
    slack = UNTOUCHED + UNTOUCHED_A_CORE * (os.cpu_count() or 1)
    limit = _bytes("/proc/self/status", "VmData") + free * 9 // 10 + slack
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _bytes(table: str, rows: str) -> int:
    """Importing psutil for this would add a thirtieth to a photo's time."""
    text = Path(table).read_text(errors="replace")
    return 1024 * sum(map(int, re.findall(rf"^(?:{rows}):\s*(\d+) kB", text, re.MULTILINE)))

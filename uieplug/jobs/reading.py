"""Reading an input photo, which a run of one JPEG begins before it has loaded anything else."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from uieplug.files import FileStatus, status_of
from uieplug.jobs.photo_files import start_stamp
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import decode_photo, read_bytes
from uieplug.outputs.manifest import Stamp


class InputPhoto(NamedTuple):
    photo: Photo
    stamp: Callable[[], Stamp]
    status: FileStatus


_begun: dict[Path, Future[InputPhoto]] = {}


def read_input(path: Path, bayer: str | None, *, hashed: bool) -> InputPhoto:
    begun = _begun.pop(path, None)
    return begun.result() if begun else _read(path, bayer, hashed)


@contextmanager
def reading_ahead(path: Path, bayer: str | None) -> Iterator[None]:
    """Another core decodes it meanwhile, for `read_input`. Start-up itself can use only one."""
    with ThreadPoolExecutor(1) as aside:
        _begun[path] = aside.submit(_read, path, bayer, True)
        try:
            yield
        finally:
            _begun.pop(path, None)


def is_reading_ahead() -> bool:
    return bool(_begun)


def _read(path: Path, bayer: str | None, hashed: bool) -> InputPhoto:
    status, data = status_of(path), read_bytes(path)
    stamp = start_stamp(data, status, hashed=hashed)
    return InputPhoto(decode_photo(data, path.suffix, bayer=bayer), stamp, status)

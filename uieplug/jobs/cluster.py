"""A pool of Dask workers, which share this machine's storage."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from uieplug.errors import FileError, TooLargeError, UieplugError
from uieplug.extras import require
from uieplug.jobs.making import make
from uieplug.jobs.pools import Work, work_through
from uieplug.jobs.settings import Enhancers, Settings
from uieplug.outputs.folder import Draft
from uieplug.runtime import threads

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

SECONDS_TO_CONNECT = 15
SECONDS_TO_ANSWER = 60  # a scheduler that has lost its power closes no connection
SECONDS_TO_CLOSE = 2


def make_on_cluster(
    address: str, waiting: Iterator[Work], check: Callable[[], None]
) -> Iterator[Draft]:
    require("--scheduler", "dask", "distributed")
    from distributed import Client, KilledWorker

    with _without_dasks_log():
        try:
            client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UieplugError(f"cannot reach the Dask scheduler at {address}: {error}") from error
        cluster = _Cluster(client, address)
        # A worker that takes too much memory is killed, and Dask blames every task that it held.
        retried = TooLargeError, KilledWorker
        try:
            yield from work_through(waiting, cluster.submit, cluster.size, retried, check)
        finally:
            with suppress(OSError):
                client.close(timeout=SECONDS_TO_CLOSE)


class _Cluster:
    def __init__(self, client: "Client", address: str) -> None:
        self._client, self._address = client, address
        self._executor = client.get_executor(pure=False)
        self._job, self._has_workers = uuid.uuid4().hex, True

    def submit(self, work: Work) -> "Future[Draft]":
        draft, settings, enhancer = work
        with self._reaching_scheduler():
            return self._executor.submit(
                _make_on_worker, self._job, draft, settings, enhancer.describe()
            )

    def size(self) -> int:
        """It waits for workers, since a batch queue or an adaptive cluster starts them late."""
        with self._reaching_scheduler():
            count = sum(self._client.nthreads(callback_timeout=SECONDS_TO_ANSWER).values())
        if self._has_workers and not count:
            log.warning("the Dask scheduler at %s has no workers; waiting for one", self._address)
        self._has_workers = count > 0
        return max(2, count)

    @contextmanager
    def _reaching_scheduler(self) -> Iterator[None]:
        lost = UieplugError(
            f"lost the Dask scheduler at {self._address}; the same command goes on from here"
        )
        if self._client.status != "running":
            raise lost
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise lost from error
            raise


@contextmanager
def _without_dasks_log() -> Iterator[None]:
    """It tells of a lost scheduler in pages of tracebacks."""
    names = [name for name in logging.root.manager.loggerDict if name.startswith("distributed")]
    loggers = [each for each in map(logging.getLogger, names) if not each.disabled]
    for logger in loggers:
        logger.disabled = True
    try:
        yield
    finally:
        for logger in loggers:
            logger.disabled = False


_loaded: dict[str, Enhancers] = {}
_loading = threading.Lock()


def _make_on_worker(
    job: str, draft: Draft, settings: Settings, description: dict[str, Any]
) -> Draft:
    """`description` is the client's enhancer's. A worker whose own differs refuses to work."""
    with _loading:
        if job not in _loaded:
            _loaded.clear()
            threads.use(1)  # Dask's own threads fill the cores
            _loaded[job] = Enhancers(settings)
        enhancer = _loaded[job].of(settings)
    if enhancer.describe() != description:
        error = FileError("a worker has other weights or options for this method")
        return replace(draft, error=error)
    # A worker that was given up for dead may still be writing to this name.
    draft.path.unlink(missing_ok=True)
    return make(draft, settings, enhancer)

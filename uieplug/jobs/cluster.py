"""A pool of Dask workers, which share this machine's storage."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from uieplug.errors import UieplugError, UsageError
from uieplug.jobs.pools import Pool
from uieplug.jobs.worker import Order, Outcome, Settings, Worker
from uieplug.pipeline import load
from uieplug.runtime import threads

SECONDS_TO_CONNECT = 15


@contextmanager
def cluster_pool(address: str, settings: Settings, description: dict[str, Any]) -> Iterator[Pool]:
    """`description` is the method's here; a worker whose own differs refuses to work."""
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError("--scheduler needs Dask, from uieplug's `cluster` extra") from error
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UieplugError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    job = uuid.uuid4().hex
    with client:
        executor = client.get_executor(pure=False)
        yield Pool(
            lambda order: executor.submit(_make_on_cluster, job, settings, description, order),
            lambda: max(2, sum(client.nthreads().values())),
        )


_loaded: dict[str, Worker] = {}
_loading = threading.Lock()


def _make_on_cluster(
    job: str, settings: Settings, description: dict[str, Any], order: Order
) -> Outcome:
    with _loading:
        if job not in _loaded:
            _loaded.clear()
            threads.use(1)  # Dask's own threads fill the cores
            _loaded[job] = Worker(load(**settings.method), settings)
            if _loaded[job].enhancer.describe() != description:
                _loaded.clear()
                return Outcome(error="a worker has other weights or options for this method")
        worker = _loaded[job]
    # A worker that was given up for dead may still be writing to this name.
    order.staged.unlink(missing_ok=True)
    return worker.make(order)

"""Who does the work: this machine's cores, or a Dask cluster with shared storage."""

import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import psutil
import torch

from uieplug.errors import UieplugError, UsageError
from uieplug.jobs.threads import compute_threads
from uieplug.jobs.worker import Order, Outcome, Settings, Worker
from uieplug.pipeline import load
from uieplug.pipeline.devices import use_threads

MEMORY_A_THREAD = 500 << 20  # enough for a 50-megapixel photo
SECONDS_TO_CONNECT = 15

T = TypeVar("T")


@dataclass(frozen=True)
class Crew:
    submit: Callable[[Order], "Future[Outcome]"]
    size: Callable[[], int]

    def work_through(self, orders: Iterable[tuple[T, Order]]) -> Iterator[tuple[T, Order, Outcome]]:
        """In the order of finishing. Few are handed out at a time, so memory stays level."""
        waiting, pending = iter(orders), dict[Future[Outcome], tuple[T, Order]]()
        while True:
            for key, order in islice(waiting, max(0, 2 * self.size() - len(pending))):
                pending[self.submit(order)] = key, order
            if not pending:
                return
            for future in wait(pending, timeout=5, return_when=FIRST_COMPLETED).done:
                try:
                    outcome = future.result()
                except Exception as error:  # the cluster has given up on it
                    outcome = Outcome(error=f"{type(error).__name__}: {error}")
                yield *pending.pop(future), outcome


@contextmanager
def local_crew(worker: Worker, count: int) -> Iterator[Crew]:
    """A photo on each core: the codecs and kernels all release the GIL."""
    cores = torch.get_num_threads()
    spare = 1 + cores // 2  # these work while others wait for the disk
    size = max(
        1,
        min(
            cores + spare * (cores > 1), count, psutil.virtual_memory().available // MEMORY_A_THREAD
        ),
    )
    if worker.enhancer.working_size is None:
        size = 1  # a network at full size takes far more memory, and can use all cores itself
    pool = ThreadPoolExecutor(size)
    with compute_threads(cores // size):
        try:
            yield Crew(lambda order: pool.submit(worker.make, order), lambda: size)
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def cluster_crew(address: str, settings: Settings, description: dict[str, Any]) -> Iterator[Crew]:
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
        yield Crew(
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
            use_threads(1)  # Dask's own threads fill the cores
            _loaded[job] = Worker(load(**settings.method), settings)
            if _loaded[job].enhancer.describe() != description:
                _loaded.clear()
                return Outcome(error="a worker has other weights or options for this method")
        worker = _loaded[job]
    # A worker that was given up for dead may still be writing to this name.
    order.staged.unlink(missing_ok=True)
    return worker.make(order)

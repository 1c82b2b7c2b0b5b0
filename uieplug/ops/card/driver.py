"""All that we ask of CUDA's events, streams and graphs. The tests' emulated card replaces these."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch

T = TypeVar("T")

HEAD_START = 2_000_000  # clock cycles, which is about a millisecond


def seconds(run: Callable[[], object], device: torch.device) -> float:
    """The card's time alone: it is held up until Python has queued all the work."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with torch.cuda.device(device):
        torch.cuda._sleep(HEAD_START)
        start.record()
        run()
        end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1000


def finish(device: torch.device) -> None:
    """Waits for this stream alone. Waiting for the whole card would break any thread's capture."""
    torch.cuda.current_stream(device).synchronize()


def is_capturing() -> bool:
    return torch.cuda.is_current_stream_capturing()


class CudaGraph(NamedTuple):
    replay: Callable[[], None]
    pool: Any
    stream: torch.cuda.Stream


def capture(
    run: Callable[[], T], device: torch.device, beside: CudaGraph | None = None
) -> tuple[CudaGraph, T]:
    """A graph of `run`, and the tensors that each of its replays fills.

    It shares its memory with the graph `beside`, so a replay of one spoils the other's results.
    """
    # cuDNN and cuBLAS set themselves up for each thread, outside a graph. Not on its stream:
    # cuBLAS's workspace for that must come from the graph's memory, since others may release it.
    run()
    graph = torch.cuda.CUDAGraph()
    pool, stream = (beside.pool, beside.stream) if beside else (None, torch.cuda.Stream(device))
    with (
        torch.cuda.device(device),
        torch.cuda.stream(stream),  # `graph` would leave it as the current one after a failure
        torch.cuda.graph(graph, pool, stream, "thread_local"),  # other threads may use the card
    ):
        result = run()
    return CudaGraph(graph.replay, graph.pool(), stream), result

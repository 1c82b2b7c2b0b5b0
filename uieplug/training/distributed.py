"""The processes of a run: one, or as many as torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as distributed
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process writes and reports."""
        return self.rank == 0

    def share(self, module: nn.Module) -> nn.Module:
        """The module, with its gradients averaged over the group."""
        if self.size == 1 or not any(parameter.requires_grad for parameter in module.parameters()):
            return module
        # Broadcasting buffers would break a step that runs one module twice, as a GAN's does.
        return DistributedDataParallel(module, broadcast_buffers=False)

    def mean(self, value: Tensor) -> Tensor:
        total = value.detach().float().clone()
        if self.size > 1:
            distributed.all_reduce(total)
        return total / self.size


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def join_group(device: torch.device) -> Iterator[ProcessGroup]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
        # A process that left straight after its last step could abort while Gloo's threads let go.
        distributed.barrier()
    finally:
        distributed.destroy_process_group()

"""The processes that train together, as `torchrun` starts them. Usually there is one."""

import importlib
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from genrc.core.errors import GenrcError
from genrc.generators.hardware import choose_device

T = TypeVar("T")

#: The others wait this long while the leader reads every image.
_PATIENCE = timedelta(hours=2)


@dataclass(frozen=True)
class Team:
    """This process's place in the team. Only the leader, rank 0, uses the run's folder."""

    device: torch.device
    rank: int = 0
    size: int = 1
    _wrappers: list[DistributedDataParallel] = field(default_factory=list)

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def in_step(self, module: nn.Module) -> nn.Module:
        """`module` with its gradients averaged over the processes, usable until `leave`."""
        if self.size == 1:
            return module
        self._wrappers.append(DistributedDataParallel(module))
        return self._wrappers[-1]

    def mean(self, values: Tensor) -> Tensor:
        """Replace values by their mean over the processes."""
        if self.size > 1:
            distributed.all_reduce(values)
            values /= self.size
        return values

    def ask_leader(self, work: Callable[[], T]) -> T:
        """What `work` gives, or the GenrcError that it raises, in the leader."""
        if self.size == 1:
            return work()
        box: list[T | GenrcError | None] = [None]
        if self.leads:
            try:
                box[0] = work()
            except GenrcError as error:
                box[0] = error
        distributed.broadcast_object_list(box)
        if isinstance(box[0], GenrcError):
            raise box[0]
        return box[0]  # type: ignore[return-value]

    def leave(self) -> None:
        """End the group's threads, which abort the process if they run while Python exits.

        They end with the group's last owner. A wrapper would wait for them while it holds the
        GIL that they need, so the wrappers are emptied first: a traceback may still refer to them.
        """
        for wrapper in self._wrappers:
            vars(wrapper).clear()
        distributed.destroy_process_group()


@contextmanager
def joining(device_name: str | None) -> Iterator[Team]:
    """Join the processes that `torchrun` started, each on a GPU of its own if there are any."""
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    # 1×1 kernels and their gradients differ only in the strides of axes of length one.
    warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
    # PyTorch would import this later, when its default arguments would keep the group for good.
    importlib.import_module("torch.distributed.nn")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    team = Team(device, distributed.get_rank(), distributed.get_world_size())
    try:
        yield team
    finally:
        team.leave()

"""One network with its optimiser, kept in step across processes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from genrc.training.team import Team

#: The loss of one pass over some real images.
Loss = Callable[[Tensor], Tensor]

_LARGEST_GRADIENT = 1e5


class Learner:
    """Trains the weights that ask for gradients. Its penalty comes once in `interval` steps."""

    def __init__(self, network: nn.Module, rate: float, interval: int, team: Team) -> None:
        self.interval = interval
        self.weights = [weight for weight in network.parameters() if weight.requires_grad]
        lazy = interval / (interval + 1)  # the penalty's own updates would otherwise speed Adam up
        self.optimizer = torch.optim.Adam(self.weights, rate * lazy, (0.0, 0.99**lazy))
        self._run = team.in_step(_Holder(self.weights))

    def update(self, loss: Loss, passes: Sequence[Tensor], gain: int = 1) -> Tensor:
        """Take one step down `gain` times the loss. Returns its mean over the passes."""
        total = passes[0].new_zeros(())
        for number, reals in enumerate(passes, start=1):
            waits = number < len(passes) and isinstance(self._run, DistributedDataParallel)
            with self._run.no_sync() if waits else nullcontext():  # type: ignore[operator]
                value = self._run(loss, reals) / len(passes)
                (gain * value).backward()
            total += value.detach()
        for weight in self.weights:
            if weight.grad is not None:
                weight.grad.nan_to_num_(0, _LARGEST_GRADIENT, -_LARGEST_GRADIENT)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total

    @contextmanager
    def resting(self) -> Iterator[None]:
        """Spare the weights' gradients while the other network learns through this one."""
        for weight in self.weights:
            weight.requires_grad_(False)
        try:
            yield
        finally:
            for weight in self.weights:
                weight.requires_grad_()


class _Holder(nn.Module):
    """Presents a whole loss, inner gradients included, as one forward pass of some weights."""

    def __init__(self, weights: list[nn.Parameter]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(weights)

    def forward(self, loss: Loss, reals: Tensor) -> Tensor:
        return loss(reals)

"""A step of StyleGAN2-ADA training, and everything that the next step depends on."""

import copy
import time
from typing import Any

import torch
from torch import Tensor

from genrc.core.arrays import Pixels
from genrc.core.seeds import stream
from genrc.training import losses
from genrc.training.augmentation import augment
from genrc.training.learner import Learner
from genrc.training.networks import Networks, unfreeze
from genrc.training.recipe import Recipe
from genrc.training.team import Team

_LENGTH_INTERVAL, _R1_INTERVAL, _ADA_INTERVAL = 4, 16, 4
_MIXING, _W_DECAY, _RAMP, _ADA_TARGET = 0.9, 0.005, 0.05, 0.6

#: The images over which augmentation can go from never to always: fine-tuning, and from scratch.
_ADA_SPANS = (100_000, 500_000)

#: What the penalties and augmentation add to the two main losses' time.
_OVERHEAD = 1.3


class Trainer:
    """Trains `networks` in place. `average` is the generator to render with.

    A step's random numbers depend only on the seed, the step and the process.
    """

    def __init__(self, networks: Networks, recipe: Recipe, team: Team) -> None:
        self.recipe, self.team, self.new = recipe, team, networks.parent is None
        self.generator = networks.generator.to(team.device)
        self.discriminator = networks.discriminator.to(team.device)
        self.average = copy.deepcopy(self.generator)
        self.pass_size = recipe.pass_size(team.size, self.discriminator.options.group_size)
        unfreeze(networks, recipe.freeze)
        self._g = Learner(self.generator, recipe.rate, _LENGTH_INTERVAL, team)
        self._d = Learner(self.discriminator, recipe.rate, _R1_INTERVAL, team)
        self.steps, self.chance = 0, 0.0
        self._mean_length = torch.zeros((), device=team.device)
        self._signs = torch.zeros((), device=team.device)
        self._real_sign = torch.zeros((), device=team.device)
        self._torch_random = torch.Generator(team.device)
        self._reseed()

    @property
    def shown(self) -> int:
        """How many real images have been shown."""
        return self.steps * self.recipe.batch

    def step(self, reals: Pixels) -> dict[str, Tensor]:
        """Learn from this process's share of a batch (n, size, size, 3). Returns its measures."""
        self._reseed()
        images = torch.tensor(reals, device=self.team.device).permute(0, 3, 1, 2) / 127.5 - 1
        passes, g, d = images.split(self.pass_size), self._g, self._d
        with d.resting():
            measures = {"generator_loss": g.update(self._generator_loss, passes)}
        if self.steps % g.interval == 0:
            measures["path_length"] = g.update(self._path_length, passes, g.interval)
        self._real_sign.zero_()
        measures["discriminator_loss"] = d.update(self._discriminator_loss, passes)
        if self.steps % d.interval == 0 and self.recipe.gamma:
            measures["r1"] = d.update(self._r1, passes, d.interval)
        self.steps += 1
        for shared in (self._real_sign, self._mean_length, self.generator.mean_w()):
            self.team.mean(shared)
        measures["real_sign"] = self._real_sign / len(passes)
        self._adapt(measures["real_sign"])
        self._update_average()
        return measures

    def seconds_a_step(self) -> float:
        """An estimate from a trial pass, which changes nothing."""
        size, mean_w = self.generator.resolution, self.generator.mean_w().clone()
        count = 1 if self.team.device.type == "cpu" and size > 64 else self.pass_size
        reals, times = torch.zeros(count, 3, size, size, device=self.team.device), [0.0]
        while len(times) < 4 and times[-1] < 5:  # the first passes are slow, which long ones hide
            start = time.perf_counter()
            with self._d.resting():
                self._generator_loss(reals).backward()
            self._discriminator_loss(reals).backward()
            self._d.weights[0].grad.sum().item()  # type: ignore[union-attr]  # waits for a GPU
            times.append(time.perf_counter() - start)
        self.generator.zero_grad()
        self.discriminator.zero_grad()
        self.generator.mean_w().copy_(mean_w)
        return _OVERHEAD * min(times[1:]) * self.recipe.batch / self.team.size / count

    def state(self) -> dict[str, Any]:
        """What `restore` needs to go on exactly as this trainer would."""
        numbers = self.steps, self.chance, self._mean_length.item(), self._signs.item()
        return {name: part.state_dict() for name, part in self._parts().items()} | {"at": numbers}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state`."""
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.steps, self.chance, length, signs = state["at"]
        self._mean_length.fill_(length)
        self._signs.fill_(signs)

    def _parts(self) -> dict[str, Any]:
        return {
            "generator": self.generator,
            "discriminator": self.discriminator,
            "average": self.average,
            "generator_optimizer": self._g.optimizer,
            "discriminator_optimizer": self._d.optimizer,
        }

    def _generator_loss(self, reals: Tensor) -> Tensor:
        return losses.called_real(self._discriminate(self._synthesize(self._latents(len(reals)))))

    def _path_length(self, reals: Tensor) -> Tensor:
        latents = self._latents(max(len(reals) // 2, 1))
        images = self._synthesize(latents)
        return losses.path_length(images, latents, self._normal(*images.shape), self._mean_length)

    def _discriminator_loss(self, reals: Tensor) -> Tensor:
        with torch.no_grad():
            fakes = self._synthesize(self._latents(len(reals)))
        logits = self._discriminate(reals)
        self._real_sign += logits.detach().sign().mean()
        return losses.called_real(logits) + losses.called_fake(self._discriminate(fakes))

    def _r1(self, reals: Tensor) -> Tensor:
        reals = reals.detach().requires_grad_()
        return losses.r1(self._discriminate(reals), reals, self.recipe.gamma)

    def _latents(self, count: int) -> Tensor:
        """W+ whose later rows mostly come from a second z. Moves the stored mean w."""
        generator = self.generator
        first, second = generator.map(self._normal(2 * count, generator.z_dim))[:, None].chunk(2)
        generator.mean_w().lerp_(first.detach().mean(dim=(0, 1)), _W_DECAY)
        mixes = self._random.random() < _MIXING
        cut = self._random.integers(1, generator.rows) if mixes else generator.rows
        rows = torch.arange(generator.rows, device=self.team.device)[:, None]
        return torch.where(rows < int(cut), first, second)

    def _synthesize(self, latents: Tensor) -> Tensor:
        noise = [self._normal(len(latents), 1, *stored.shape) for stored in self.generator.noise]
        return self.generator.synthesize(latents, noise=noise).float()

    def _discriminate(self, images: Tensor) -> Tensor:
        images = augment(images, self.chance, self._random)
        return self.discriminator(images.contiguous(memory_format=torch.channels_last))

    def _adapt(self, real_sign: Tensor) -> None:
        """Augment more while the discriminator is too sure of the real images, and else less."""
        self._signs += real_sign / _ADA_INTERVAL
        if self.steps % _ADA_INTERVAL == 0:
            change = _ADA_INTERVAL * self.recipe.batch / _ADA_SPANS[self.new]
            if self.recipe.augment:
                self.chance += change if self._signs.item() > _ADA_TARGET else -change
                self.chance = min(max(self.chance, 0.0), 1.0)
            self._signs.zero_()

    @torch.no_grad()
    def _update_average(self) -> None:
        half_life = 1000 * self.recipe.half_life
        if self.new:  # so that the random weights are soon forgotten
            half_life = min(half_life, _RAMP * self.shown)
        share = 1 - 0.5 ** (self.recipe.batch / half_life)
        for kept, weight in zip(self.average.parameters(), self._g.weights, strict=True):
            kept.lerp_(weight, share)
        self.average.mean_w().copy_(self.generator.mean_w())

    def _reseed(self) -> None:
        self._random = stream(self.recipe.seed, "step", self.steps, self.team.rank)
        self._torch_random.manual_seed(int(self._random.integers(2**62)))

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._torch_random, device=self.team.device)

"""A run's folder: snapshots, sample grids, loss curves, and the state that it resumes from."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from PIL import Image

from genrc.core.errors import GenrcError, check_format
from genrc.core.files import replacing, write_json
from genrc.core.seeds import stream
from genrc.core.tables import write_table
from genrc.core.version import VERSION
from genrc.generators.generator import as_pixels
from genrc.generators.image_files import save_image
from genrc.generators.stylegan2.checkpoint import save_checkpoint
from genrc.generators.stylegan2.network import StyleGAN2
from genrc.training.recipe import ADJUSTABLE
from genrc.training.trainer import Trainer

FORMAT = 1

Log = list[dict[str, float]]

_CURVES = {
    "generator_loss": "Generator's loss",
    "discriminator_loss": "Discriminator's loss",
    "real_sign": "Mean sign of real logits",
    "path_length": "Path-length penalty",
    "r1": "R1 penalty",
    "augmentation": "Chance of each augmentation",
}
_GRID_PIXELS = 1024


class RunFolder:
    """`record` has the settings and hashes that make this run what it is."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path, self.record = path, record
        self._state = path / "resume.state"

    def snapshot(self, shown: int) -> Path:
        """Where the networks are after `shown` images."""
        return self.path / "snapshots" / f"{shown:09}.safetensors"

    def load(self) -> dict[str, Any] | None:
        """The `trainer`'s state and the `log`, if this run has begun."""
        if not self._state.exists():
            if any(not file.name.startswith(".") for file in self.path.iterdir()):
                raise GenrcError(f"{self.path} holds other files. Name a new folder for the run.")
            return None
        try:
            saved = torch.load(self._state, "cpu", weights_only=True)
            check_format(self._state, saved["format"], FORMAT)
        except (RuntimeError, EOFError, LookupError, OSError, pickle.UnpicklingError):
            raise GenrcError(
                f"{self._state} is damaged. Start a new run --from the last snapshot."
            ) from None
        for name, then in saved["record"].items():
            if name not in ADJUSTABLE and (now := self.record.get(name)) != then:
                raise GenrcError(
                    f"The run in {self.path} began with {name} = {then!s:.12}, and now it is "
                    f"{now!s:.12}. Resume it as it began, or name a new folder."
                )
        return saved

    def save(self, trainer: Trainer, log: Log) -> None:
        """Write what resuming needs, and the curves so far."""
        header = {"format": FORMAT, "version": VERSION, "record": self.record}
        with replacing(self._state) as scratch, scratch.open("wb") as file:
            try:
                torch.save(header | {"trainer": trainer.state(), "log": log}, file)
            except RuntimeError as error:  # which hides a full disk, as the file cannot be ended
                raise error.__context__ or error from None
        write_json(self.path / "training.json", header)
        if log:
            table = pd.DataFrame(log, columns=["kimg", *_CURVES])
            write_table(self.path / "losses.csv", table)
            with replacing(self.path / "losses.png") as scratch:
                _curves(table).savefig(scratch)

    def save_snapshot(self, trainer: Trainer) -> None:
        """Write the averaged generator with the discriminator, and a grid of its pictures."""
        save_checkpoint(self.snapshot(trainer.shown), trainer.average, trainer.discriminator)
        self.save_samples(trainer)

    def save_samples(self, trainer: Trainer) -> None:
        """Write a grid of the pictures for the same z as ever."""
        save_image(_grid(trainer.average), self.path / "samples" / f"{trainer.shown:09}.jpg")


@torch.no_grad()
def _grid(generator: StyleGAN2) -> Image.Image:
    side = 8 if generator.resolution <= 128 else 4
    tile, grid = _GRID_PIXELS // side, Image.new("RGB", (_GRID_PIXELS, _GRID_PIXELS))
    z = stream(0, "samples").standard_normal((side**2, generator.z_dim), np.float32)
    w = generator.map(torch.tensor(z, device=generator.mean_w().device))
    batches = w[:, None].expand(-1, generator.rows, -1).split(side**2 if side == 8 else 1)
    images = (image for batch in batches for image in as_pixels(generator.synthesize(batch)))
    for index, pixels in enumerate(images):
        corner = index % side * tile, index // side * tile
        grid.paste(Image.fromarray(pixels).resize((tile, tile)), corner)
    return grid


def _curves(table: pd.DataFrame) -> Figure:
    figure = Figure((10, 5.5))
    figure.subplots_adjust(0.07, 0.09, 0.98, 0.94, wspace=0.3, hspace=0.3)
    for axes, (name, title) in zip(figure.subplots(2, 3).flat, _CURVES.items(), strict=True):
        measured = table[["kimg", name]].dropna()
        axes.plot(measured["kimg"], measured[name], color="#0072b2", linewidth=1)
        axes.set_title(title, loc="left", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Thousands of images shown", fontsize=10)
    return figure

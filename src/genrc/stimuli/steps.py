"""The steps of a continuum, and which of them are fit to show."""

from typing import Literal

import numpy as np

from genrc.core.arrays import Floats, unit
from genrc.core.axes import TraitAxes
from genrc.core.settings.images import ImageSettings
from genrc.core.visual_model import VisualModel

Status = Literal["ok", "out-of-range", "childlike"]

#: The chance of looking under 20 from which a step counts as childlike.
_CHILDLIKE_FROM = 0.2


def step_latents(model: VisualModel, settings: ImageSettings) -> Floats:
    """The model's latent at each of the settings' values."""
    moves = np.multiply.outer(settings.values, model.step(settings.scale))
    return (model.origin + moves).astype(np.float32)


def step_label(value: float, status: Status, settings: ImageSettings) -> str:
    """The words under a step's image."""
    label = f"{value:+g}".replace("-", "−") if value else "0"
    return label + " SD" * (settings.scale == "sd") + " (out of range)" * (status == "out-of-range")


def step_statuses(
    model: VisualModel, settings: ImageSettings, axes: TraitAxes | None, centre: Floats
) -> list[Status]:
    """Whether each step is an adult within the generator's range. `centre` is the mean stimulus.

    With no axes, ages are unknown and the stimuli stand in for the generator's range.
    """
    origin, step = model.origin, model.step(settings.scale)
    values, spread = np.array(settings.values), model.spread
    childlike = np.zeros(len(values), dtype=bool)
    if axes:
        origin, step = (x.reshape(-1, len(axes.centre)).mean(axis=0) for x in (origin, step))
        centre = axes.centre
        spread = float(np.sqrt(unit(step) @ axes.covariance @ unit(step)))
        if not settings.about_age:
            childlike = axes.child_chance(origin + np.outer(values, step)) > _CHILDLIKE_FROM
    distances = np.vdot(origin - centre, unit(step)) + values * np.linalg.norm(step)
    outside = np.abs(distances) > settings.range * spread * (1 + 1e-9)
    return [
        "childlike" if child else "out-of-range" if far else "ok"
        for child, far in zip(childlike, outside, strict=True)
    ]

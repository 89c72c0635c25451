"""Whether aligned faces look neutral, by SigLIP (Zhai et al., 2023) or by the trait scorer.

A check takes images from `as_input`, and gives each a `smile` and perhaps an `expression`. A face
is neutral if neither is above 0.
"""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from genrc.core.arrays import Floats, Pixels, load_arrays, unit
from genrc.core.axes import FITTED
from genrc.core.errors import GenrcError
from genrc.core.files import file_digest
from genrc.generators.hardware import choose_device, fast_dtype
from genrc.photos.pretrained import load_pretrained
from genrc.photos.scorer import SMILING, Scorer

MODEL = "google/siglip-base-patch16-224"
FORMAT = 1
DESCRIPTIONS = FITTED / "expressions.npz"
_BATCH = 4

#: Without it, plain smiles pass as neutral. Set by the `happy` ratings of One Million Impressions.
_HEAD_START = 1.0


class ExpressionCheck:
    """Finds which expression's description suits a face best, in SigLIP's logits.

    `smile` is the lead of smiling over neutral, and `expression` that of any other over both.
    """

    def __init__(self, descriptions: Path = DESCRIPTIONS) -> None:
        stored = load_arrays(descriptions, FORMAT, "names", "vectors")
        self._vectors = dict(zip(stored["names"].tolist(), stored["vectors"], strict=True))
        self.digest = f"{file_digest(descriptions)}+{_HEAD_START:g}"

    def logits(self, images: Pixels) -> dict[str, Floats]:
        """Each expression's logits (n,), less a constant that they share."""
        network, parts = self._network, []
        for batch in torch.tensor(images).split(_BATCH):
            scaled = batch.to(network.device).permute(0, 3, 1, 2) / 127.5 - 1
            with torch.inference_mode():
                parts.append(network(scaled.to(network.dtype)).pooler_output.float().cpu())
        faces = unit(torch.cat(parts).numpy())
        return {name: faces @ vector for name, vector in self._vectors.items()}

    def __call__(self, images: Pixels) -> dict[str, Floats]:
        logits = self.logits(images)
        neutral, smiling = logits.pop("neutral"), logits.pop("smiling") + _HEAD_START
        other = np.max([*logits.values()], axis=0)
        return {"smile": smiling - neutral, "expression": other - np.maximum(neutral, smiling)}

    @cached_property
    def _network(self) -> Any:
        try:
            network = load_pretrained(
                MODEL, "SiglipVisionModel", "Judging expressions", part="vision_model."
            )
        except GenrcError as error:
            raise GenrcError(f"{error}\nWith --smiles-only, a smaller model is used.") from None
        device = choose_device(None)
        return network.to(device, fast_dtype(device))


class SmileCheck:
    """`smile` is how far the scorer's `happy` is above its limit. No other trait is computed."""

    def __init__(self) -> None:
        whole = Scorer.load()
        row = [whole.names.index("happy")]
        self._scorer = replace(whole, weights=whole.weights[row], intercepts=whole.intercepts[row])
        self.digest = self._scorer.digest

    def __call__(self, images: Pixels) -> dict[str, Floats]:
        return {"smile": self._scorer.score(images)[:, 0] - SMILING}


Check = ExpressionCheck | SmileCheck

"""The features that FID is defined on, from torch-fidelity's copy of Inception v3."""

from collections.abc import Callable

import numpy as np
import torch

from genrc.core.arrays import Floats, Pixels
from genrc.core.errors import GenrcError, require
from genrc.generators.downloads import Download
from genrc.generators.hardware import choose_device

WEIGHTS = Download(
    title="the Inception weights for FID",
    terms="Apache-2.0",
    url="https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/"
    "weights-inception-2015-12-05-6726825d.pth",
    size=95_628_359,
    digest="6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2",
)
_BATCH = 4


def load_inception() -> Callable[[Pixels], Floats]:
    """A function from images (n, H, W, 3) of any size to their features (n, 2048)."""
    require("torch_fidelity", extra="fid", purpose="FID")
    try:
        from torch_fidelity import FeatureExtractorInceptionV3
    except (ImportError, RuntimeError) as error:
        raise GenrcError(
            f"torch-fidelity does not start ({error}). It needs the torchvision that was built "
            "for your PyTorch: install the two together, as pytorch.org shows."
        ) from None
    # The library would run any code in its file, so only the file with this digest may reach it.
    network = FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], str(WEIGHTS.fetch()))
    device = choose_device(None)
    network.to(device, memory_format=torch.channels_last)

    @torch.inference_mode()
    def features(images: Pixels) -> Floats:
        batches = torch.from_numpy(images).permute(0, 3, 1, 2).split(_BATCH)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return np.concatenate([network(batch.to(device))[0].cpu() for batch in batches])

    return features

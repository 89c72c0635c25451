"""Pretrained networks from the Hugging Face Hub, built by `transformers`."""

import io
from contextlib import redirect_stderr
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file

from genrc.core.errors import GenrcError, require
from genrc.generators.hub import HUB, hub_file

_FILES = ("config.json", "model.safetensors")


def load_pretrained(repo: str, architecture: str, purpose: str, *, part: str = "") -> Any:
    """The `transformers` class `architecture`, with those of a repository's weights whose names
    begin with `part`. They are downloaded first if need be.
    """
    require("transformers", extra="calibrate", purpose=purpose)
    try:
        config, weights = (hub_file(f"{HUB}{repo}/{name}") for name in _FILES)
    except GenrcError as error:
        raise GenrcError(f"{purpose} needs the {' and '.join(_FILES)} of {repo}. {error}") from None
    import transformers

    kind = getattr(transformers, architecture)
    try:
        sizes, tensors = kind.config_class.from_pretrained(config), load_file(weights)
    except (OSError, SafetensorError):
        raise GenrcError(
            f"The copy of {repo} in {weights.parent} is damaged. Delete it, and try again."
        ) from None
    wanted = {name: tensor for name, tensor in tensors.items() if name.startswith(part)}
    with redirect_stderr(io.StringIO()):  # its progress bar, for a moment's work
        return kind.from_pretrained(None, config=sizes, state_dict=wanted).eval()

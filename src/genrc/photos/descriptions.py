"""SigLIP's vectors for descriptions of expressions, which spare screening its text network.

After a change, `python -m genrc.photos.descriptions` makes the shipped file again.
"""

from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from genrc.core.arrays import save_arrays, unit
from genrc.generators.hub import HUB, hub_file
from genrc.photos.expressions import DESCRIPTIONS, FORMAT, MODEL
from genrc.photos.pretrained import load_pretrained

WORDS = {
    "neutral": ("neutral", "calm", "expressionless"),
    "smiling": ("smiling", "happy", "laughing"),
    "angry": ("angry", "furious", "scowling"),
    "sad": ("sad", "crying", "tearful"),
    "surprised": ("surprised", "shocked", "astonished"),
    "afraid": ("fearful", "scared", "terrified"),
    "disgusted": ("disgusted", "grimacing", "sneering"),
}
SENTENCES = (
    "a photo of a {} face",
    "a portrait of a person with a {} expression",
    "a close up photo of a {} man",
    "a close up photo of a {} woman",
)


@torch.inference_mode()
def describe(path: Path) -> None:
    """Store each expression's mean direction, at the length that turns cosines into logits."""
    network = load_pretrained(MODEL, "SiglipModel", "Describing expressions")
    tokenizer = Tokenizer.from_file(str(hub_file(f"{HUB}{MODEL}/tokenizer.json")))
    # SigLIP reads a text from its last position, and was trained with this padding.
    tokenizer.enable_padding(
        length=network.config.text_config.max_position_embeddings,
        pad_id=tokenizer.token_to_id("</s>"),
    )
    means = []
    for words in WORDS.values():
        texts = [sentence.format(word) for word in words for sentence in SENTENCES]
        tokens = torch.tensor([text.ids for text in tokenizer.encode_batch(texts)])
        means.append(unit(network.text_model(tokens).pooler_output.numpy()).mean(axis=0))
    vectors = unit(np.stack(means)) * network.logit_scale.exp().item()
    save_arrays(path, FORMAT, names=list(WORDS), vectors=vectors)


if __name__ == "__main__":
    describe(DESCRIPTIONS)

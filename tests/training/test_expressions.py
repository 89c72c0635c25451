"""SigLIP is too large for CI, so a small one with random weights stands in for it."""

import numpy as np
import pytest
import torch
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import SiglipConfig, SiglipModel

from genrc import GenrcError
from genrc.photos import descriptions, expressions, pretrained
from genrc.photos.descriptions import SENTENCES, WORDS
from genrc.photos.expressions import ExpressionCheck
from genrc.training.screening import screen

TEXTS = {name: [s.format(w) for w in words for s in SENTENCES] for name, words in WORDS.items()}
TOKENS = ["</s>", *sorted({w for texts in TEXTS.values() for text in texts for w in text.split()})]
LENGTH = 12


@pytest.fixture
def siglip(tmp_path, monkeypatch):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 2}
    text = {"vocab_size": len(TOKENS), "max_position_embeddings": LENGTH}
    text |= {"bos_token_id": None, "eos_token_id": None}
    model = SiglipModel(SiglipConfig(text_config=sizes | text, vision_config=sizes)).eval()
    model.logit_scale.data.fill_(3)
    model.save_pretrained(tmp_path)
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(TOKENS)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    for module in (descriptions, pretrained):
        monkeypatch.setattr(module, "hub_file", lambda address: tmp_path / address.split("/")[-1])
    monkeypatch.setattr(expressions, "fast_dtype", lambda _: torch.float32)
    return model


@pytest.fixture
def portraits(shared_data, tmp_path):
    (tmp_path / "in").mkdir()
    for path in sorted((shared_data / "london" / "photos").glob("*.jpg"))[:5]:
        Image.open(path).resize((600, 600)).save(tmp_path / "in" / path.name, quality=95)
    return tmp_path / "in"


def test_the_logits_are_those_of_the_whole_model(siglip, tmp_path):
    descriptions.describe(tmp_path / "vectors.npz")
    images = np.random.default_rng(0).integers(256, size=(5, 224, 224, 3), dtype=np.uint8)
    found = ExpressionCheck(tmp_path / "vectors.npz").logits(images)
    pixels = (torch.tensor(images).permute(0, 3, 1, 2) / 255 - 0.5) / 0.5
    for name, texts in TEXTS.items():
        rows = [([*map(TOKENS.index, text.split())] + [0] * LENGTH)[:LENGTH] for text in texts]
        with torch.no_grad():
            whole = siglip(torch.tensor(rows), pixels)
        expected = whole.logits_per_image.mean(dim=1) / whole.text_embeds.mean(dim=0).norm()
        np.testing.assert_allclose(found[name], expected, atol=1e-3)


def test_the_shipped_vectors_are_those_of_the_words():
    stored = np.load(expressions.DESCRIPTIONS)
    assert stored["names"].tolist() == list(WORDS) and stored["vectors"].shape == (len(WORDS), 768)


def test_only_faces_that_suit_neutral_best_are_kept(portraits, tmp_path, monkeypatch):
    logits = {
        "neutral": [5, 1, 2, 1, 1],
        "smiling": [3, 0.5, 0, 3, 2],
        "angry": [0, 0, 0, 2, 4],
        "sad": [3, 0, 4, 0, 0],
    }
    monkeypatch.setattr(
        ExpressionCheck, "logits", lambda *_: {name: np.array(row) for name, row in logits.items()}
    )
    table = screen(portraits, tmp_path / "out", size=256)
    assert list(table["reasons"]) == ["", "smiling", "expressive", "smiling", "smiling, expressive"]
    table = screen(portraits, tmp_path / "out", size=256, allow=["smiling"])
    assert list(table["kept"]) == [True, True, False, True, False]
    table = screen(portraits, tmp_path / "out", size=256, smiles_only=True)
    assert table["kept"].all() and table["expression"].isna().all()


def test_without_the_weights_it_names_both_ways_on(portraits, tmp_path, monkeypatch):
    monkeypatch.setattr("genrc.generators.hub.cache_dir", lambda: tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(GenrcError, match=r"save it as .*siglip.*config.json\nWith --smiles-only"):
        screen(portraits, tmp_path / "out", size=256)

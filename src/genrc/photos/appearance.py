"""Measures how a portrait looks: whom it seems to show, and what would spoil it.

The shipped portraits are fitted to these measures. They are taken on small sketches, because
thousands of faces are needed and a regression averages out their errors.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from genrc.core.arrays import Floats, Pixels, unit
from genrc.generators.generator import Generator, as_pixels
from genrc.generators.hardware import fast_dtype
from genrc.photos.expressions import MODEL
from genrc.photos.landmarks import find_predictor
from genrc.photos.pretrained import load_pretrained

SKETCH = 128
_SIGLIP_INPUT, _BATCH = 144, 16

_ETHNICITIES = {
    "black": ("black", "african american"),
    "east-asian": ("east asian", "chinese"),
    "latino": ("latino hispanic", "mexican"),
    "middle-eastern": ("middle eastern", "arab"),
    "south-asian": ("south asian", "indian"),
    "white": ("white", "caucasian"),
}

#: What SigLIP compares each image with.
DESCRIPTIONS = {
    **{
        name: tuple(f"a photo of a {word} {who}" for word in words for who in ("man", "woman"))
        for name, words in _ETHNICITIES.items()
    },
    "plain": ("a portrait photo of a person", "a headshot of a man", "a headshot of a woman"),
    "man": ("a photo of a man", "a male face"),
    "woman": ("a photo of a woman", "a female face"),
    "hat": ("a person wearing a hat", "a person wearing a cap", "a person wearing a headscarf"),
    "glasses": ("a person wearing glasses", "a person wearing sunglasses"),
    "hand": ("a person with a hand on their face", "a person holding a microphone"),
    "distorted": ("a distorted, deformed face", "a blurry low quality photo of a face"),
    "make-up": ("a face with heavy make-up", "a face with red lipstick and eye shadow"),
    "open": ("a face with parted lips showing teeth", "a face with an open mouth"),
    "closed": ("a face with closed lips", "a face with a closed mouth"),
}

#: Top, bottom, left and right of patches on the left of a sketch. Each has a mirror image.
_CHEEK, _CORNER, _EDGE = (70, 80, 40, 50), (1, 16, 1, 14), (16, 64, 1, 8)

#: Left, top, right and bottom of an aligned face at 256 pixels.
_FACE = (50, 74, 206, 230)

_SRGB_TO_XYZ = np.array(
    [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]]
)


@torch.inference_mode()
def sketches(generator: Generator, latents: Floats) -> Pixels:
    """Quick, small renderings (n, 128, 128, 3) of latents."""
    each = torch.tensor(latents, dtype=torch.float32).split(1)
    return np.concatenate([as_pixels(generator.sketch(latent, SKETCH)) for latent in each])


@torch.inference_mode()
def embed_sketches(images: Pixels) -> Floats:
    """SigLIP's unit vectors of small images (n, H, W, 3)."""
    network, vectors = _vision_network(), []
    for batch in torch.tensor(images).split(_BATCH):
        scaled = batch.permute(0, 3, 1, 2) / 127.5 - 1
        scaled = functional.interpolate(scaled, _SIGLIP_INPUT, mode="bicubic").to(network.dtype)
        vectors.append(network(scaled, interpolate_pos_encoding=True).pooler_output.float())
    return unit(torch.cat(vectors).numpy())


def described(embeddings: Floats, descriptions: Mapping[str, Floats]) -> dict[str, Floats]:
    """Measures in SigLIP's logits, from images' vectors and those of `DESCRIPTIONS`."""
    logits = {name: embeddings @ vector for name, vector in descriptions.items()}
    any_ethnicity = np.mean([logits[name] for name in _ETHNICITIES], axis=0)
    flaws = ("hat", "glasses", "hand", "distorted", "make-up")
    return {
        **{name: logits[name] - any_ethnicity for name in _ETHNICITIES},
        **{name: logits[name] - logits["plain"] for name in flaws},
        "man": logits["man"] - logits["woman"],
        "open": logits["open"] - logits["closed"],
    }


def colour_measures(images: Pixels) -> dict[str, Floats]:
    """The colours of skin and background in CIELAB, from aligned faces (n, 128, 128, 3)."""

    def patches(top: int, bottom: int, left: int, right: int) -> Floats:
        """(2, n, pixels, 3)"""
        sides = [side[:, top:bottom, left:right] for side in (images, images[:, :, ::-1])]
        return _cielab(np.stack(sides)).reshape(2, len(images), -1, 3)

    cheeks, corners, edges = np.median(patches(*_CHEEK), axis=2), patches(*_CORNER), patches(*_EDGE)
    behind = np.median(np.hstack(list(corners)), axis=1)
    around = np.hstack([*corners, *edges])
    return {
        **{f"skin {name}": cheeks.mean(axis=0)[:, index] for index, name in enumerate("Lab")},
        **{f"background {name}": behind[:, index] for index, name in enumerate("Lab")},
        "side light": cheeks[0, :, 0] - cheeks[1, :, 0],
        "background slope": (corners[0] - corners[1])[:, :, 0].mean(axis=1),
        "clutter": np.log1p(np.linalg.norm(around - behind[:, None], axis=2).mean(axis=1)),
    }


def background_gradients(
    generator: Generator, latent: Floats, random: np.random.Generator, count: int
) -> Floats:
    """How `count` random patterns in a plain portrait's background change with its latent."""
    variable = torch.tensor(latent[None], dtype=torch.float32, requires_grad=True)
    image = generator.sketch(variable, SKETCH)
    corner = image[:, :, :8, :8].mean(dim=(2, 3), keepdim=True)
    differs = (image - corner).abs().amax(dim=1, keepdim=True) > 0.25
    # Stay well clear of the person, whose outline may move freely.
    behind = 1 - functional.max_pool2d(differs.float(), 15, stride=1, padding=7)
    behind[..., 24:-24] = 0
    gradients = []
    for coarse in torch.tensor(random.standard_normal((count, 1, 3, 8, 8), np.float32)):
        change = (image * behind * functional.interpolate(coarse, SKETCH)).sum()
        gradients.append(torch.autograd.grad(change, variable, retain_graph=True)[0][0])
    return (torch.stack(gradients) / behind.sum().clamp(min=500)).numpy()


def aligned_landmarks(image: Pixels) -> Floats:
    """dlib's 68 landmarks (68, 2) of an FFHQ-aligned face, in a copy 256 pixels wide."""
    import dlib

    parts = _predictor()(_at_256(image), dlib.rectangle(*_FACE)).parts()
    return np.array([(point.x, point.y) for point in parts], float)


def identities(images: Pixels, landmarks: Floats, network: Path) -> Floats:
    """What dlib's face recognition `network` sees (n, 128) in faces with `aligned_landmarks`."""
    import dlib

    recognise = dlib.face_recognition_model_v1(str(network)).compute_face_descriptor
    vectors = []
    for image, points in zip(images, landmarks.astype(int).tolist(), strict=True):
        shape = dlib.full_object_detection(dlib.rectangle(*_FACE), [dlib.point(*p) for p in points])
        vectors.append(recognise(_at_256(image), shape))
    return np.array(vectors)


def shape_measures(landmarks: Floats) -> dict[str, Floats]:
    """From landmarks (n, 68, 2), in hundredths of the distance between the eyes: the gap between
    the lips, and how far the nose lies beside and below the middle of the ears.
    """
    eyes = landmarks[:, 36:42].mean(axis=1) - landmarks[:, 42:48].mean(axis=1)
    points = 100 * landmarks / np.linalg.norm(eyes, axis=1)[:, None, None]
    nose = points[:, 30] - points[:, [1, 2, 14, 15]].mean(axis=1)
    gap = (points[:, 65:68, 1] - points[:, 61:64, 1]).mean(axis=1).clip(min=0)
    return {"lip gap": gap, "turn": nose[:, 0], "tilt": nose[:, 1]}


def framing_measures(landmarks: Floats) -> dict[str, Floats]:
    """How large faces are and where their eyes lie, in hundredths of the picture's side.

    `landmarks` (n, 68, 2) are `aligned_landmarks`. "face size" is the geometric mean of the face's
    width and its length from the eyes to the chin, so it says nothing of their proportion.
    """
    points = landmarks @ [1, 1j] * 100 / 256
    left, right = points[:, 36:42].mean(axis=1), points[:, 42:48].mean(axis=1)
    eyes = (left + right) / 2
    width, length = abs(points[:, 15] - points[:, 1]), abs(points[:, 8] - eyes)
    return {
        "eye distance": abs(right - left),
        "eyes from left": eyes.real,
        "eyes from top": eyes.imag,
        "face width": width,
        "eyes to chin": length,
        "face size": np.sqrt(width * length),
    }


def _at_256(image: Pixels) -> Pixels:
    return np.array(Image.fromarray(image).resize((256, 256)))


def _cielab(pixels: Pixels) -> Floats:
    """sRGB bytes (..., 3) as CIELAB under D65."""
    levels = pixels / np.float32(255)
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    xyz = linear @ _SRGB_TO_XYZ.T
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


@cache
def _predictor() -> Any:
    import dlib

    return dlib.shape_predictor(str(find_predictor()))


@cache
def _vision_network() -> Any:
    network = load_pretrained(MODEL, "SiglipVisionModel", "Describing faces", part="vision_model.")
    return network.to(fast_dtype(torch.device("cpu")))

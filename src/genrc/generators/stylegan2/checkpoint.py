"""Loading a checkpoint of any format, told by its content, and saving one in safetensors."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ValidationError
from safetensors import SafetensorError

from genrc.core.errors import GenrcError
from genrc.generators.hardware import explaining_memory
from genrc.generators.stylegan2.discriminator import Discriminator
from genrc.generators.stylegan2.formats import native, persistence, rosinality, tensorflow
from genrc.generators.stylegan2.formats.containers import Container
from genrc.generators.stylegan2.formats.pickles import CutShortError
from genrc.generators.stylegan2.network import StyleGAN2
from genrc.generators.stylegan2.weights import Weights

_PICKLED_FORMATS = (persistence, tensorflow, rosinality)

#: What a value of the wrong kind, anywhere in a file, leads to.
_MALFORMED = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError),
    *(SafetensorError, OSError, zipfile.BadZipFile),
)


def load_network(path: Path) -> StyleGAN2:
    """A checkpoint's averaged generator."""
    with _explaining(path):
        weights = _weights(path, "generator")
        if weights is None:
            raise GenrcError("it has no generator")
        return StyleGAN2(weights)


def load_discriminator(path: Path) -> Discriminator | None:
    """A checkpoint's discriminator, if it has one."""
    with _explaining(path):
        weights = _weights(path, "discriminator")
        return None if weights is None else Discriminator(weights)


def save_checkpoint(
    path: Path, generator: StyleGAN2, discriminator: Discriminator | None = None
) -> None:
    """Write the networks as safetensors. Loading them gives the same weights, bit for bit."""
    networks = {"generator": (generator.state_dict(), generator.options)}
    if discriminator is not None:
        networks["discriminator"] = (discriminator.state_dict(), discriminator.options)
    native.write(path, networks)


def _weights(path: Path, network: Literal["generator", "discriminator"]) -> Weights | None:
    with path.open("rb") as stream:
        start = stream.read(64)
        if start[8:10] == b'{"':
            return native.read(path, network)
        if not start.startswith((b"\x80", b"PK\x03\x04")):
            raise GenrcError(_what_it_is(start))
        file = Container(stream)
        for kind in _PICKLED_FORMATS:
            if kind.holds(file.root):
                return kind.generator(file) if network == "generator" else kind.discriminator(file)
    raise GenrcError("it has no averaged generator (G_ema, Gs or g_ema)")


def _what_it_is(start: bytes) -> str:
    if not start:
        return "it is empty. Download it again"
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "it is an HTML page, which a failed download leaves. Download it in a browser"
    if start.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer, not the weights. Fetch them with: git lfs pull"
    return "it is not a pickle, a PyTorch file or a safetensors file"


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with a file into one message with its name and the cause."""
    try:
        with explaining_memory():
            yield
        return
    except GenrcError as error:
        cause = str(error).removesuffix(".")[:600]
    except (FileNotFoundError, PermissionError) as error:
        cause = str(error.strerror).lower()
    except CutShortError:
        cause = "it is truncated: it ends before the size that it claims. Download it again"
    except ValidationError as error:
        cause = f"its {error.errors()[0]['loc'][0]!s:.40} is not a valid setting"
    except _MALFORMED:
        cause = "it is damaged or truncated, or is not laid out as StyleGAN2's files are"
    raise GenrcError(f"{path} cannot be loaded: {cause}.") from None

"""Which device to compute on, in which number format, and what to say if its memory runs out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from genrc.core.errors import GenrcError

#: How PyTorch words it on GPUs, and on the CPU of each system. Only CUDA has a class of error.
_NO_MEMORY = re.compile("out of memory|allocate memory|not enough memory|bad_alloc")


def choose_device(name: str | None) -> torch.device:
    """The named device, or else CUDA, Apple's MPS or the CPU, whichever is there first."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda"] * bool(present) + present + ["mps"] * torch.backends.mps.is_available()
    present.append("cpu")
    if name is not None and str(name) not in present:
        raise GenrcError(f"device is {name!r}; this computer has {', '.join(present)}.")
    return torch.device(name or present[0])


def fast_dtype(device: torch.device) -> torch.dtype:
    """A 16-bit format where the hardware has instructions for it; emulating one is slower."""
    if device.type == "cuda":
        return (
            torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
        )
    if device.type == "mps":
        return torch.float16
    native = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    usable = native and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if usable else torch.float32


@contextmanager
def explaining_memory(advice: str = "Close other programs, and try again.") -> Iterator[None]:
    """Turn PyTorch's failure to get memory into a message."""
    try:
        yield
    except RuntimeError as error:
        if not _NO_MEMORY.search(str(error)):
            raise
        raise GenrcError(f"The memory ran out. {advice}") from None

"""Finds images that repeat an earlier one, even resized, recompressed, brightened or mirrored."""

import numpy as np

from genrc.core.arrays import Floats
from genrc.core.progress import track

_SAME = 0.94
_BLOCK = 512


def originals(fingerprints: Floats) -> dict[int, int]:
    """For each repeat among (n, 2, size), the earlier image that it repeats, itself no repeat."""
    plain = np.ascontiguousarray(fingerprints[:, 0], np.float32)
    found: dict[int, int] = {}
    starts = range(0, len(plain), _BLOCK)
    for start in track(starts, f"Finding duplicates, {_BLOCK} at a time", len(starts)):
        block = fingerprints[start : start + _BLOCK].astype(np.float32)
        likeness = block.reshape(2 * len(block), -1) @ plain[: start + _BLOCK].T
        for index, alike in enumerate(likeness.reshape(len(block), 2, -1) > _SAME, start):
            earlier = np.flatnonzero(alike[0, :index] | alike[1, :index])
            first = next((int(other) for other in earlier if other not in found), None)
            if first is not None:
                found[index] = first
    return found

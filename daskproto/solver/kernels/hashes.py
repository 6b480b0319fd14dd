"""Hashing text where it lies in Arrow's buffers. Through Python strings it would take longer than a fit."""

import numpy as np

from ...arrays import Array
from .jit import kernel

# The constants of the 64-bit FNV-1a hash.
FNV_START = np.uint64(0xCBF29CE484222325)
FNV_PRIME = np.uint64(0x100000001B3)


@kernel
def hash_texts(offsets: Array, data: Array, hashes: Array) -> None:
    """Fill `hashes`. Row r's bytes are `data[offsets[r] : offsets[r + 1]]`."""
    for row in range(len(hashes)):
        hashed = FNV_START
        for byte in data[offsets[row] : offsets[row + 1]]:
            hashed = (hashed ^ np.uint64(byte)) * FNV_PRIME
        hashes[row] = hashed

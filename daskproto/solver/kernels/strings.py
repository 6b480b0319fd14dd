"""Finding the distinct values of a column of text.

Arrow's own hash table branches on each value's length and bytes, which the CPU cannot foresee. Here a value
is known by its length and two words of eight bytes, so that most rows take the same few steps.
"""

import numpy as np

from ...arrays import Integers
from .jit import inner, kernel

WORD_BYTES = 8
# By a value's length: the bits of a word that belong to that value, and not to the next.
OWN_BITS = np.array([2 ** (8 * n_bytes) - 1 for n_bytes in range(WORD_BYTES + 1)], np.uint64)
# 2**64 over the golden ratio. A product with it has high bits that depend on all the bits of a word.
SCATTER = np.uint64(0x9E3779B97F4A7C15)
SLOT_BITS = 15  # the hash table stays in the cache
N_SLOTS = 2**SLOT_BITS
FREE = -1  # a slot that holds no level
# Slots that one value may try. Past that the values collide too often, as when only their middles differ.
MOST_PROBES = 32
# The columns of `levels`: the row in which a level first occurs, its length, and its first and last words.
FIRST_ROW, LENGTH, HEAD, TAIL = range(4)
N_FIELDS = 4


@inner
def word_at(text: Integers, place: int) -> np.uint64:
    """Give eight bytes as a number. This compiles to one load."""
    word = np.uint64(0)
    for byte in range(WORD_BYTES):
        word |= np.uint64(text[np.uint64(place + byte)]) << np.uint64(8 * byte)
    return word


@inner
def middles_match(text: Integers, start: int, other_start: int, length: int) -> bool:
    """Compare what lies between the first and last words of two values of one length."""
    for place in range(WORD_BYTES, length - WORD_BYTES, WORD_BYTES):
        if word_at(text, start + place) != word_at(text, other_start + place):
            return False
    return True


@kernel
def find_levels(
    text: Integers, offsets: Integers, validity: Integers, slots: Integers, levels: Integers, codes: Integers
) -> int:
    """Number the distinct values as they first occur. Give their count, or -1 if `levels` cannot take them.

    `text`, `offsets` and `validity` are an Arrow array's buffers, and `text` has a spare word at its end.
    `slots` starts as FREE. `codes` gets each row's level, or 0 for a null.
    """
    n_levels = 0
    for row in range(len(codes)):
        if not validity[row >> 3] >> (row & 7) & 1:
            codes[row] = 0
            continue
        start = offsets[row]
        length = offsets[row + 1] - start
        own_bits = OWN_BITS[np.uint64(min(length, WORD_BYTES))]
        head = word_at(text, start) & own_bits
        tail = word_at(text, start + max(length - WORD_BYTES, 0)) & own_bits
        mixed = (head * SCATTER + tail) * SCATTER
        first_slot = np.int64(mixed >> np.uint64(64 - SLOT_BITS))

        for probe in range(MOST_PROBES):
            slot = np.uint64((first_slot + probe) % N_SLOTS)
            if slots[slot] == FREE:
                if n_levels == len(levels):
                    return -1
                levels[n_levels, FIRST_ROW] = row
                levels[n_levels, LENGTH] = length
                levels[n_levels, HEAD] = head
                levels[n_levels, TAIL] = tail
                slots[slot] = n_levels
                n_levels += 1
            level = np.uint64(slots[slot])
            if levels[level, HEAD] != head or levels[level, TAIL] != tail:
                continue
            if levels[level, LENGTH] != np.uint64(length):
                continue
            first_row = levels[level, FIRST_ROW]
            if length <= 2 * WORD_BYTES or middles_match(text, start, offsets[first_row], length):
                codes[row] = level
                break
        else:
            return -1
    return n_levels

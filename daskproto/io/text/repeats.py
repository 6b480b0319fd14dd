"""Text whose values repeat, as most real columns' do, so that each distinct value is looked at once."""

import numpy as np
import pyarrow as pa

from ...arrays import allocate, frozen
from ...solver.kernels.strings import FIRST_ROW, FREE, N_FIELDS, N_SLOTS, WORD_BYTES, find_levels

# A shorter column is left to Arrow: it would not repay the set-up, let alone compiling the kernel.
FEWEST_ROWS = 4096
# Values repeat if each has this many rows on average. That also bounds the work lost where they do not.
ROWS_A_LEVEL = 8
# A fuller hash table has too many collisions.
MOST_LEVELS = N_SLOTS // 3


def encode_if_repeating(column: pa.Array) -> pa.DictionaryArray | None:
    """Give just what `column.dictionary_encode()` does, but sooner, or else None."""
    n_rows = len(column)
    if column.type != pa.string() or column.offset or n_rows < FEWEST_ROWS:
        return None
    validity_buffer, offset_buffer, text_buffer = column.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, n_rows + 1)
    n_bytes = int(offsets[-1])
    text = allocate((n_bytes + WORD_BYTES,), np.uint8)
    text[:n_bytes] = np.frombuffer(text_buffer, np.uint8, n_bytes)
    if validity_buffer is None:
        validity = np.full(n_rows // 8 + 1, 0xFF, np.uint8)
    else:
        validity = np.frombuffer(validity_buffer, np.uint8)

    slots = np.full(N_SLOTS, FREE, np.int16)
    levels = allocate((min(n_rows // ROWS_A_LEVEL, MOST_LEVELS), N_FIELDS), np.uint64)
    codes = allocate((n_rows,), np.int32)
    n_levels = find_levels(text, frozen(offsets, np.int32), frozen(validity, np.uint8), slots, levels, codes)
    if n_levels < 0:
        return None
    indices = pa.Array.from_buffers(pa.int32(), n_rows, [validity_buffer, pa.py_buffer(codes)])
    return pa.DictionaryArray.from_arrays(indices, column.take(levels[:n_levels, FIRST_ROW]), safe=False)

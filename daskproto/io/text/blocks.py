"""What goes into Arrow's reader of CSV, and what comes out: blocks of bytes, and columns of blocks."""

import io
from typing import IO

import numpy as np
import pyarrow as pa

LAST_ASCII = 0x7F


class BlockStream(io.RawIOBase):
    """A file's text as UTF-8, in blocks that never part a CR from its LF.

    Arrow drops such an LF even within quotes, where it belongs to a value.
    """

    def __init__(self, stream: IO[bytes] | io.BufferedIOBase, encoding: str | None) -> None:
        self._stream = pa.input_stream(stream, compression=None)
        if encoding:
            self._stream = pa.transcoding_input_stream(self._stream, encoding, "utf-8")
        self._holds_cr = False  # in which the last block would have ended

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> pa.Buffer:
        """Give a block in Arrow's own memory, which is used again where Python's would be fresh pages."""
        if self._holds_cr:
            block = pa.py_buffer(b"\r" + self._stream.read(size - 1))
        else:
            block = self._stream.read_buffer(size)
        # A lone CR is the file's last byte, and an empty block in its place would end the file early.
        self._holds_cr = len(block) > 1 and block[-1] == ord("\r")
        return block[:-1] if self._holds_cr else block


def checked_text(column: pa.ChunkedArray) -> pa.Array:
    """Give a batch's column as one array, or raise ArrowInvalid if it is not UTF-8."""
    text = column.combine_chunks()
    _, _, text_buffer = text.buffers()
    # Arrow checks one value at a time, which ASCII can be spared.
    if np.frombuffer(text_buffer, np.uint8).max(initial=0) > LAST_ASCII:
        text.validate(full=True)
    return text

"""Joining Parquet files of one schema into one file, without decoding them.

Arrow can only write a file from rows, on one core. But pages say nothing of where they lie, so they can be
copied as they are. Only the footer has to be written anew, with every position moved.
"""

from collections.abc import Iterable
from typing import BinaryIO

from .parquet_footer import FOOTER_LENGTH_BYTES, MAGIC, ROW_GROUPS_FIELD, TRAILER_BYTES, footer_length
from .thrift import Edits, edit_struct, list_header, locate_list

N_ROWS_FIELD = 3  # of the footer, in the format's Thrift definition
MOST_ORDINAL = 2**15 - 1  # a row group's number has 16 bits, and matters only under encryption


def moving_row_group(distance: int, number: int) -> Edits:
    """Give the edits of a row group that has moved within the file, and has a new number."""

    def moved(position: int) -> int:
        return position + distance if position else 0  # which stands for none

    of_pages: Edits = {9: moved, 10: moved, 11: moved}  # the first data page, index page and dictionary page
    of_column: Edits = {2: moved, 3: of_pages}  # its own position, and its metadata
    return {1: of_column, 5: moved, 7: lambda _: min(number, MOST_ORDINAL)}  # columns, position and number


def join_files(files: Iterable[bytes], n_rows: int, target: BinaryIO) -> None:
    """Write one or more files as one, of `n_rows` in all. They have no page index and no Bloom filter."""
    target.write(MAGIC)
    row_groups: list[bytes] = []
    for file in files:
        footer_start = len(file) - TRAILER_BYTES - footer_length(file)
        footer = file[footer_start:-TRAILER_BYTES]
        distance = target.tell() - len(MAGIC)
        target.write(memoryview(file)[len(MAGIC) : footer_start])
        places = locate_list(footer, ROW_GROUPS_FIELD)
        for start in places.bounds[:-1]:
            row_groups.append(edit_struct(footer[start:], moving_row_group(distance, len(row_groups))))

    # The files' footers differ only in their row groups, so the last one serves for all.
    before = footer[: places.header]
    after = footer[places.bounds[-1] :]
    joined = b"".join([before, list_header(len(row_groups)), *row_groups, after])
    joined = edit_struct(joined, {N_ROWS_FIELD: lambda _: n_rows})
    target.write(joined + len(joined).to_bytes(FOOTER_LENGTH_BYTES, "little") + MAGIC)

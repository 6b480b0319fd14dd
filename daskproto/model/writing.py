"""Writing a result for each row of a table: as one CSV or Parquet file, or as a folder of Parquet files.

Whoever has a chunk writes its rows, so on a cluster none passes through the scheduler. Nothing can be read at
the path until all is written.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ..files.outputs import Output, Parts, output_at
from ..io.parquet_joining import join_files
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.scheduling import active_client, compute_call, require_visible
from ..table.table import Table
from ..table.tree import discard
from ..table.values import Kind, kind_of

# The start of a text that a spreadsheet would run: =, +, @ or - after any spaces, or else a tab or a return.
# With an apostrophe in front, it is shown as it is.
FORMULA = "^([ \\t-\\r\xa0]*[=+@-]|[\\t\\r])"
ROW_NUMBERS = ("row", "file_row")
PART_NAME = "labels-{:08}.parquet"  # padded, so that the files sort as their rows do
WAITING_NAME = "{}"  # of a part that is to be joined; with a suffix, a pattern might take it for a table
# The marker sorts before the first part, so it is on the first page of any listing.
LABEL_PARTS = Parts(contents="labels", pattern=r"labels-\d+\.parquet", marker="labels-0-unfinished.parquet")


@dataclass(frozen=True)
class RowResults:
    """What is to be written."""

    schema: pa.Schema
    sources: list[str]  # the table's columns that it takes
    of_chunk: Callable[[Chunk], dict[str, pa.Array]]  # gives the schema's columns


def creating(folder: Output, name: str) -> AbstractContextManager[pa.NativeFile]:
    """Open a new file for a chunk's rows, within a task."""
    if folder.local_path:
        require_visible(folder.local_path)
    return (folder / name).creating()


# CSV


def inert_value(value: object) -> object:
    """Keep a spreadsheet from running a text as a formula."""
    if isinstance(value, str) and re.match(FORMULA, value):
        return f"'{value}"
    return value


def inert_series(column: pd.Series) -> pd.Series:
    return column.map(inert_value) if column.dtype.kind == "O" else column


def inert_array(column: pa.Array) -> pa.Array:
    """Give a column that Arrow can write as CSV, and of which a spreadsheet runs nothing."""
    if kind_of(column.type) is Kind.OTHER or pa.types.is_duration(column.type):  # Arrow has no text for these
        texts = [None if value is None else str(value) for value in column.to_pylist()]
        column = pa.array(texts, pa.string())
    if kind_of(column.type) is not Kind.TEXT:
        return column
    encoded = column.dictionary_encode()  # so that each distinct text is searched only once
    distinct = pc.replace_substring_regex(encoded.dictionary, FORMULA, r"'\1", max_replacements=1)
    return distinct.take(encoded.indices)


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a few rows as CSV, with their header."""
    inert = frame.apply(inert_series).rename(columns=inert_value)
    inert.to_csv(path, index=False, lineterminator="\n")


def spool_csv(results: RowResults, folder: Output, chunk: Chunk) -> None:
    """Write a chunk's rows as finished text, so that joining them is only a copy."""
    columns = {name: inert_array(column) for name, column in results.of_chunk(chunk).items()}
    with creating(folder, WAITING_NAME.format(chunk.number)) as file:
        pa.csv.write_csv(pa.table(columns), file, pa.csv.WriteOptions(include_header=False))


def join_csv(folder: Output, n_chunks: int, schema: pa.Schema, target: Path) -> None:
    require_visible(target.parent)
    write_frame(pd.DataFrame(columns=schema.names), target)
    with target.open("ab") as file:
        for number in range(n_chunks):
            file.write((folder / WAITING_NAME.format(number)).read_bytes())


# Parquet


def parquet_writer(file: Path | pa.NativeFile, schema: pa.Schema) -> pq.ParquetWriter:
    """Only clusters and text repeat. A dictionary of row numbers or costs would be wasted work."""
    texts = [field.name for field in schema if field.type == pa.string()]
    # As differences, row numbers take next to no room, and no time to compress.
    row_numbers = [field.name for field in schema if field.name in ROW_NUMBERS and field.type == pa.int64()]
    return pq.ParquetWriter(
        file,
        schema,
        use_dictionary=["cluster", *texts],
        column_encoding=dict.fromkeys(row_numbers, "DELTA_BINARY_PACKED"),
        write_page_index=False,  # it has positions in the file, which joining would have to move
    )


def write_part(results: RowResults, pattern: str, folder: Output, chunk: Chunk) -> None:
    """Write a chunk's rows as a Parquet file, whose name is `pattern` with the chunk's number."""
    rows = pa.table(results.of_chunk(chunk))
    name = pattern.format(chunk.number)
    with creating(folder, name) as file, parquet_writer(file, results.schema) as writer:
        writer.write_table(rows)


def join_parquet(folder: Output, n_chunks: int, n_rows: int, schema: pa.Schema, target: Path) -> None:
    require_visible(target.parent)
    if not n_chunks:  # a reader still needs the columns
        parquet_writer(target, schema).close()
        return
    parts = ((folder / WAITING_NAME.format(number)).read_bytes() for number in range(n_chunks))
    with target.open("wb") as file:
        join_files(parts, n_rows, file)


# The whole table


def runs_on_workers(table: Table) -> bool:
    """Tell whether a pass over the table goes to a cluster, which may not see this machine's disks."""
    if table.source.is_in_memory() or table.n_chunks <= 1:
        return False
    return active_client() is not None


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A file that is being written."""

    output: Output  # whose place it takes
    path: Path
    folder: Output  # where the chunks' rows wait until all can be joined, since they finish in any order


@contextmanager
def drafting_rows(output: Output, table: Table) -> Iterator[Draft]:
    """Begin a file of a table's rows. It replaces `output` when the block ends."""
    with output.replacing() as path:
        scratch = (
            output.shared_scratch(path) if runs_on_workers(table) else nullcontext(output_at(path.parent))
        )
        with scratch as folder:
            yield Draft(output=output, path=path, folder=folder)


def write_file(results: RowResults, runner: Runner, draft: Draft) -> None:
    table = runner.table
    if draft.output.suffix == ".csv":
        spool = partial(spool_csv, results, draft.folder)
        join_all = partial(join_csv, draft.folder, table.n_chunks, results.schema, draft.path)
    else:
        spool = partial(write_part, results, WAITING_NAME, draft.folder)
        join_all = partial(
            join_parquet, draft.folder, table.n_chunks, table.n_rows, results.schema, draft.path
        )
    if table.n_rows:
        runner.run("write", results.sources, spool, discard)
    if runs_on_workers(table) and draft.output.local_path:
        compute_call("join", join_all)
    else:  # the draft of a remote file is on this machine alone
        join_all()
    table.check_unchanged()


def write_folder(results: RowResults, runner: Runner, output: Output) -> None:
    """Write a Parquet file for each chunk. The folder takes the place of nothing but earlier such labels."""
    with output.replacing_parts(LABEL_PARTS) as folder:
        if runner.table.n_rows:
            runner.run("write", results.sources, partial(write_part, results, PART_NAME, folder), discard)
        else:  # a reader still needs the columns
            with creating(folder, PART_NAME.format(0)) as file:
                parquet_writer(file, results.schema).close()
        runner.table.check_unchanged()

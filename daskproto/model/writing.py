"""Writing a result for each row of a table: as one CSV or Parquet file, or as a folder of Parquet files.

Whoever has a chunk writes its rows, so on a cluster none comes back to the client. Nothing appears at the
path until all is written.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ..files.paths import is_clutter, local_output
from ..files.spool import SpooledBatch, spool_batch
from ..files.staging import publish, replacing, staging
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.scheduling import compute_call, require_visible
from ..table.tree import discard, join_lists
from ..table.values import Kind, kind_of

# The start of a text that a spreadsheet would run: =, +, @ or - after any spaces, or else a tab or a return.
# With an apostrophe in front, it is shown as it is.
FORMULA = "^([ \\t-\\r\xa0]*[=+@-]|[\\t\\r])"
PART_NAME = "labels-{:08}.parquet"  # padded, so that the files sort as their rows do
ANY_PART_NAME = r"labels-\d+\.parquet"

Part = TypeVar("Part")  # a chunk's rows on disk


@dataclass(frozen=True)
class RowResults:
    """What is to be written."""

    schema: pa.Schema
    sources: list[str]  # the table's columns that it takes
    of_chunk: Callable[[Chunk], dict[str, pa.Array]]  # gives the schema's columns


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


def spool_csv(results: RowResults, folder: Path, chunk: Chunk) -> list[Path]:
    """Write a chunk's rows as finished text, so that joining them is only a copy."""
    require_visible(folder)
    path = folder / str(chunk.number)
    columns = {name: inert_array(column) for name, column in results.of_chunk(chunk).items()}
    pa.csv.write_csv(pa.table(columns), path, pa.csv.WriteOptions(include_header=False))
    return [path]


def join_csv(parts: list[Path], schema: pa.Schema, target: Path) -> None:
    require_visible(target.parent)
    write_frame(pd.DataFrame(columns=schema.names), target)
    with target.open("ab") as file:
        for part in parts:
            file.write(part.read_bytes())


# Parquet


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Only clusters and text repeat. A dictionary of row numbers or costs would be wasted work."""
    texts = [field.name for field in schema if field.type == pa.string()]
    return pq.ParquetWriter(path, schema, use_dictionary=["cluster", *texts])


def spool_arrow(results: RowResults, folder: Path, chunk: Chunk) -> list[SpooledBatch]:
    require_visible(folder)
    return [spool_batch(folder / str(chunk.number), results.of_chunk(chunk))]


def join_parquet(parts: list[SpooledBatch], schema: pa.Schema, target: Path) -> None:
    require_visible(target.parent)
    with parquet_writer(target, schema) as writer:
        for part in parts:
            writer.write_batch(part.read())


def write_part(results: RowResults, folder: Path, chunk: Chunk) -> None:
    require_visible(folder)
    with parquet_writer(folder / PART_NAME.format(chunk.number), results.schema) as writer:
        writer.write_table(pa.table(results.of_chunk(chunk)))


# The whole table


def spool_chunks(
    spool: Callable[[RowResults, Path, Chunk], list[Part]], results: RowResults, runner: Runner, folder: Path
) -> list[Part]:
    """Put every chunk's rows in a folder, and give them in the table's order."""
    if not runner.table.n_rows:
        return []
    return runner.run("write", results.sources, partial(spool, results, folder), join_lists)


def write_file(results: RowResults, runner: Runner, path: str | os.PathLike[str]) -> None:
    """Write one file. The chunks finish in any order, so they wait beside it until all can be joined."""
    table = runner.table
    with replacing(path) as target:
        if target.suffix.lower() == ".csv":
            texts = spool_chunks(spool_csv, results, runner, target.parent)
            join = partial(join_csv, texts, results.schema, target)
        else:
            batches = spool_chunks(spool_arrow, results, runner, target.parent)
            join = partial(join_parquet, batches, results.schema, target)

        was_spooled_here = table.source.is_in_memory() or table.n_chunks <= 1
        if was_spooled_here:
            join()
        else:
            compute_call("join", join)
        table.check_unchanged()


def holds_only_labels(folder: Path) -> bool:
    return all(re.fullmatch(ANY_PART_NAME, name) or is_clutter(name) for name in os.listdir(folder))


def write_folder(results: RowResults, runner: Runner, path: str | os.PathLike[str]) -> None:
    """Write a Parquet file for each chunk. The folder takes the place of nothing but earlier such labels."""
    target = local_output(path)
    with staging(target) as staged:
        if target.is_file() or (target.is_dir() and not holds_only_labels(target)):
            raise FileExistsError(f"{path} holds something other than labels. Choose another folder.")
        folder = staged / target.name
        folder.mkdir()
        if runner.table.n_rows:
            runner.run("write", results.sources, partial(write_part, results, folder), discard)
        else:  # a reader still needs the columns
            parquet_writer(folder / PART_NAME.format(0), results.schema).close()
        runner.table.check_unchanged()
        publish(staged, [target.name])
